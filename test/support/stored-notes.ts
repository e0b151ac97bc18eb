import { LevelStore } from '../../src/store/level/level-store.js';
import { crashImage } from './crash-image.js';

/** The arrival numbers of the messages that may leave, as a crash at this moment would find them. */
export async function storedNotes(path) {
  const store = await LevelStore.open(crashImage(path));
  const { destinations } = await store.head();
  await store.close();
  return destinations.flatMap(({ mayLeave = [] }) => mayLeave);
}
