import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LastwordError } from '../../../model/errors.js';
import { explain } from '../../failures.js';
import { findClosedStore } from '../check/find-store.js';
import type { KeyValueStore } from '../key-value.js';
import { subfolderOf } from '../layout.js';
import { LevelDatabase } from '../level-database.js';
import { withLockOf } from '../migration/flat-lock.js';
import { prepareLinks } from '../migration/migrate.js';
import { upgradeIndexes } from '../migration/upgrade-indexes.js';

/**
 * Lets `use` read a store of any format, while no broker can open it. Opening a store changes it, so what is opened is
 * a scratch folder of links to its files, or of copies where links cannot be made.
 */
export async function borrowStore<Result>(
  path: string,
  use: (database: KeyValueStore) => Promise<Result>,
): Promise<Result> {
  const { root, folder } = (await findClosedStore(path)).site;
  const work = await mkdtemp(join(await realpath(tmpdir()), 'lastword-copy-'));
  const scratch = join(work, 'store');
  try {
    return await withLockOf(folder, work, async () => {
      // A broker may have come and gone before the lock was ours.
      const { site, files } = await findClosedStore(path);
      const inside = site.folder === root ? scratch : subfolderOf(scratch);
      const bringFiles = await prepareLinks(site, files);
      await mkdir(inside, { recursive: true });
      await bringFiles(inside);
      const database = await LevelDatabase.open(scratch);
      try {
        // The copy would pass for sound with entries that damage had hidden.
        while (await database.verifyMore());
        await upgradeIndexes(database);
        return await use(database);
      } finally {
        await database.close();
      }
    });
  } catch (error) {
    const { code, message, cause } = explain(root, 'read', error);
    throw new LastwordError(code, message.replaceAll(scratch, root), { cause });
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
