import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { codeOf, LastwordError } from '../../model/errors.js';
import { damaged } from '../failures.js';
import { readPart, syncFolder, writeSynced } from './files.js';
import { isDataFile } from './folder.js';
import { findFlatFiles, isFlatStore } from './migration/flat-files.js';

// Where in the user's folder a store is. LevelDB replays or deletes any file beside its own that is named like a log
// or a table, so it has a subfolder to itself. Format 1 was flat: its files lay directly in the user's folder.

/**
 * - `none`: no store yet.
 * - `flat`: a format 1 store.
 * - `moving`: a migration was cut off after it had made its draft the store.
 * - `nested`: a store in its subfolder.
 */
export type Layout = 'none' | 'flat' | 'moving' | 'nested';

const SUBFOLDER = 'lastword.leveldb';

export const subfolderOf = (root: string): string => join(root, SUBFOLDER);
export const workFolderOf = (root: string): string => join(root, 'lastword.migration');
export const draftOf = (root: string): string => join(workFolderOf(root), 'draft');

/**
 * What `CURRENT` holds in the user's folder. A release that reads only format 1 takes it for the name of a missing
 * file, and so fails with these words rather than start an empty store.
 */
export const SIGNPOST = 'This store has format 2 or later. Upgrade lastword to open it\n';
export const signpostOf = (root: string): string => join(root, 'CURRENT');

export async function layoutOf(root: string): Promise<Layout> {
  if (basename(root) === SUBFOLDER && existsSync(join(root, 'COMMITTED'))) {
    throw new LastwordError('invalid_option', `${root} is the inside of a store. Use ${dirname(root)}.`);
  }
  // In the order in which a migration changes them, so that one in another process cannot hide the store.
  const flatFiles = await findFlatFiles(root);
  const hasSignpost = await isSignpost(signpostOf(root));
  const hasDraft = existsSync(draftOf(root));
  const nestedFiles = await readdir(subfolderOf(root)).catch((error) =>
    codeOf(error) === 'ENOENT' ? [] : Promise.reject(error),
  );

  if (!nestedFiles.some(isDataFile)) {
    if (hasSignpost && hasDraft) return 'moving';
    if (hasSignpost) throw damaged(root, `its folder ${SUBFOLDER} is missing or holds no data`);
    return isFlatStore(flatFiles) ? 'flat' : 'none';
  }
  const isOurs = (name: string) => flatFiles.some((file) => file.name === name && file.content === 'ours');
  if (isOurs('CURRENT') && isOurs('COMMITTED') && !(await isSignpost(signpostOf(root)))) {
    throw new LastwordError(
      'invalid_option',
      `${root} holds two stores: one in ${SUBFOLDER}, and one of format 1 beside it. Move one of them away.`,
    );
  }
  return 'nested';
}

async function isSignpost(file: string): Promise<boolean> {
  try {
    return (await stat(file)).isFile() && String(await readPart(file, 0, SIGNPOST.length)) === SIGNPOST;
  } catch {
    return false;
  }
}

/** For a store that has made its first commit. Someone else's `CURRENT` stays, and stops older releases as well. */
export async function putUpSignpost(root: string): Promise<void> {
  if (existsSync(signpostOf(root))) return;
  // The signpost says that a store is there, so the store's names must reach the disk first.
  await syncFolder(subfolderOf(root));
  await syncFolder(root);
  await writeSynced(signpostOf(root), SIGNPOST, 'wx').catch((error) =>
    codeOf(error) === 'EEXIST' ? undefined : Promise.reject(error),
  );
  await syncFolder(root);
}
