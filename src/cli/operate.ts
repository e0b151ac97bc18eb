import type { Tally } from '../model/api.js';
import { isRefusal, LastwordError } from '../model/errors.js';
import type { MessageFilter } from '../model/filters.js';
import { number, plural } from '../model/words.js';
import { EXIT } from './exit.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { complain, jsonLine, print, printable } from './terminal.js';

type CommandFlags = RemoteFlags & MessageFilter & { all?: boolean; newKey?: boolean };

export async function command(verb: 'redrive' | 'cancel', ids: string[], flags: CommandFlags): Promise<void> {
  const { url, token, json, all, newKey, ...filter } = flags;
  if (ids.length > 0 === (all === true || Object.keys(filter).length > 0)) {
    throw new LastwordError(
      'invalid_option',
      `${verb} takes either ids, or a filter such as --destination, or --all.`,
    );
  }
  const client = clientOf({ url, token });
  const total: Tally = { count: 0, refused: 0 };
  for (const target of ids.length > 0 ? ids : [filter]) {
    const { count, refused } = await (verb === 'redrive'
      ? client.redrive(target, { newKey })
      : client.cancel(target)
    ).catch(refusedOne);
    total.count += count;
    total.refused += refused;
  }

  const done = `${plural(total.count, 'message')} ${verb === 'redrive' ? 'redriven' : 'cancelled'}`;
  const refusals = total.refused > 0 ? `, ${number(total.refused)} refused` : '';
  await print(json ? jsonLine(total) : `${done}${refusals}.`);
  if (verb === 'cancel' && ids.length === 0 && !filter.state && total.count === 0)
    console.error(
      'A filter takes only faulted messages. For those that wait, add --state pending,retrying,awaiting.',
    );
  if (total.refused > 0) process.exitCode = EXIT.failed;
}

/** One message that cannot be changed does not stop the others. */
function refusedOne(error: unknown): Tally {
  if (!isRefusal(error) || !['unknown_message', 'invalid_state', 'stale_message'].includes(error.code))
    throw error;
  complain(error.message);
  return { count: 0, refused: 1 };
}

export async function toggle(verb: 'pause' | 'resume', name: string, flags: RemoteFlags): Promise<void> {
  const destination = clientOf(flags).destination(name);
  await destination[verb]();
  const state = await destination.state;
  await print(flags.json ? jsonLine({ name, state }) : `${printable(name)} is ${state}.`);
}
