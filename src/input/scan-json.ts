import type { LastwordError } from '../model/errors.js';
import { findLineAndColumn, Malformed } from '../model/text.js';
import { STEP_LENGTH, type Work } from '../model/work.js';

/** Each method gets its token's offsets in the text, and the number of structures that are open around the token. */
export interface JsonVisitor {
  open?(isArray: boolean, start: number, depth: number): void;
  close?(isArray: boolean, end: number, depth: number): void;
  name?(start: number, end: number, depth: number): void;
  /** A string, a number, a boolean or null. */
  literal?(start: number, end: number, depth: number): void;
}

const SPACE = /[ \t\r\n]*/y;
const UNESCAPED = /[ !#-[\]-\uffff]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
const UNQUOTED = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

/**
 * One strict pass over JSON text, which builds no values. `JSON.parse` would round numbers. jsonc-parser recurses,
 * and builds whitespace a character at a time, which takes half a gigabyte for the longest body.
 */
export function* scanJsonInSteps(
  text: string,
  visitor: JsonVisitor,
  refusal: (problem: string) => LastwordError,
): Work<void> {
  try {
    yield* scan(text, visitor);
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    throw refusal(`is not valid JSON: ${error.problem} at ${yield* findLineAndColumn(text, error.offset)}`);
  }
}

function* scan(text: string, visitor: JsonVisitor): Work<void> {
  /** For each open structure, whether it is an array. */
  const open: boolean[] = [];
  let at = 0;
  let stepEnd = STEP_LENGTH;

  const fail = (problem: string): never => {
    throw new Malformed(problem, at);
  };
  const skip = (pattern: RegExp): boolean => {
    pattern.lastIndex = at;
    const isThere = pattern.test(text);
    if (isThere) at = pattern.lastIndex;
    return isThere;
  };
  const peek = (): string | undefined => {
    if (text.charCodeAt(at) <= 0x20) skip(SPACE);
    return text[at];
  };
  const take = (char: string): boolean => {
    const isThere = peek() === char;
    if (isThere) at++;
    return isThere;
  };
  const isStepOver = (): boolean => {
    if (at < stepEnd) return false;
    stepEnd = at + STEP_LENGTH;
    return true;
  };
  /** Returns false if the step ends before the string does. */
  const finishString = (): boolean => {
    for (skip(UNESCAPED); text[at] === '\\' && skip(ESCAPE); skip(UNESCAPED)) if (isStepOver()) return false;
    if (text[at] !== '"') fail(text[at] === '\\' ? 'invalid escape' : 'closing quote expected');
    at++;
    return true;
  };

  for (;;) {
    if (isStepOver()) yield;
    if (open.at(-1) === false) {
      if (!take('"')) fail('property name expected');
      const nameStart = at - 1;
      while (!finishString()) yield;
      visitor.name?.(nameStart, at, open.length);
      if (!take(':')) fail('colon expected');
    }
    const first = peek();
    const start = at;
    if (first === '[' || first === '{') {
      at++;
      visitor.open?.(first === '[', start, open.length);
      open.push(first === '[');
      if (peek() !== (first === '[' ? ']' : '}')) continue;
    } else {
      if (take('"')) while (!finishString()) yield;
      else if (!skip(UNQUOTED)) fail('value expected');
      visitor.literal?.(start, at, open.length);
    }
    while (open.length > 0 && !take(',')) {
      const isArray = open.pop() as boolean;
      if (!take(isArray ? ']' : '}')) fail(`comma or closing ${isArray ? 'bracket' : 'brace'} expected`);
      visitor.close?.(isArray, at, open.length);
    }
    if (open.length === 0) break;
  }
  if (peek() !== undefined) fail('end of file expected');
}

/** The value of the string token that lies from `start` to `end`. */
export function stringAt(text: string, start: number, end: number): string {
  const inside = text.slice(start + 1, end - 1);
  return inside.includes('\\') ? JSON.parse(text.slice(start, end)) : inside;
}

export const isNumberAt = (text: string, start: number): boolean => !'"tfn'.includes(text.charAt(start));
