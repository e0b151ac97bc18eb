import { isFinal, isSettled, type Transition } from '../../model/message.js';
import { type IdempotencyRecord, mayHaveFailed } from '../../store/records.js';
import { sizeOfRecord } from '../base/cache.js';
import type { Input, Runtime } from '../loop/runtime.js';
import { type Command, type Found, find } from './find.js';
import { cancel, invalidState } from './operator.js';

// Purge and retention remove a message in the same two steps. A commit erases it, and the store then reclaims its bytes.

/** Erases a settled message. Its idempotency key stays until retention would have removed it. */
export const purge: Command = {
  mayCancel: true,

  declare(runtime, found, needs) {
    const { destination, idempotencyKey } = found.record;
    cancel.declare(runtime, found, needs);
    if (idempotencyKey !== undefined) needs.idempotencyKey(destination, idempotencyKey);
  },

  decide(runtime, found) {
    const { data } = runtime;
    const { record } = found;
    if (!isSettled(record.state)) throw invalidState(record, 'purged');
    if (!isFinal(record.state)) {
      // The cancel can end an alert, and the `unstuck` message would carry the reason off.
      found.destination.health.eraseFailure(record, found.sequencer);
      cancel.decide(runtime, found);
    }
    const { id, destination, idempotencyKey: key, state } = record;
    if (key !== undefined) {
      data.putIdempotency(destination, key, {
        ...(data.idempotency(destination, key) as IdempotencyRecord),
        purgedAs: state,
      });
      data.putPurgedKey(id, key);
    }
    erase(runtime, found);
    // If this purge is cut short, the next sweep of retention finishes it.
    data.reclaimBy(0);
  },
};

/** Records are held until their commit, and one can be as large as its headers and its fault. */
const EXPIRY_BYTES = 4 * 1024 * 1024;

/** The journal's oldest transitions, which are past retention. */
export interface Expiry {
  transitions: Transition[];
  /** The last `seq` of each of their chunks. A chunk leaves the journal with its last transition. */
  chunkEnds: ReadonlySet<number>;
  /** In steady time. */
  reclaimBy: number;
}

/** Erases the messages that these transitions made final, with their idempotency keys. Gives how many it has got through. */
export function expire({ transitions, chunkEnds, reclaimBy }: Expiry): Input<number> {
  let count = 0;
  return {
    declare(runtime, needs) {
      let bytes = 0;
      for (count = 0; count < transitions.length && bytes < EXPIRY_BYTES; count++) {
        const { id, to } = transitions[count] as Transition;
        const record = isFinal(to) && needs.id(id) && runtime.data.recordOf(id);
        if (!record) continue;
        bytes += sizeOfRecord(record);
        const { destination, sequencer } = find(runtime, record);
        (sequencer && mayHaveFailed(record) ? sequencer : destination).checkLoaded(needs);
      }
    },
    decide(runtime) {
      for (const transition of transitions.slice(0, count)) {
        if (isFinal(transition.to)) eraseExpired(runtime, transition);
        if (chunkEnds.has(transition.seq)) runtime.data.trim(transition.seq);
      }
      runtime.data.reclaimBy(reclaimBy);
      return count;
    },
  };
}

function eraseExpired(runtime: Runtime, { id, destination }: Transition): void {
  const { data } = runtime;
  const record = data.recordOf(id);
  const key = record ? record.idempotencyKey : data.purgedKeyOf(id);
  if (key !== undefined) data.putIdempotency(destination, key, undefined);
  if (record) erase(runtime, find(runtime, record));
  else if (key !== undefined) data.putPurgedKey(id, undefined);
}

function erase({ data }: Runtime, { record, destination, sequencer }: Found): void {
  destination.health.eraseFailure(record, sequencer);
  destination.countFinal(record.state, -1);
  data.erase(record);
}
