import { isDatabaseUrl } from '../model/database-url.js';
import { usageError } from './exit.js';

const VARIABLE = /^env:(\w+)$/;

/** The URL that an argument gives, itself or as `env:NAME`. Returns `undefined` if it is neither. */
export function databaseUrlIn(argument: string): string | undefined {
  const name = VARIABLE.exec(argument)?.[1];
  if (name === undefined) return isDatabaseUrl(argument) ? argument : undefined;
  const url = process.env[name];
  if (isDatabaseUrl(url)) return url;
  throw url ? notADatabaseUrl(name) : usageError(`The variable ${name} is not set.`);
}

/** It never quotes the value. */
export function notADatabaseUrl(name: string): Error {
  return usageError(`${name} must start with postgres:// or postgresql://.`);
}
