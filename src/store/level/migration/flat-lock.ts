import { link, mkdtemp, rm, rmdir, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Level } from 'level';
import { codeOf } from '../../../model/errors.js';
import { locked } from '../../failures.js';
import { workFolderOf } from '../layout.js';
import { claimFolder, isClaimedHere, releaseFolder } from '../owner.js';

/**
 * Runs `task` while holding the lock that a broker of format 1 takes, so that none is running and none can start.
 *
 * Only LevelDB can take that lock, and opening it in `root` would delete other people's files. So an empty database is
 * opened elsewhere, whose `LOCK` is a link to the one in `root`.
 */
export async function withFlatLock(root: string, task: () => Promise<void>): Promise<void> {
  // The operating system's lock keeps out other processes only.
  if (isClaimedHere(root)) throw locked(root, 'this process');
  const work = workFolderOf(root);
  await claimFolder({ root, folder: work });
  try {
    await withLockOf(root, work, task);
  } finally {
    await releaseFolder(work);
    // It stays if there is anything in it.
    await rmdir(work).catch(() => {});
  }
}

/** Runs `task` while holding the lock of the LevelDB in `database`, without opening that. `work` is for the link. */
export async function withLockOf<Result>(
  database: string,
  work: string,
  task: () => Promise<Result>,
): Promise<Result> {
  const folder = await linkToLock(join(database, 'LOCK'), work);
  const db = new Level(folder);
  try {
    await db.open();
    return await task();
  } finally {
    await db.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** Returns a new folder with a link to `lock` in it. */
async function linkToLock(lock: string, work: string): Promise<string> {
  await writeFile(lock, '', { flag: 'wx' }).catch((error) =>
    codeOf(error) === 'EEXIST' ? undefined : Promise.reject(error),
  );
  const linkIn = async (parent: string, makeLink: typeof link): Promise<string> => {
    const folder = await mkdtemp(join(parent, 'lastword-lock-'));
    await makeLink(lock, join(folder, 'LOCK')).catch(async (error) => {
      await rmdir(folder);
      throw error;
    });
    return folder;
  };
  // A file system without hard links seldom has symbolic ones, but can be pointed at from another.
  return linkIn(work, link).catch(() => linkIn(tmpdir(), symlink));
}
