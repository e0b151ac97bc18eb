import { batches, replays } from '../../checkers/batches.js';
import { callbacks } from '../../checkers/callbacks.js';
import { departures } from '../../checkers/departures.js';
import { durability } from '../../checkers/durability.js';
import { effects } from '../../checkers/effects.js';
import { must } from '../../checkers/history.js';
import { judge } from '../../checkers/index.js';
import { liveness } from '../../checkers/liveness.js';
import { ordering } from '../../checkers/ordering.js';
import { retries } from '../../checkers/retries.js';
import { stream } from '../../checkers/stream.js';
import { indexed } from './history.js';
import { owners } from './owners.js';
import { sends } from './sends.js';

// The checkers of one process judge ordering, effects, retries, callbacks, the stream and liveness here too. Allowances:
// - Alerts and healing are not timed, and takeovers only where no other fault is near.
// - A wait may be short by the time that one answer takes from the database, which is 50 ms at most.
// - Two partitions that become overdue at the same moment may both alert for their whole destination.
// - A request counts as abandoned once its replica has been killed or removed, and so does a handler that has overrun
//   when its partition moves.

/** The checkers whose promises begin with these words, or all the others. */
function select(checkers, isWanted, beginnings) {
  const all = Object.entries(checkers);
  const named = beginnings.map((words) => all.find(([promise]) => promise.startsWith(words))[0]);
  return Object.fromEntries(all.filter(([promise]) => named.includes(promise) === isWanted));
}
const only = (checkers, ...beginnings) => select(checkers, true, beginnings);
const without = (checkers, ...beginnings) => select(checkers, false, beginnings);

/** Has each checker judge every one of the views that `viewsOf` makes of a history. */
const forEach = (viewsOf, checkers) =>
  Object.fromEntries(
    Object.entries(checkers).map(([promise, checker]) => [
      promise,
      (history) => {
        for (const view of viewsOf(history)) checker({ ...history, ...view });
      },
    ]),
  );

/** Of two callbacks that are under way at different replicas, either may be the first. */
const withoutRaces = (all) =>
  all.filter(({ address }) => {
    const [first, second] = all.filter((other) => other.address === address);
    return !second || first.acknowledged < second.tick;
  });

/** A stand-in that lacks a message's destination cannot know that its cancel is to be passed on. */
function withoutBlindCancels({ messages, tenures, processes }) {
  const isBlind = ({ destination, last }) =>
    destination !== 'cancels' && !processes[tenures[last.tenure].process].role.names.includes(destination);
  return new Map([...messages].filter(([, message]) => !isBlind(message)));
}

const READING = ['a transition is shown', 'a reader that resumes'];

// What is left out of one process's checkers needs one order of all calls or commits, and has its like here.
const checkers = {
  'no call hangs, or fails but with a refusal that it can earn': ({ errors }) =>
    must(errors.length === 0, errors),
  ...sends,
  ...owners,
  ...only(
    durability,
    'a command is acknowledged',
    'a message stays',
    'purge and retention',
    'a stored message',
  ),
  ...only(departures, 'no request begins for', 'what a crash finds listed'),
  ...without(ordering, 'an entity starts afresh', 'a message is dropped'),
  ...forEach(
    ({ messages }) => [{ messages: new Map([...messages].filter(([, { isStub }]) => !isStub)) }],
    only(ordering, 'a message is dropped'),
  ),
  ...effects,
  ...batches,
  ...replays,
  ...without(
    retries,
    'a paused destination',
    'no request begins once',
    'Retry-After',
    'each fault',
    'a destination keeps',
  ),
  // A lost owner's messages are `sending` until their heirs recover, so concurrency is judged on the wire alone.
  ...forEach(
    ({ settings }) => [{ settings: { ...settings, concurrency: Number.POSITIVE_INFINITY } }],
    only(retries, 'a destination keeps'),
  ),
  // A partition holds only itself.
  ...forEach(
    ({ tenures }) => (tenures.every(({ count }) => count === 1) ? [{}] : []),
    only(retries, 'Retry-After'),
  ),
  ...without(callbacks, 'the first callback', 'a cancel is passed on'),
  ...forEach(
    (history) => [{ messages: withoutBlindCancels(history) }],
    only(callbacks, 'a cancel is passed on'),
  ),
  ...forEach(
    (history) => [{ callbacks: withoutRaces(history.callbacks) }],
    only(callbacks, 'the first callback'),
  ),
  ...without(stream, ...READING),
  ...forEach(
    ({ readers, processes }) =>
      readers.map((followed) => ({ followed, heard: processes.flatMap(({ heard }) => heard) })),
    only(stream, ...READING),
  ),
  'a listener hears each transition once and in order, and misses only what retention took'({
    processes,
    settings,
  }) {
    for (const { heard } of processes) {
      const steps = heard.slice(1).map(({ seq }, index) => seq - heard[index].seq);
      must(
        steps.every((step) => step === 1 || (step > 1 && Number.isFinite(settings.retentionMs))),
        heard.map(({ seq }) => seq),
      );
    }
  },
  ...liveness,
};

/** Each promise that a finished history breaks, with the evidence. One that was cut short shows only why. */
export function brokenPromises(history) {
  return judge(
    indexed(history),
    history.errors.length > 0
      ? only(checkers, 'no call hangs', 'only its owner commits', 'only its owner sends')
      : checkers,
  );
}
