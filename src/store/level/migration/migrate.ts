import { existsSync, statSync } from 'node:fs';
import { copyFile, link, mkdir, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { damaged } from '../../failures.js';
import { readIfPresent, syncFile, syncFolder, writeSynced } from '../files.js';
import { fileProblem, isLog } from '../folder.js';
import type { KeyValueStore } from '../key-value.js';
import { draftOf, layoutOf, SIGNPOST, signpostOf, subfolderOf, workFolderOf } from '../layout.js';
import { type Manifest, readManifest } from '../manifest.js';
import type { Site } from '../site.js';
import { findFlatFiles, ownFiles } from './flat-files.js';
import { withFlatLock } from './flat-lock.js';
import { repairMisreadKeys } from './misread-keys.js';
import { noteOldGarbage } from './old-garbage.js';

// Moves a format 1 store into its subfolder. Each step is on disk before the next begins.
//
// 1. A draft is made of links to the store's files, and is opened, which verifies it. The store itself is unchanged,
//    so a damaged one stays as it was, and a draft that a crash left is thrown away.
// 2. The signpost replaces `CURRENT`. With that one rename the draft becomes the store, and older releases are shut out.
// 3. The draft is renamed to the subfolder.
// 4. The old files are deleted, by a list that was made with the draft.

type OpenStore = (site: Site) => Promise<KeyValueStore>;

const listOf = (root: string): string => join(workFolderOf(root), 'old-files.json');
const newSignpostOf = (root: string): string => join(workFolderOf(root), 'signpost');

/** Takes steps 1 to 3, or those that are left. */
export function migrate(root: string, open: OpenStore): Promise<void> {
  return withFlatLock(root, async () => {
    // Another process may have got further meanwhile.
    const layout = await layoutOf(root);
    if (layout === 'flat') {
      await makeDraft(root, open).catch(async (error) => {
        await discardDraft(root);
        throw error;
      });
      await rename(newSignpostOf(root), signpostOf(root));
    } else if (layout !== 'moving') return;
    await syncFolder(root);
    await rename(draftOf(root), subfolderOf(root));
  });
}

/** Takes step 4. A file whose size has changed since the list was made is someone else's by now. */
export async function removeOldFiles(root: string): Promise<void> {
  await syncFolder(root);
  const list: [name: string, size: number][] = JSON.parse(String(await readIfPresent(listOf(root))) || '[]');
  for (const [name, size] of list) {
    if (sizeOf(join(root, name)) === size) await rm(join(root, name), { recursive: true, force: true });
  }
  await syncFolder(root);
  await rm(workFolderOf(root), { recursive: true, force: true, maxRetries: 3 });
}

async function makeDraft(root: string, open: OpenStore): Promise<void> {
  const files = ownFiles(await findFlatFiles(root), await readManifest(root)).sort();
  const bringFiles = await prepareLinks({ root, folder: root }, files);

  const draft = draftOf(root);
  // If anything is in the draft's way, this fails while the store is still as it was.
  if (existsSync(subfolderOf(root))) await rmdir(subfolderOf(root));
  await discardDraft(root);
  await mkdir(draft, { mode: 0o700 });
  await bringFiles(draft);
  const store = await open({ root, folder: draft });
  await repairMisreadKeys(store)
    .then(() => noteOldGarbage(store))
    .finally(() => store.close());

  const old = files.filter((file) => file !== 'CURRENT').map((file) => [file, sizeOf(join(root, file))]);
  await writeSynced(listOf(root), JSON.stringify(old));
  await writeSynced(newSignpostOf(root), SIGNPOST);
  for (const folder of [draft, workFolderOf(root), root]) await syncFolder(folder);
}

/** Refuses a store whose files show damage. The function that it returns brings them into another folder. */
export async function prepareLinks(
  { root, folder }: Site,
  files: string[],
): Promise<(to: string) => Promise<void>> {
  const manifest = await readManifest(folder);
  const problem = await fileProblem(folder, files);
  if (problem || !manifest) throw damaged(root, problem ?? 'its CURRENT or MANIFEST file is unreadable');
  return async (to) => {
    for (const file of files) await bring(file, manifest, folder, to);
  };
}

/** Links what LevelDB will only read. It would write over a table that its manifest does not know, so that is left. */
async function bring(file: string, manifest: Manifest, root: string, draft: string): Promise<void> {
  const [from, to] = [join(root, file), join(draft, file)];
  const copy = () => copyFile(from, to).then(() => syncFile(to));
  if (manifest.tables.has(file) || isLog(file)) await link(from, to).catch(copy);
  else if (['CURRENT', 'COMMITTED', manifest.file].includes(file)) await copy();
}

async function discardDraft(root: string): Promise<void> {
  for (const path of [listOf(root), newSignpostOf(root), draftOf(root)])
    await rm(path, { recursive: true, force: true });
}

function sizeOf(path: string): number | undefined {
  if (!existsSync(path)) return undefined;
  const stats = statSync(path);
  return stats.isFile() ? stats.size : 0;
}
