import type { Client, MessageSummary, Tally } from '../client/index.js';
import { isRefusal, reasonOf } from '../model/errors.js';
import { plural } from '../model/words.js';
import { inLanes } from './lanes.js';

// The commands on messages: what each is called, and how it is run and reported.

export type Verb = 'redrive' | 'retryNow' | 'replay' | 'cancel';

export const WORDS: Record<Verb, { title: string; done: string; warning: string }> = {
  redrive: {
    title: 'Redrive',
    done: 'redriven',
    warning: 'A redriven message gets a fresh set of attempts. It cannot overwrite a newer version.',
  },
  retryNow: {
    title: 'Retry',
    done: 'retried now',
    warning: "This ends the backoff, the breaker's wait, and any pause that the receiver asked for.",
  },
  replay: {
    title: 'Replay',
    done: 'replayed',
    warning:
      'A replay is a new message with a new key, so the receiver applies it again. Of an entity, only what is still current is sent.',
  },
  cancel: {
    title: 'Cancel',
    done: 'cancelled',
    warning: 'A cancelled message is never sent again. This cannot be undone.',
  },
};

/** Runs a command on each message, and reports. It fails if it changes none. */
export async function runOnEach(client: Client, verb: Verb, messages: MessageSummary[]): Promise<string> {
  // An entity's messages go one by one. A cancel takes the newest first, or it would release one that is to go too.
  const lines = new Map<string, string[]>();
  for (const { id, destination, entity } of verb === 'cancel' ? messages.toReversed() : messages) {
    const key = JSON.stringify(entity === undefined ? id : [destination, entity]);
    lines.set(key, [...(lines.get(key) ?? []), id]);
  }
  const errors: unknown[] = [];
  let count = 0;
  await inLanes([...lines.values()], async (line) => {
    for (const id of line) {
      // Once the broker has failed or is out of reach, the rest would only wait to fail too.
      if (errors.some((error) => !isAboutMessage(error))) return;
      await client[verb](id).then(
        () => count++,
        (error) => errors.push(error),
      );
    }
  });

  if (count === 0) throw errors[0];
  const done = report(verb, { count, refused: messages.length - count });
  if (errors.length > 0) throw new Error(`${done} ${reasonOf(errors.at(-1))}`);
  return done;
}

const isAboutMessage = (error: unknown): boolean =>
  isRefusal(error) &&
  ['unknown_message', 'unknown_destination', 'invalid_state', 'stale_message'].includes(error.code);

export function report(verb: Verb, { count, refused }: Tally): string {
  const rest = refused > 0 ? ` ${plural(refused, 'other')} could not be.` : '';
  return `${plural(count, 'message')} ${WORDS[verb].done}.${rest}`;
}
