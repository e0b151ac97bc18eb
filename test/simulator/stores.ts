import { LevelStore } from '../../src/store/level/level-store.js';
import { MemoryDisk } from '../../src/store/memory/memory-disk.js';
import { MemoryStore } from '../../src/store/memory/memory-store.js';
import { MemoryKeyValueStore } from './key-value-store.js';

/** Makes an empty store of the kind that a scenario has drawn. Returns the function that opens it, time and again. */
export function newStore({ store, maxAnswers }) {
  if (store === 'level') {
    const entries = new MemoryKeyValueStore();
    return () => LevelStore.over(entries);
  }
  const disk = new MemoryDisk();
  return async () => new MemoryStore(disk, { maxAnswers });
}
