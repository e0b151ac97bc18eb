import { InvalidArgumentError } from 'commander';
import { messageStates } from '../../machines/message.js';
import type { Headers } from '../model/headers.js';
import { parseSpan } from '../model/words.js';

// Parsers for the values of command-line options.

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

export function port(text: string): number {
  if (wholeNumber(text) > 65_535) throw new InvalidArgumentError('Expected at most 65535.');
  return Number(text);
}

export function duration(text: string): number {
  const ms = parseSpan(text);
  if (ms === undefined)
    throw new InvalidArgumentError('Expected a number with a unit: 500ms, 30s, 5m, 2h or 7d.');
  return ms;
}

/** A time, or a duration that is counted back from now (-1) or ahead (1). */
export function timeFromNow(direction: -1 | 1): (text: string) => string | number {
  return (text) => {
    const ms = parseSpan(text);
    if (ms !== undefined) return Date.now() + direction * ms;
    if (/^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[+-]\d\d:\d\d)$/.test(text)) return text;
    throw new InvalidArgumentError(
      'Expected a duration such as 2h, or a time with an offset such as 2027-01-02T09:00:00Z.',
    );
  };
}

export function states(text: string, earlier: string[] = []): string[] {
  const given = text.split(',').map((state) => state.trim());
  if (!given.every((state) => messageStates.some((known) => known === state)))
    throw new InvalidArgumentError(`Allowed choices are ${messageStates.join(', ')}.`);
  return [...earlier, ...given];
}

export function header(text: string, earlier: Headers = {}): Headers {
  const colon = text.indexOf(':');
  if (colon < 1) throw new InvalidArgumentError('Expected "Name: value".');
  return { ...earlier, [text.slice(0, colon).trim()]: text.slice(colon + 1).trim() };
}
