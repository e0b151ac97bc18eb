// Durations and counts as the command and the console write them.

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

export function span(ms: number): string {
  const [unit, size] = UNITS.find(([, each]) => ms >= each) ?? ['ms', 1];
  return `${Number((ms / size).toFixed(ms < 10 * size && size > 1 ? 1 : 0))}${unit}`;
}

/** Shows the seconds when under an hour is left, so that the countdown visibly moves. */
export function countdown(ms: number): string {
  const seconds = Math.max(1, Math.ceil(ms / 1000));
  if (seconds >= 3600) return span(ms);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

export function timeAgo(ms: number): string {
  return ms < 1000 ? 'just now' : `${span(Math.round(ms / 1000) * 1000)} ago`;
}

/** `in 9m 6s`, `just now`, `2h ago`. */
export const fromNow = (aheadMs: number): string =>
  aheadMs >= 1000 ? `in ${countdown(aheadMs)}` : timeAgo(-aheadMs);

/** `90s`, `1.5h`. `undefined` for anything else. */
export function parseSpan(text: string): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/.exec(text) ?? [];
  return amount === undefined
    ? undefined
    : Math.round(Number(amount) * (UNITS.find(([name]) => name === unit)?.[1] ?? 1));
}

export const number = (value: number): string => value.toLocaleString('en');

export const plural = (count: number, noun: string): string =>
  `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

const CONTROL = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Escapes control characters, so that users' text cannot move the cursor, start a line or reverse the text
 * direction.
 */
export function printable(text: string): string {
  return text.replace(CONTROL, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
