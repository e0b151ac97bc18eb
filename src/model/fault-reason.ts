import type { Attempt, Fault } from './message.js';

// Dead letters are grouped and filtered by the pattern of their reason, which leaves out what differs between messages.

/** Ends a pattern that stands for all those that begin like it. */
export const ANY_REST = '…';

const MAX_LENGTH = 240;
const WORD = /[\w\p{Nd}-]+/gu;
const DIGIT = /\p{Nd}/u;
/** What is left of a date, an address or an amount once its numbers are masked. */
const MASKS = /#(?:[.,:/+]#)+/g;

/** The reason for an HTTP status only repeats it, while the reply may explain it. */
export const repeatsStatus = (code: string | undefined, reason: string): boolean =>
  code?.startsWith('HTTP ') === true && reason.includes(code);

/** Why a message faulted. */
export function explanationOf({ code, reason }: Fault, last: Attempt | undefined): string {
  return (repeatsStatus(code, reason) && last?.excerpt) || reason;
}

/** `Order SO-4711 is locked` becomes `Order # is locked`. */
export function patternOf(reason: string): string {
  const pattern = reason
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replaceAll(ANY_REST, '...')
    .replace(WORD, (word) => (DIGIT.test(word) ? '#' : word))
    .replace(MASKS, '#')
    .trim();
  return (pattern.length < MAX_LENGTH ? pattern : pattern.slice(0, MAX_LENGTH) + ANY_REST).toWellFormed();
}

/** What all the patterns that this one stands for begin with, if it stands for several. */
export const prefixOf = (pattern: string): string | undefined =>
  pattern.endsWith(ANY_REST) ? pattern.slice(0, -1) : undefined;

export function covers(wanted: string, pattern: string): boolean {
  const prefix = prefixOf(wanted);
  return prefix === undefined ? pattern === wanted : pattern.startsWith(prefix);
}

/** Text with a digit could match no pattern. */
export const hasDigit = (text: string): boolean => DIGIT.test(text);
