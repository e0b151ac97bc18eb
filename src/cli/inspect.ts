import { LastwordError, quote } from '../model/errors.js';
import type { MessageFilter, TransitionFilter } from '../model/filters.js';
import { limits } from '../model/limits.js';
import type { MessageSummary, ScheduleStatus } from '../model/message.js';
import { noteOn } from '../model/notes.js';
import { describeGap } from '../model/subscription.js';
import { excerpt } from '../model/text.js';
import { isWaiting } from '../model/wait.js';
import { describeMessage, describeTransition } from './describe.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { type Cell, KEY_WIDTH, NOTE_WIDTH, table } from './table.js';
import { age, jsonLine, print, printList, timestamp } from './terminal.js';

type TailFlags = RemoteFlags & TransitionFilter & { count?: number };
type ListFlags = RemoteFlags & MessageFilter & { limit: number; oldest?: boolean; topic?: string };

export async function tail({ url, token, json, count, ...filter }: TailFlags): Promise<void> {
  const client = clientOf({ url, token });
  // The stream retries for ever, so a plain request goes first to turn a wrong address into an error.
  await client.stats();
  let connected = true;
  let left = count ?? Number.POSITIVE_INFINITY;
  if (left === 0) return;

  if (process.stderr.isTTY) console.error('Waiting for transitions. Ctrl-C stops.');
  const stream = client.transitions({
    ...filter,
    onGap: (gap) => console.error(describeGap(gap)),
    onConnection(now) {
      if (now !== connected)
        console.error(now ? 'Connected again.' : 'The connection is lost. Trying again…');
      connected = now;
    },
  });
  for await (const transition of stream) {
    const isPipeOpen = await print(json ? jsonLine(transition) : describeTransition(transition));
    if (!isPipeOpen || --left === 0) return;
  }
}

export async function ls({ url, token, json, limit, oldest, ...filter }: ListFlags): Promise<void> {
  const client = clientOf({ url, token });
  const order = oldest ? 'oldest' : 'newest';
  const rows: Cell[][] = [];
  let left = limit || Number.POSITIVE_INFINITY;
  let cursor: string | undefined;
  do {
    const page = await client.list({ ...filter, order, limit: Math.min(left, limits.pageSize), cursor });
    if (!json) rows.push(...page.items.map(messageRow));
    else if (page.items.length > 0 && !(await print(page.items.map(jsonLine).join('\n')))) return;
    left -= page.items.length;
    cursor = page.cursor;
  } while (cursor !== undefined && left > 0);

  if (rows.length > 0)
    await print(table(['ID', 'DESTINATION', 'ENTITY', 'VERSION', 'STATE', 'ATTEMPTS', 'AGE', 'NOTE'], rows));
  else if (!json) console.error('No messages match.');
  if (cursor !== undefined) console.error('There are more: raise --limit.');
}

function messageRow(message: MessageSummary): Cell[] {
  const { id, destination, entity, version, state, attempts, acceptedAt } = message;
  return [
    id,
    destination,
    entity && excerpt(entity, KEY_WIDTH),
    version && excerpt(version, KEY_WIDTH),
    state,
    attempts.length,
    age(acceptedAt),
    excerpt(noteOn(message, Date.now()), NOTE_WIDTH),
  ];
}

export async function show(id: string, flags: RemoteFlags): Promise<void> {
  const client = clientOf(flags);
  const message = await client.stored(id);
  if (!message)
    throw new LastwordError(
      'unknown_message',
      `There is no message ${quote(id)}. If that is an entity, "lastword ls --entity" finds its messages.`,
    );
  const waits = isWaiting(message.state) ? await client.whyWaiting(id) : undefined;
  await print(flags.json ? jsonLine({ ...message, waits }) : describeMessage(message, waits ?? []));
}

export async function faults(flags: RemoteFlags & { destination?: string }): Promise<void> {
  const all = await clientOf(flags).faults({ destination: flags.destination });
  // A reason is printed whole, so that it can be given to --reason.
  const rows = all.map((each) => [each.count, each.destination, each.kind, each.code, each.reason]);
  const header = ['MESSAGES', 'DESTINATION', 'KIND', 'CODE', 'REASON'];
  await printList(all, flags.json, () => table(header, rows), 'There are no dead letters.');
}

export async function schedules(flags: RemoteFlags): Promise<void> {
  const all = await clientOf(flags).schedules();
  const header = ['SCHEDULE', 'DESTINATION', 'CRON', 'LAST RUN', 'STATE', 'NEXT RUN', 'SKIPPED', 'LAST SKIP'];
  await printList(all, flags.json, () => table(header, all.map(scheduleRow)), 'There are no schedules.');
}

function scheduleRow(schedule: ScheduleStatus): Cell[] {
  const { name, destination, cron, timeZone, lastRun, nextAt, skipped, skips } = schedule;
  const skip = skips.at(-1);
  return [
    name,
    destination,
    `${cron} (${timeZone})`,
    lastRun && timestamp(lastRun.at),
    lastRun?.state,
    nextAt && timestamp(nextAt),
    skipped,
    skip && `${skip.reason}, ${timestamp(skip.at)}`,
  ];
}
