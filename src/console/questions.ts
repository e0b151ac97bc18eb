import type { Client, MessageFilter, MessageSummary } from '../client/index.js';
import { kindTitle } from '../model/explain.js';
import { explanationOf } from '../model/fault-reason.js';
import { number, plural } from '../model/words.js';
import { describeCode, describeReason } from './causes.js';
import { report, runOnEach, type Verb, WORDS } from './verbs.js';

/** A command that waits for the user's confirmation. What it names and what it acts on are fixed together. */
export interface Question {
  verb: Verb;
  /** Such as `Cancel 3 messages`. */
  command: string;
  subject: Record<string, string | undefined>;
  consequences: string[];
  /** Resolves with a report for the user. */
  run(): Promise<string>;
}

/** Up to this many messages are named by their ids, which takes a request for each. */
const MAX_NAMED = 500;
/** A question lists this many names, and only counts the rest. */
const MAX_LISTED = 5;
const RELEASE = 'Later messages that they hold up are released, and are sent without them.';

/** About these messages and no others. They are given oldest first. */
export async function aboutMessages(
  client: Client,
  verb: Verb,
  messages: MessageSummary[],
): Promise<Question> {
  const only = messages.length === 1 ? messages[0] : undefined;
  const listOf = (field: (message: MessageSummary) => string | undefined): string | undefined => {
    const values = [...new Set(messages.flatMap((message) => field(message) ?? []))];
    const rest = values.length > MAX_LISTED ? ` and ${number(values.length - MAX_LISTED)} more` : '';
    return values.slice(0, MAX_LISTED).join(', ') + rest;
  };
  const effects = verb !== 'cancel' ? [] : only ? await effectsOfCancel(client, only) : [RELEASE];
  return {
    verb,
    command: `${WORDS[verb].title} ${plural(messages.length, 'message')}`,
    subject: {
      Message: only?.id,
      Destination: listOf(({ destination }) => destination),
      Entity: listOf(({ entity }) => entity),
      Version: only?.version,
      Code: listOf(({ fault }) => fault?.code),
      Reason: only?.fault && explanationOf(only.fault, only.attempts.at(-1)),
    },
    consequences: [...effects, WORDS[verb].warning],
    run: () => runOnEach(client, verb, messages),
  };
}

/** About all that match now. `count` is how many do, if the caller knows. */
export async function aboutFilter(
  client: Client,
  verb: Verb,
  filter: MessageFilter,
  count?: number,
): Promise<Question> {
  const { items, cursor } = await client.list({ ...filter, limit: MAX_NAMED });
  const [newest] = items;
  if (!newest) throw new Error('No message matches any more, so nothing was done.');
  const subject = describeFilter(filter);
  // Only a filter lets the broker leave out a replay whose original goes again.
  if (cursor === undefined && verb !== 'replay')
    return { ...(await aboutMessages(client, verb, items.toReversed())), subject };

  const { state, ...stateless } = { ...filter, until: newest.acceptedAt + 1 };
  const target = verb === 'replay' || verb === 'redrive' ? stateless : { ...stateless, state };
  const size =
    cursor === undefined
      ? `up to ${plural(items.length, 'message')}`
      : `${count !== undefined && count > MAX_NAMED ? number(count) : `over ${MAX_NAMED}`} messages`;
  return {
    verb,
    command: `${WORDS[verb].title} ${size}`,
    subject: { ...subject, 'Accepted until': new Date(newest.acceptedAt).toLocaleString() },
    consequences: [
      'A message that was accepted by then is included if it matches when you confirm.',
      ...(verb === 'cancel' ? [RELEASE] : []),
      WORDS[verb].warning,
    ],
    run: async () => report(verb, await client[verb](target)),
  };
}

export function describeFilter(filter: MessageFilter): Question['subject'] {
  const { destination, entity, state, kind, code, reason, since } = filter;
  return {
    Destination: destination ?? 'any',
    Entity: entity?.toString(),
    State: kind ? undefined : [state ?? []].flat().join(', '),
    Cause: kind && kindTitle(kind),
    Code: code === undefined ? undefined : describeCode(code),
    Reason: reason === undefined ? undefined : describeReason(reason),
    'Accepted since': since === undefined ? undefined : new Date(since).toLocaleString(),
  };
}

async function effectsOfCancel(client: Client, message: MessageSummary): Promise<string[]> {
  const { id, destination, entity, state } = message;
  const isOut = state === 'sending' || state === 'awaiting';
  const doubt = isOut ? ['The receiver may have it already, and may still apply it.'] : [];
  const nothing = [...doubt, 'It holds up no other message.'];
  if (entity === undefined) return nothing;

  const [held, { items, cursor }] = await Promise.all([
    client.entity(destination, entity),
    client.list({ destination, entity, state: ['pending', 'retrying', 'faulted'], order: 'oldest' }),
  ]);
  if (held?.head !== id) return [...doubt, 'It is not first in line, so this releases nothing now.'];
  // Delayed messages, and those that came out of order, are not in the line.
  const behind = items.filter(
    (each) =>
      each.id !== id && each.fault?.kind !== 'out_of_order' && !(each.state === 'pending' && each.dueAt),
  );
  const waiting = behind.filter((each) => each.state !== 'faulted');
  if (waiting.length === 0) return nothing;

  const names = waiting
    .slice(0, MAX_LISTED)
    .map((each) => (each.version ? `version ${each.version}` : each.id));
  const amount = `${cursor === undefined ? '' : 'at least '}${plural(waiting.length, 'later message')}`;
  return [
    ...doubt,
    `This releases ${amount} of the entity, to be sent without it: ${names.join(', ')}${waiting.length > MAX_LISTED ? ', …' : '.'}`,
    ...(behind.length > waiting.length ? ['Those behind another of its dead letters go on waiting.'] : []),
  ];
}
