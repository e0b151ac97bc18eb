import { open, readFile, writeFile } from 'node:fs/promises';
import { codeOf } from '../../model/errors.js';

/** Empty for a file that is not there. One can go at any moment, if the store is open. */
export function readIfPresent(file: string): Promise<Buffer> {
  return readFile(file).catch((error) =>
    codeOf(error) === 'ENOENT' ? Buffer.alloc(0) : Promise.reject(error),
  );
}

/** Up to `length` bytes of a file, from `position`. */
export async function readPart(file: string, position: number, length: number): Promise<Buffer> {
  const handle = await open(file, 'r');
  const { buffer, bytesRead } = await handle
    .read(Buffer.alloc(length), 0, length, position)
    .finally(() => handle.close());
  return buffer.subarray(0, bytesRead);
}

export async function writeSynced(file: string, text: string, flag = 'w'): Promise<void> {
  await writeFile(file, text, { flag });
  await syncFile(file);
}

export const syncFile = (file: string): Promise<void> => sync(file, 'r+');

/** Makes the names in a folder survive a power cut. Windows has no call for that. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform !== 'win32') await sync(folder, 'r');
}

async function sync(path: string, flags: string): Promise<void> {
  const handle = await open(path, flags);
  await handle.sync().finally(() => handle.close());
}
