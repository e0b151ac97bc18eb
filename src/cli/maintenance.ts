import { resolve } from 'node:path';
import { plural, printable } from '../model/words.js';
import { checkStore } from '../store/level/check/check.js';
import { EXIT } from './exit.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { jsonLine, print } from './terminal.js';

export async function check(
  path: string,
  { salvage, json }: { salvage?: string; json?: boolean },
): Promise<void> {
  const report = await checkStore(path, salvage);
  const { messages, problems } = report;
  if (problems.length > 0) process.exitCode = EXIT.failed;
  const lines = [
    problems.length === 0 ? 'The store is sound.' : 'The store is damaged:',
    ...problems.map((problem) => `  ${problem}`),
    `${plural(messages, 'message')} intact.`,
  ];
  if (salvage !== undefined) lines.push(`They are in ${resolve(salvage)}, which opens paused.`);
  else if (problems.length > 0)
    lines.push('Restore a backup, or copy what is intact with --salvage <new folder>.');
  await print(json ? jsonLine(report) : lines.map(printable).join('\n'));
}

export async function backup(given: string, flags: RemoteFlags): Promise<void> {
  const path = resolve(given);
  await clientOf(flags).backup(path);
  await print(
    flags.json ? jsonLine({ path }) : `The backup is in ${printable(path)}, on the broker's machine.`,
  );
}
