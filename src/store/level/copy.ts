import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { LastwordError, reasonOf } from '../../model/errors.js';
import { syncFolder } from './files.js';
import type { Batch, KeyValueStore, Writes } from './key-value.js';
import { LevelDatabase } from './level-database.js';
import { markAsCopy } from './restores.js';

const BATCH_BYTES = 4 * 1024 * 1024;

/** Where a copy's entries go. */
export interface Sink extends Writes {
  /** To be awaited now and then. It writes what has gathered, once that is enough. */
  drain(): Promise<void>;
}

/** Commits a batch of a new store. */
type Commit = (batch: Batch) => Promise<void>;

/** Makes a new store, which appears at `path` only once it is whole. */
export async function writeNewStore(
  path: string,
  fill: (store: KeyValueStore, commit: Commit) => Promise<void>,
): Promise<void> {
  const target = resolve(path);
  const draft = await makeDraft(target);
  try {
    const store = await LevelDatabase.open(draft).catch(unwritable(target));
    try {
      await fill(store, (batch) => batch.commit().catch(unwritable(target)));
    } finally {
      await store.close();
    }
    await rename(draft, target)
      .then(() => syncFolder(dirname(target)))
      .catch(unwritable(target));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Makes a new store that opens paused. */
export function writeCopy(path: string, fill: (sink: Sink) => Promise<void>): Promise<void> {
  return writeNewStore(path, async (store, commit) => {
    let batch = store.batch();
    let bytes = 0;
    await fill({
      put(key, value) {
        batch.put(key, value);
        bytes += key.length;
        for (const part of typeof value === 'string' ? [value] : value) bytes += part.length;
      },
      delete: (key) => batch.delete(key),
      async drain() {
        if (bytes < BATCH_BYTES) return;
        await commit(batch);
        [batch, bytes] = [store.batch(), 0];
      },
    });
    markAsCopy(batch);
    await commit(batch);
  });
}

async function makeDraft(target: string): Promise<string> {
  const files = await readdir(target).catch(() => []);
  if (files.length > 0)
    throw new LastwordError('copy_failed', `${target} is not empty. Name a new folder for the copy.`);
  return mkdir(dirname(target), { recursive: true })
    .then(() => mkdtemp(`${target}.partial-`))
    .catch(unwritable(target));
}

/** A failure of the copy is no failure of the store that is copied, and must not stop its broker. */
function unwritable(target: string): (error: unknown) => never {
  return (error) => {
    const cause = (error as Error).cause ?? error;
    throw new LastwordError(
      'copy_failed',
      `The copy at ${target} could not be written: ${reasonOf(cause)}.`,
      { cause },
    );
  };
}

/** A copy of an open store as it is at this moment, whatever is written meanwhile. */
export function backUp(source: KeyValueStore, path: string): Promise<void> {
  return writeCopy(path, async (sink) => {
    for await (const page of source.snapshot()) {
      for (const [key, value] of page) sink.put(key, [value]);
      await sink.drain();
    }
  });
}
