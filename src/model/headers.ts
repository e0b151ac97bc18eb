import { LastwordError, quote } from './errors.js';

export type Headers = Record<string, string>;

const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;
const CREDENTIAL =
  /^(cookie|(.*-)?(authorization|auth|api-?key|subscription-key|secret|password|(auth|access|api|session|security|private|csrf|xsrf|bearer)-?token)|(x-)?token)$/;
const RESERVED =
  /^(connection|content-length|expect|host|keep-alive|te|transfer-encoding|upgrade|lastword-.*)$/;

export function isCredential(name: string): boolean {
  return CREDENTIAL.test(name);
}

/** Wider than what a message may not carry, since a receiver can name its headers as it likes. */
const MAY_BE_SECRET = /cookie|token|secret|passw|credential|session|signature|jwt|api[-_]?key|authorization/;

/** Headers for a person to read, without the values that may be secrets. */
export function shownHeaders(headers: Readonly<Headers>): [name: string, value: string][] {
  return Object.entries(headers).map(([name, value]) => [
    name,
    isCredential(name) || MAY_BE_SECRET.test(name) ? '(hidden)' : value,
  ]);
}

/** Checks that headers can go on the wire as they are, and puts their names in lower case. */
export function normaliseHeaders(headers: Readonly<Headers>): Headers {
  const entries = Object.entries(headers).map(([given, value]) => {
    const name = given.toLowerCase();
    if (!NAME.test(name)) throw invalidHeader(given, 'is not a valid header name');
    if (RESERVED.test(name)) throw invalidHeader(given, 'is set by the broker. Leave it out');
    if (typeof value !== 'string') throw invalidHeader(given, `is ${typeof value}, not a string`);
    if (!VALUE.test(value)) {
      throw invalidHeader(given, 'holds a line break, or a character outside Latin-1. Percent-encode it');
    }
    return [name, value];
  });
  return Object.fromEntries(entries);
}

/** Never shows the value, which may be a secret. */
export function invalidHeader(name: string, problem: string): LastwordError {
  return new LastwordError('invalid_header', `The header ${quote(name)} ${problem}.`);
}

/** The IETF draft puts an idempotency key in quotes, and most senders do not. */
export function unquotedKey(value: string | undefined): string | undefined {
  return value?.replace(/^"(.*)"$/, '$1');
}
