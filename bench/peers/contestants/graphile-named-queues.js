// graphile-worker with a named queue for each entity, which is how it keeps an entity's jobs in order.
// Each fetch locks every free queue, so the empty ones are removed all the time.
import { setTimeout } from 'node:timers/promises';
import { open as openGraphileWorker } from './graphile-worker.js';

const CLEAN_UP_MS = 250;

export async function open(trial) {
  const queue = await openGraphileWorker(trial, ({ order }) => order.id);
  let isOpen = true;
  async function cleanUp() {
    while (isOpen) {
      await queue.removeEmptyQueues();
      await setTimeout(CLEAN_UP_MS);
    }
  }
  const cleaning = cleanUp();
  return {
    ...queue,
    async close() {
      isOpen = false;
      await cleaning;
      await queue.close();
    },
  };
}
