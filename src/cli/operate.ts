import type { Tally } from '../model/api.js';
import { isRefusal } from '../model/errors.js';
import type { MessageFilter } from '../model/filters.js';
import type { DestinationStats } from '../model/message.js';
import { isHeldByGroup } from '../model/notes.js';
import { number, plural, printable } from '../model/words.js';
import { describeReceipt } from './describe.js';
import { EXIT, usageError } from './exit.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { jsonLine, print, printError } from './terminal.js';

type CommandFlags = RemoteFlags & MessageFilter & { all?: boolean; newKey?: boolean };
type Target = string | MessageFilter;

const DONE = {
  redrive: 'redriven',
  replay: 'replayed',
  cancel: 'cancelled',
  'retry-now': 'retried now',
} as const;

/** Runs a command on the messages with these ids, or on those that the flags match. */
export async function command(verb: keyof typeof DONE, ids: string[], flags: CommandFlags): Promise<void> {
  const { url, token, json, all, newKey, ...filter } = flags;
  const hasIds = ids.length > 0;
  const hasFilter = all === true || Object.keys(filter).length > 0;
  if (hasIds === hasFilter) {
    throw usageError(`${verb} takes either ids, or a filter such as --destination, or --all.`);
  }
  const client = clientOf({ url, token });
  const run = {
    redrive: (target: Target) => client.redrive(target, { newKey }),
    replay: (target: Target) => client.replay(target),
    cancel: (target: Target) => client.cancel(target),
    'retry-now': (target: Target) => client.retryNow(target),
  }[verb];
  const total: Tally = { count: 0, refused: 0 };
  for (const target of hasIds ? ids : [filter]) {
    const { count, refused, leftOut } = await run(target).catch(countRefusal);
    total.count += count;
    total.refused += refused;
    if (leftOut) total.leftOut = leftOut;
  }

  const done = `${plural(total.count, 'message')} ${DONE[verb]}`;
  const refusals = total.refused > 0 ? `, ${number(total.refused)} refused` : '';
  await print(json ? jsonLine(total) : `${done}${refusals}.`);
  if (total.leftOut)
    console.error(
      `A filter takes only faulted messages, so it left out ${plural(total.leftOut, 'unsettled message')}. To cancel those, add --state pending,sending,retrying,awaiting.`,
    );
  // A replay's filter is expected to match versions that are no longer current.
  if (total.refused > 0 && (verb !== 'replay' || hasIds)) process.exitCode = EXIT.failed;
}

/** A destination is retried as a whole, since a `Retry-After` can hold it even while it has no waiting message. */
export async function retryNow(ids: string[], flags: CommandFlags): Promise<void> {
  const { url, token, json, all, destination, ...narrower } = flags;
  const isWhole =
    ids.length === 0 && Object.keys(narrower).length === 0 && (all || destination !== undefined);
  const client = clientOf({ url, token });
  // A destination's name is accepted in place of an id, as `pause` and `resume` take it.
  const isName = async (text: string) => text.includes('/') || Object.hasOwn(await client.stats(), text);
  if (ids.length === 1 && destination === undefined && (await isName(ids[0] as string)))
    return retryNow([], { ...flags, destination: ids[0] });
  if (!isWhole) return command('retry-now', ids, flags);

  const names = destination === undefined ? configuredIn(await client.stats()) : [destination];
  for (const name of names) {
    await client.destination(name).retryNow();
    const stats = await client.destination(name).stats();
    const { state, health } = stats;
    const paused = isHeldByGroup(stats) ? 'its group' : 'it';
    const note = health === 'paused' ? `retries as soon as ${paused} is resumed` : 'retries now';
    await print(json ? jsonLine({ name, state }) : `${printable(name)} ${note}.`);
  }
}

function configuredIn(stats: Record<string, DestinationStats>): string[] {
  return Object.keys(stats).filter((name) => stats[name]?.configured);
}

/** One message that cannot be changed does not stop the others. */
function countRefusal(error: unknown): Tally {
  if (!isRefusal(error) || !['unknown_message', 'invalid_state', 'stale_message'].includes(error.code))
    throw error;
  printError(error.message);
  return { count: 0, refused: 1 };
}

export async function runSchedule(name: string, flags: RemoteFlags): Promise<void> {
  const receipt = await clientOf(flags).runSchedule(name);
  await print(flags.json ? jsonLine(receipt) : describeReceipt(receipt));
}

export async function toggle(verb: 'pause' | 'resume', name: string, flags: RemoteFlags): Promise<void> {
  const destination = clientOf(flags).destination(name);
  await destination[verb]();
  const stats = await destination.stats();
  const { state } = stats;
  const note = isHeldByGroup(stats) ? ', but its group is paused' : '';
  await print(flags.json ? jsonLine({ name, state }) : `${printable(name)} is ${state}${note}.`);
}

export async function reload(name: string, flags: RemoteFlags): Promise<void> {
  await clientOf(flags).destination(name).reload();
  await print(flags.json ? jsonLine({ name }) : `${printable(name)} is resolved again when it is next used.`);
}
