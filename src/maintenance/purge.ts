import { runInBulk } from '../commands/bulk.js';
import * as erase from '../engine/inputs/erase.js';
import type { Operation } from '../engine/operation.js';
import type { Tally } from '../model/api.js';
import { invalidOption } from '../model/errors.js';
import { isSettled } from '../model/message.js';
import type { Criteria } from '../store/criteria.js';

/** Removes settled messages now, from the store's files too. Their idempotency keys and marks stay. */
export const purge: Operation<{ messages: Criteria }, Tally> = {
  name: 'purge',
  async run(engine, { messages }) {
    const { state = ['delivered', 'superseded', 'cancelled'] } = messages;
    const unsettled = state.find((each) => !isSettled(each));
    if (unsettled) throw invalidOption('purge()', `${unsettled} messages are not settled. Cancel them first`);

    // A damaged table could hide a message that matches.
    const verifyAll = async (): Promise<void> => {
      while (await engine.read((store) => store.verifyMore()));
    };
    const tally = await runInBulk(engine, { ...messages, state }, erase.purge, { prepare: verifyAll });
    // Also if nothing matched: retention, or a purge that was cut short, may have erased what would have.
    await engine.readEvenIfClosing((store) => store.reclaim());
    return tally;
  },
};
