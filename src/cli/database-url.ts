import { isDatabaseUrl } from '../model/database-url.js';
import { LastwordError } from '../model/errors.js';

const VARIABLE = /^env:(\w+)$/;

/** The URL that an argument gives, itself or as `env:NAME`. Returns `undefined` if it is neither. */
export function databaseUrlIn(argument: string): string | undefined {
  const name = VARIABLE.exec(argument)?.[1];
  if (name === undefined) return isDatabaseUrl(argument) ? argument : undefined;
  const url = process.env[name];
  if (isDatabaseUrl(url)) return url;
  throw url ? notADatabaseUrl(name) : new LastwordError('invalid_option', `The variable ${name} is not set.`);
}

/** It never quotes the value. */
export function notADatabaseUrl(name: string): LastwordError {
  return new LastwordError('invalid_option', `${name} must start with postgres:// or postgresql://.`);
}
