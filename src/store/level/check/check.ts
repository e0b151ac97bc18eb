import { writeCopy } from '../copy.js';
import { Inspection } from './inspection.js';
import { ScratchCopy } from './scratch-copy.js';

export interface CheckReport {
  /** The messages that are whole. */
  messages: number;
  /** What is damaged or missing, a line each. With none, the store is sound. */
  problems: string[];
}

/** Reads all of a store that no broker has open. With `salvageTo`, also copies what is intact into a new store. */
export async function checkStore(path: string, salvageTo?: string): Promise<CheckReport> {
  const scratch = await ScratchCopy.take(path);
  try {
    const inspection = new Inspection(scratch);
    if (salvageTo === undefined) await inspection.run({ put() {}, delete() {}, async drain() {} });
    else await writeCopy(salvageTo, (sink) => inspection.run(sink));
    return { messages: inspection.messages, problems: scratch.problems };
  } finally {
    await scratch.discard();
  }
}
