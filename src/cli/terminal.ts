import { styleText } from 'node:util';
import { printable, span } from '../model/words.js';
import { hidePasswords } from './passwords.js';

/** Escapes text of several lines, and indents it so that it cannot be mistaken for the command's own output. */
export function block(text: string): string {
  return text
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => `  ${printable(line.replaceAll('\t', '  '))}`)
    .join('\n');
}

/** Resolves once the text is written, so that a slow pipe cannot fill memory. Gives false if the pipe is closed. */
export function print(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(`${text}\n`, (error) => resolve(!error)));
}

/** Prints each item as a line of JSON, or all of them as `describe` has them. An empty list is told on standard error. */
export async function printList<Item>(
  items: Item[],
  json: boolean | undefined,
  describe: (items: Item[]) => string,
  ifEmpty: string,
): Promise<void> {
  if (items.length > 0) await print(json ? items.map(jsonLine).join('\n') : describe(items));
  else if (!json) console.error(ifEmpty);
}

export function printError(text: string): void {
  console.error(`lastword: ${printable(hidePasswords(text))}`);
}

type Style = Parameters<typeof styleText>[0];

const STYLES = new Map<string, Style>([
  ['delivered', 'green'],
  ['success', 'green'],
  ['ok', 'green'],
  ['faulted', 'red'],
  ['rejected', 'red'],
  ['failing', 'red'],
  ['retrying', 'yellow'],
  ['transient', 'yellow'],
  ['unknown', 'yellow'],
  ['held', 'yellow'],
  ['paused', 'yellow'],
  ['sending', 'cyan'],
  ['awaiting', 'cyan'],
  ['superseded', 'dim'],
  ['cancelled', 'dim'],
]);

function styled(style: Style | undefined, text: string): string {
  return style && process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** Colours the name of a state, a health or an outcome, padded or not. */
export const coloured = (text: string): string => styled(STYLES.get(text.trim()), text);

export const dim = (text: string): string => styled('dim', text);

/** One line of JSON. Control characters that `JSON.stringify` leaves raw are escaped too, which changes no value. */
export const jsonLine = (value: unknown): string => printable(JSON.stringify(value));

export const timestamp = (time: number): string => new Date(time).toISOString();

export const age = (since: number): string => span(Math.max(0, Date.now() - since));

export const stateChange = (from: string | null, to: string): string =>
  `${(from ?? '').padStart(8)} → ${coloured(to.padEnd(10))}`;
