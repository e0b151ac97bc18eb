import type { Command } from 'commander';
import { isDatabaseUrl } from '../model/database-url.js';
import { usageError } from './exit.js';

// Keeps the password of a database URL out of what the command prints, wherever the URL was given by mistake.

const HIDDEN = '<database URL>';

/** It includes URLs with a misspelt or missing scheme, and libpq's `key=value` form. */
const ADDRESS = /postgres(ql)?:\/|:\/\/.*@|:[^/\\\s]\S*@|(^|[\s?&])password=/i;

/** A URL that has been cut short or taken for a path is no longer the text that was given. */
const URL_WITH_PASSWORD = /postgres(ql)?:[\\/]+([^\s:@/]*:(?!\d+(\/|\s|$))|\S*[?&]password=)\S*/gi;

export const mayHoldPassword = (text: string): boolean => ADDRESS.test(text);

export function hidePasswords(text: string): string {
  const given = process.argv.slice(2).map((argument) => argument.replace(/^--[\w-]+=/, ''));
  return given
    .filter(mayHoldPassword)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text)
    .replace(URL_WITH_PASSWORD, HIDDEN);
}

/** A URL that is taken for a file, a folder or an id would end up on a disk, or in a broker's log. */
export function refuseStrayUrl(command: Command): void {
  const { config, salvage } = command.opts();
  if (command.name() === 'copy' || ![...command.args, config, salvage].some(isDatabaseUrl)) return;
  throw usageError(
    `"lastword ${command.name()}" takes no database URL there. Only "lastword copy" and "lastword serve --database" do.`,
  );
}
