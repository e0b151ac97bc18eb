import type { PublishedMessage, Topic } from '../input/topics.js';
import { callUser } from '../input/user-function.js';
import { LastwordError, quote } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { snapshot } from '../model/snapshot.js';
import { awaited, finishInSlices, type Work } from '../model/work.js';
import type { Clock } from '../time/clock.js';

/** A destination that gets a message. */
export interface Choice {
  name: string;
  /** What its `map` gave, if it has one. */
  mapped?: { body: unknown };
}

interface Asking {
  topic: string;
  clock: Clock;
  newMessage(): PublishedMessage;
}

type Subscriber = Exclude<Topic['to'], (message: never) => unknown>[string];

/** Asks a topic's `to`, or its subscribers' `when` and `map`. Those of different subscribers run side by side. */
export function* chooseSubscribers(to: Topic['to'], asking: Asking): Work<Choice[]> {
  const { topic, clock, newMessage } = asking;
  if (typeof to === 'function') {
    const subject = `The "to" of topic ${quote(topic)}`;
    const names = yield* awaited(callUser(subject, clock, () => to(newMessage())));
    return checkNames(subject, names).map((name) => ({ name }));
  }
  const asked = Object.entries(to).map(([name, each]) => awaited(finishInSlices(ask(name, each, asking))));
  const choices: Choice[] = [];
  for (const answer of asked) choices.push(...(yield* answer));
  return choices;
}

function* ask(name: string, { when, map }: Subscriber, { topic, clock, newMessage }: Asking): Work<Choice[]> {
  if (!when && !map) return [{ name }];
  const message = newMessage();
  const call = (field: string, run: (message: PublishedMessage) => unknown): Work<unknown> =>
    awaited(callUser(`The "${field}" of ${quote(name)} in topic ${quote(topic)}`, clock, () => run(message)));
  if (when && !(yield* call('when', when))) return [];
  // A function may give the same object to each subscriber, and change it in between.
  return [{ name, mapped: map && { body: snapshot(yield* call('map', map)).value } }];
}

/** A name that is given twice counts once. */
function checkNames(subject: string, names: unknown): string[] {
  if (!Array.isArray(names) || !names.every((name) => typeof name === 'string'))
    throw new LastwordError(
      'function_failed',
      `${subject} must give an array of destinations' names, or [] for none.`,
    );
  const distinct = [...new Set(names)];
  if (distinct.length <= limits.subscribers) return distinct;
  throw new LastwordError(
    'limit_exceeded',
    `${subject} gave ${distinct.length} subscribers, which is over the limit of ${limits.subscribers}. Publish to them in parts.`,
  );
}
