import { statSync } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { LastwordError } from '../../../model/errors.js';
import { isDataFile } from '../folder.js';
import { draftOf, layoutOf, subfolderOf } from '../layout.js';
import { readManifest } from '../manifest.js';
import { findFlatFiles, ownFiles } from '../migration/flat-files.js';
import { liveOwner } from '../owner.js';
import type { Site } from '../site.js';

interface FoundStore {
  site: Site;
  /** The store's own files in `site.folder`. */
  files: string[];
}

/** Finds a store of any layout that no broker has open. It changes nothing. */
export async function findClosedStore(path: string): Promise<FoundStore> {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const found = isFolder ? await find(await realpath(path)) : undefined;
  if (!found?.files.some(isDataFile))
    throw new LastwordError('invalid_option', `There is no store at ${path}.`);
  const { root, folder } = found.site;
  const owner = await liveOwner(folder, found.files);
  if (!owner) return found;
  throw new LastwordError(
    'store_locked',
    `The store at ${root} is open in process ${owner}. Stop that broker, or run "lastword backup" and check the copy.`,
  );
}

async function find(root: string): Promise<FoundStore | undefined> {
  const layout = await layoutOf(root);
  if (layout === 'none') return undefined;
  if (layout === 'flat')
    return {
      site: { root, folder: root },
      files: ownFiles(await findFlatFiles(root), await readManifest(root)),
    };
  const folder = layout === 'moving' ? draftOf(root) : subfolderOf(root);
  return { site: { root, folder }, files: await readdir(folder) };
}
