import type { MessageState } from '../../machines/message.js';
import { callback } from '../commands/callbacks.js';
import { pause, reload, resume, retryDestination } from '../commands/destination-control.js';
import { forget } from '../commands/entities.js';
import { cancel, redrive, replay, retryNow } from '../commands/messages.js';
import { statesOf } from '../engine/inputs/intake.js';
import type { Operation } from '../engine/operation.js';
import { purge } from '../maintenance/purge.js';
import type { Transition } from '../model/message.js';
import { batches } from '../queries/batches.js';
import { blocked, entity, stuck } from '../queries/entities.js';
import { memberStatuses } from '../queries/members.js';
import { waits } from '../queries/why-waiting.js';
import { noteRun } from '../schedules/run-now.js';

/** Resolves once the messages that were in the intake have arrived, with the states of those that have these ids. */
export const arrive: Operation<string[], [id: string, MessageState][]> = {
  name: 'arrive',
  isRepeatable: true,
  isTakenWhileClosing: true,
  run: (engine, ids) => engine.submit(statesOf(ids)),
};

/** Erases the messages that these transitions made final, as far as they are the partition's. */
export const expire: Operation<Pick<Transition, 'id' | 'destination' | 'to'>[], void> = {
  name: 'expire',
  isRepeatable: true,
  isUrgent: true,
  isTakenWhileClosing: true,
  async run(engine, expired) {
    const left = [...expired] as Transition[];
    while (left.length > 0)
      left.splice(0, await engine.expire({ transitions: left, chunkEnds: new Set(), reclaimBy: 0 }));
  },
};

const all: Operation[] = [
  ...[arrive, expire, callback, pause, resume, reload, retryDestination, forget, noteRun],
  ...[cancel, redrive, replay, retryNow, purge, entity, blocked, stuck, waits, memberStatuses, batches],
];

/** All that one replica can ask of another, beside sends. */
export const operations: ReadonlyMap<string, Operation> = new Map(all.map((each) => [each.name, each]));
