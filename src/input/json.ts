import { LastwordError } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { hasToJson, invalidBody } from '../model/payload.js';
import type { Work } from '../model/work.js';
import { NOT_A_VALUE, type Path } from './path.js';
import { isNumberAt, type JsonVisitor, scanJsonInSteps, stringAt } from './scan-json.js';

/** The depth limit for JSON that no selector reads. It only bounds the memory that validation takes. */
const MAX_UNSELECTED_DEPTH = 1_000_000;

// An array is transparent to a path, as repeated elements are in XML: each of its items can match.

/** The matches of a path in a JSON value, seen as `JSON.stringify` will write it. */
export function selectInValue(root: unknown, path: Path, depth = 0): unknown[] {
  const value = hasToJson(root) ? root.toJSON() : root;
  if (Array.isArray(value)) {
    checkDepth(depth, limits.jsonDepth);
    return value.flatMap((item) => selectInValue(item, path, depth + 1));
  }
  const [name, ...rest] = path;
  const isObject = typeof value === 'object' && value !== null;
  if (name === undefined) return value === undefined ? [] : [isObject ? NOT_A_VALUE : value];
  return isObject && Object.hasOwn(value, name)
    ? selectInValue(Reflect.get(value, name), rest, depth + 1)
    : [];
}

/** The matches of each path in JSON text, in one pass. Numbers keep their digits, which `JSON.parse` would round. */
export function* selectInJson(source: string, paths: Path[], wereDoubles = false): Work<unknown[][]> {
  const text = source.startsWith('\uFEFF') ? ` ${source.slice(1)}` : source;
  const matches = paths.map((): unknown[] => []);
  const names: string[] = [];

  const collect = (value: () => unknown): void => {
    paths.forEach((path, index) => {
      if (path.length === names.length && path.every((name, step) => name === names[step])) {
        matches[index]?.push(value());
      }
    });
  };

  const visitor: JsonVisitor = {
    open(isArray, _start, depth) {
      checkDepth(depth, limits.jsonDepth);
      if (isArray) return;
      collect(() => NOT_A_VALUE);
      names.push('');
    },
    close(isArray) {
      if (!isArray) names.pop();
    },
    name(start, end) {
      names[names.length - 1] = stringAt(text, start, end);
    },
    literal(start, end) {
      const keepsDigits = !wereDoubles && isNumberAt(text, start);
      collect(() => (keepsDigits ? text.slice(start, end) : JSON.parse(text.slice(start, end))));
    },
  };
  yield* scanJsonInSteps(text, visitor, invalidBody);
  return matches;
}

/** Refuses what `JSON.parse` would, and tells the line and the column. */
export function checkJson(text: string): Work<void> {
  return scanJsonInSteps(
    text,
    { open: (_isArray, _start, depth) => checkDepth(depth, MAX_UNSELECTED_DEPTH) },
    invalidBody,
  );
}

/** Refuses an array or object that is nested beyond `limit`. `depth` counts the structures around it. */
export function checkDepth(depth: number, limit: number, subject = 'body'): void {
  if (depth >= limit)
    throw new LastwordError('limit_exceeded', `The ${subject} is nested more than ${limit} levels deep.`);
}
