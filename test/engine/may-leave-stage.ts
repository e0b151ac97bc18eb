import { EventEmitter, on, once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { deferred } from '../../src/engine/base/deferred.js';
import { handler } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { crashImage } from '../support/crash-image.js';
import { hookedStore } from '../support/hooked-store.js';
import { quiet } from '../support/quiet.js';
import { manual, range } from '../support/steps.js';
import { storedNotes } from '../support/stored-notes.js';

export const SETTLE_MS = 20_000;

/**
 * A broker on a fake clock whose `crm` has two slots, and whose requests and commits last as long as the test wants.
 * A message is known by its body. `through` makes the destination of a function.
 */
export async function stage(settings = {}, surroundings = {}) {
  const { path = tempFolder(), clock = new FakeClock(), through = handler, commitMs = 0 } = surroundings;
  const [crm, steps] = [manual(), new EventEmitter()];
  let onCommit: (() => Promise<void>) | undefined;
  async function commit(write) {
    const hold = onCommit;
    onCommit = undefined;
    await hold?.();
    clock.advance(commitMs);
    await write();
    steps.emit('written');
  }
  // Only a message's actor has an arrival number.
  const observer = ({ arrival }, { from, to }) => arrival && steps.emit('step', { from, to });
  const broker = await open(
    {
      crm: await through(crm.run, { concurrency: 2, settleMs: SETTLE_MS, ...settings }),
      other: handler(() => {}),
    },
    { path, clock, observer, openStore: hookedStore({ commit }) },
  );

  const s = {
    broker,
    clock,
    path,
    /** The bodies that have left, in order. */
    left: () => crm.calls.map(({ message }) => message.body),
    notes: () => storedNotes(path),
    quiet: () => quiet(broker),
    async request(body) {
      while (!s.left().includes(body)) await crm.call(crm.calls.length + 1);
      return crm.calls.findLast(({ message }) => message.body === body);
    },
    /** Resolves once `count` more messages have stepped `from` or `to` a state, be that on disk or not. */
    async decided({ from = undefined, to = undefined }, count = 1) {
      let seen = 0;
      for await (const [step] of on(steps, 'step'))
        if ((step.from === from || step.to === to) && ++seen === count) break;
      await setImmediate();
    },
    /** Resolves once the next commit is on disk, before the broker acts on it. */
    nextWrite: () => once(steps, 'written'),
    /** Ends these requests, and waits for no commit. */
    async answer(bodies, result = undefined) {
      const requests = await Promise.all(bodies.map(s.request));
      const ended = s.decided({ from: 'sending' }, bodies.length);
      for (const { resolve } of requests) resolve(result);
      await ended;
    },
    /** Ends these requests, and waits until the broker has done all that follows. */
    async finish(bodies, result = undefined) {
      await s.answer(bodies, result);
      await s.quiet();
    },
    /** Runs `work` while a commit is kept from the disk. */
    async whileCommitIsHeld(work) {
      let release = () => {};
      const isHeld = new Promise<void>((reached) => {
        onCommit = () => {
          reached();
          return new Promise((resolve) => {
            release = resolve;
          });
        };
      });
      const writing = broker.send('other', 'something to commit');
      await isHeld;
      try {
        await work();
      } finally {
        release();
      }
      await writing;
      await s.quiet();
    },
  };
  return s;
}

/**
 * A stage with the messages 1 to 20, which are also their arrival numbers, each at version 5 of an entity of its own.
 * 1 to 4 have been answered, 5 and 6 are under way, and 7 to 12 have notes if the settings allow that.
 */
export async function busyStage(settings = {}, { optionsFor = (_body) => ({}), ...rest } = {}) {
  const { answerMs = 0, result, ...surroundings } = rest;
  const s = await stage(settings, surroundings);
  const receipts = await s.broker.sendMany(
    range(1, 20).map((body) => ({ destination: 'crm', body, entity: body, version: 5, ...optionsFor(body) })),
  );
  for (const first of [1, 3]) {
    s.clock.advance(answerMs);
    await s.finish([first, first + 1], result);
  }
  await Promise.all([5, 6].map(s.request));
  return Object.assign(s, { id: (body) => receipts[body - 1].id });
}

/** What a busy stage leaves if it dies just after 7 has left on its note. `request` is that request's message. */
export async function crashed(settings = {}, options = {}) {
  const s = await busyStage(settings, options);
  const crash = { id: s.id, path: '', request: undefined };
  await s.whileCommitIsHeld(async () => {
    await s.answer([5]);
    crash.request = (await s.request(7)).message;
    crash.path = crashImage(s.path);
  });
  return crash;
}

/** Holds back the turns that rounds wait for, until the function that it returns is called. */
export function holdRounds(clock) {
  const { nextTurn } = clock;
  const held = deferred();
  clock.nextTurn = () => held.promise;
  return () => {
    clock.nextTurn = nextTurn;
    held.resolve();
  };
}

/** Lets the rounds that are due run, and asks for none, which a look at the broker would. They must write nothing. */
export async function finishDueRounds(clock) {
  const { nextTurn } = clock;
  let isAwaited = true;
  clock.nextTurn = () => {
    isAwaited = true;
    return nextTurn();
  };
  while (isAwaited) {
    isAwaited = false;
    await setImmediate();
  }
  clock.nextTurn = nextTurn;
}
