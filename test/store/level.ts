import { onTestFinished } from 'vitest';
import { newId } from '../../src/model/id.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { tempFolder } from '../support/broker.js';
import { Model, readOpening } from './contract-model.js';

/**
 * A `LevelStore` without a broker. `reads` notes each key or range that is read. `hooks.commit(write)` and
 * `hooks.compact(run, ranges)` run in place of those operations, and can be set at any time.
 */
export async function openLevel({ path = tempFolder(), model = new Model(() => newId()), hooks = {} } = {}) {
  const database = await LevelDatabase.open(path);
  const reads = [];
  const noted = (method) => (key) => {
    reads.push(key);
    return database[method](key);
  };
  const store = await LevelStore.over({
    ...Object.fromEntries(['text', 'bytes', 'largeBytes', 'page'].map((method) => [method, noted(method)])),
    batch() {
      const batch = database.batch();
      return { ...batch, commit: async () => (hooks.commit ? hooks.commit(batch.commit) : batch.commit()) };
    },
    compact(...ranges) {
      const run = () => database.compact(...ranges);
      return hooks.compact ? hooks.compact(run, ranges) : run();
    },
    snapshot: () => database.snapshot(),
    close: () => database.close(),
  });
  onTestFinished(() => store.close());
  const opening = await readOpening(store);
  const commit = (extra) => store.commit({ ...model.seal(), ...extra });
  return { path, database, store, model, hooks, reads, ...opening, commit };
}

/** The keys of one kind. */
export const keysOf = async (database, kind) =>
  (await database.page({ gt: kind, lt: `${kind}~` })).map(([key]) => key);
