import { resolve } from 'node:path';
import { number, plural, printable } from '../model/words.js';
import { copyStore } from '../store/copy/copy-store.js';
import type { CopyReport, Source, Target } from '../store/copy/snapshot.js';
import { folderSource } from '../store/level/move/read-folder.js';
import { folderTarget } from '../store/level/move/write-folder.js';
import { databaseUrlIn } from './database-url.js';
import { usageError } from './exit.js';
import { mayHoldPassword } from './passwords.js';
import { jsonLine, print } from './terminal.js';

interface CopyFlags {
  schema?: string;
  json?: boolean;
}

interface Place {
  /** Absent for a database. */
  folder?: string;
  source: Source;
  target: Target;
}

export async function copy(from: string, to: string, { schema, json }: CopyFlags): Promise<void> {
  const [origin, goal] = [await placeOf(from, '<from>', schema), await placeOf(to, '<to>', schema)];
  if (schema !== undefined && origin.folder && goal.folder)
    throw usageError('--schema needs a database, and both of these are folders.');
  const report = await copyStore(origin.source, goal.target);
  await print(json ? jsonLine(report) : describe(report, goal.folder ?? 'the database'));
}

async function placeOf(argument: string, name: string, schema: string | undefined): Promise<Place> {
  const url = databaseUrlIn(argument);
  if (url !== undefined) {
    const { postgresSource, postgresTarget } = await import('../store/postgres/copy.js');
    return { source: postgresSource({ url, schema }), target: postgresTarget({ url, schema }) };
  }
  // A mistyped URL would otherwise become a folder, with the password in its name.
  if (argument === '' || argument.includes('://') || mayHoldPassword(argument)) {
    throw usageError(
      `${name} must be a folder, a URL that starts with postgres:// or postgresql://, or env:NAME for a variable that holds one.`,
    );
  }
  const folder = resolve(argument);
  return { folder, source: folderSource(folder), target: folderTarget(folder) };
}

function describe(report: CopyReport, goal: string): string {
  const states = Object.entries(report.states).map(([state, count]) => `${number(count)} ${state}`);
  return [
    `Copied to ${printable(goal)}:`,
    `  ${plural(report.messages, 'message')}${states.length > 0 ? ` (${states.join(', ')})` : ''}`,
    `  the marks of ${number(report.entities)} ${report.entities === 1 ? 'entity' : 'entities'}`,
    `  ${plural(report.idempotencyKeys, 'idempotency key')}`,
    `  ${plural(report.schedules, 'schedule')}`,
    `  ${plural(report.transitions, 'transition')}, up to seq ${report.seq}`,
    'The source is unchanged. Start no broker on it again, or both would deliver.',
  ].join('\n');
}
