import { isNumberAt, scanJsonInSteps, stringAt } from '../../../input/scan-json.js';
import { limits } from '../../../model/limits.js';
import { bodyOverLimit, invalidBody } from '../../../model/payload.js';
import type { Work } from '../../../model/work.js';

/** A number that JavaScript would not give back as it was written. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A JavaScript number beyond 2^53, whose last digits may not be the ones that were meant. */
export class UnsafeInteger extends ExactNumber {}

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);

/**
 * Matches numbers that `JSON.parse` may not preserve: minus zero, many digits, a trailing zero in a fraction, or an
 * exponent.
 */
const FRAGILE_NUMBER = /[:,[]\s*(-0(?!\.)|-?([\d.]{16}|\d+\.\d*0(?!\d)|[\d.]+[eE]))/;
/** The longest text that is given to `JSON.parse`, which cannot yield and needs some milliseconds for this much. */
const SHORT_LENGTH = 1024 * 1024;
/** An object's keys are sorted without yielding, so their number is limited. */
const MAX_KEYS = 10_000;

export function checkKeys(count: number): void {
  if (count > MAX_KEYS) throw bodyOverLimit(`has an object with more than ${MAX_KEYS} keys`);
}

/** Arrays nest without adding elements, so the looser limit of JSON is checked. The error names the one that XML has. */
export function checkDepth(depth: number): void {
  if (depth > limits.jsonDepth) throw invalidBody(`is nested more than ${limits.xmlDepth} levels deep`);
}

/** Parses as `JSON.parse` does, but can pause, and gives an `ExactNumber` where a double would change the digits. */
export function* parseJson(text: string, wereDoubles = false): Work<unknown> {
  if (text.length <= SHORT_LENGTH && !FRAGILE_NUMBER.test(text)) return JSON.parse(text);

  const top: unknown[] = [];
  const open: { parent: unknown[] | JsonObject; keys: number }[] = [];
  let parent: unknown[] | JsonObject = top;
  let [key, keys] = ['', 0];
  const add = (value: unknown): void => {
    if (Array.isArray(parent)) parent.push(value);
    else if (key !== '__proto__') parent[key] = value;
    else Object.defineProperty(parent, key, { value, enumerable: true, configurable: true });
  };
  yield* scanJsonInSteps(
    text,
    {
      open(isArray, _start, depth) {
        checkDepth(depth);
        const value = isArray ? [] : {};
        add(value);
        open.push({ parent, keys });
        parent = value;
        keys = 0;
      },
      close() {
        ({ parent, keys } = open.pop() as (typeof open)[number]);
      },
      name(start, end) {
        key = stringAt(text, start, end);
        checkKeys(++keys);
      },
      literal: (start, end) => add(literalAt(text, start, end, wereDoubles)),
    },
    invalidBody,
  );
  return top[0];
}

function literalAt(text: string, start: number, end: number, wereDoubles: boolean): unknown {
  if (text[start] === '"') return stringAt(text, start, end);
  const token = text.slice(start, end);
  if (!isNumberAt(text, start)) return token === 'null' ? null : token === 'true';
  const number = Number(token);
  if (String(number) !== token) return new ExactNumber(token);
  return wereDoubles && Math.abs(number) > Number.MAX_SAFE_INTEGER ? new UnsafeInteger(token) : number;
}
