#!/usr/bin/env node
import { CommanderError } from 'commander';
import { codeOf, reasonOf } from '../model/errors.js';
import { EXIT } from './exit.js';
import { program } from './program.js';
import { printError } from './terminal.js';

// `| head` closes the pipe, which is no error, and must stop neither a server nor half of a bulk send.
process.stdout.on('error', (error) => {
  if (codeOf(error) === 'EPIPE') return;
  printError(`Cannot write the output: ${reasonOf(error)}`);
  process.exit(EXIT.failed);
});
process.stderr.on('error', () => {});

try {
  await program().parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) printError(explain(error));
  process.exitCode = exitCodeOf(error);
}
// A config file may have opened pools or timers of its own, which would keep the process alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));

function explain(error: unknown): string {
  // The library names the method that refused, which the user of the command never called.
  const reason = reasonOf(error).replace(/(^|: )(connect|send|sendMany|transitions|list|stuck)\(\): /, '$1');
  return codeOf(error) === 'unreachable'
    ? `${reason} Is "lastword serve" running at that --url (LASTWORD_URL)?`
    : reason;
}

function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  const code = codeOf(error);
  if (code === 'unreachable') return EXIT.unreachable;
  if (code === 'not_delivered') return EXIT.notDelivered;
  return code === 'invalid_option' ? EXIT.usage : EXIT.failed;
}
