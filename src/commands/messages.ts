import { type Command, onMessage, whenReady } from '../engine/inputs/find.js';
import * as operator from '../engine/inputs/operator.js';
import { Replay } from '../engine/inputs/replay.js';
import type { Operation, Router } from '../engine/operation.js';
import type { PartitionEngine } from '../engine/partition-engine.js';
import type { Tally } from '../model/api.js';
import { LastwordError } from '../model/errors.js';
import { plural } from '../model/words.js';
import type { Criteria } from '../store/criteria.js';
import { countUnsettled, runInBulk } from './bulk.js';

// The operator's commands, each on the message with an id or on all that match a filter.

export interface Chosen {
  /** An id or a filter. */
  messages: string | Criteria;
  newKey?: boolean;
}

/** Runs a command in every partition that may have a chosen message, and adds up what they have done. */
export async function runCommand<Args extends Chosen>(
  router: Router,
  command: Operation<Args, Tally>,
  args: Args,
): Promise<Tally> {
  const { messages } = args;
  const tallies = await router.ask(typeof messages === 'string' ? { id: messages } : messages, command, args);
  const sum = (field: keyof Tally): number => tallies.reduce((total, each) => total + (each[field] ?? 0), 0);
  const leftOut = sum('leftOut');
  return { count: sum('count'), refused: sum('refused'), ...(leftOut > 0 && { leftOut }) };
}

/** The newest go first: a cancel that is cut short then leaves the start of an entity's line, and not only its end. */
export const cancel: Operation<Chosen, Tally> = {
  name: 'cancel',
  async run(engine, { messages }) {
    if (typeof messages === 'string') return runOnOne(engine, messages, operator.cancel);
    const { state, kind, code, reason } = messages;
    // A filter by state or by fault shows that its author means those messages and no others.
    const isVague = (state ?? kind ?? code ?? reason) === undefined;
    const [leftOut, tally] = await Promise.all([
      isVague ? countUnsettled(engine, messages) : 0,
      runInBulk(engine, { ...messages, state: state ?? ['faulted'] }, operator.cancel, {
        order: 'newest',
        intercepts: true,
      }),
    ]);
    return { ...tally, leftOut };
  },
};

export const redrive: Operation<Chosen, Tally> = {
  name: 'redrive',
  run(engine, { messages, newKey }) {
    if (typeof messages === 'string') return runOnOne(engine, messages, operator.redrive(newKey));
    return runInBulk(engine, { ...messages, state: messages.state ?? ['faulted'] }, operator.redrive(newKey));
  },
};

export const retryNow: Operation<Chosen, Tally> = {
  name: 'retryNow',
  run(engine, { messages }) {
    if (typeof messages === 'string') return runOnOne(engine, messages, operator.retryNow);
    const state = messages.state ?? ['pending', 'retrying'];
    return runInBulk(engine, { ...messages, state }, operator.retryNow);
  },
};

export const replay: Operation<Chosen, Tally> = {
  name: 'replay',
  async run(engine, { messages }) {
    if (typeof messages === 'string') return runOnOne(engine, messages, new Replay());
    const command = new Replay(messages);
    const tally = await runInBulk(engine, { ...messages, state: ['delivered'] }, command);
    const { stoppedBy } = command;
    if (!stoppedBy) return tally;
    const done = plural(tally.count, 'message');
    throw new LastwordError(stoppedBy.code, `The replay stopped after ${done}. ${stoppedBy.message}`);
  },
};

async function runOnOne(engine: PartitionEngine, id: string, command: Command): Promise<Tally> {
  for (;;) {
    const later = await engine.submit(onMessage(id, whenReady(command)));
    if (!later) return { count: 1, refused: 0 };
    if (later.after) await later.after;
  }
}
