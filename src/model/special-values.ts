import { toBase64 } from '@exodus/bytes/base64.js';
import { limits } from './limits.js';

/** A value inside an object that JSON would spoil or refuse, as its kind and its text. */
export type Special = [kind: SpecialKind, text: string];

/** `opaque` is for what JSON makes `{}` of, such as a Map. */
type SpecialKind = 'Buffer' | 'Uint8Array' | 'ArrayBuffer' | 'bigint' | 'number' | 'InvalidDate' | 'opaque';

const TOO_DEEP = Symbol('too deep');

/**
 * Returns the value with each special value inside it replaced. Only the structures that hold special values are
 * copied.
 */
export function replaceSpecials(root: unknown, replace: (special: Special) => unknown): unknown {
  const visit = (value: unknown, depth: number): unknown => {
    if (typeof value === 'string') return value;
    const special = specialOf(value);
    if (special) return depth > 0 ? replace(special) : value;
    if (typeof value !== 'object' || value === null || 'toJSON' in value) return value;
    if (depth > limits.jsonDepth) throw TOO_DEEP;
    const given = value as Record<string | number, unknown>;
    const keys = Array.isArray(value) ? undefined : Object.keys(value);
    let copy: typeof given | undefined;
    for (let index = 0; index < (keys ?? (value as unknown[])).length; index++) {
      const key = keys?.[index] ?? index;
      const field = given[key];
      const replaced = visit(field, depth + 1);
      if (Object.is(replaced, field)) continue;
      copy ??= (keys ? { ...given } : [...(value as unknown[])]) as typeof given;
      copy[key] = replaced;
    }
    return copy ?? value;
  };
  try {
    return visit(root, 0);
  } catch (error) {
    // The value is probably circular, which `JSON.stringify` will report.
    if (error === TOO_DEEP) return root;
    throw error;
  }
}

function specialOf(value: unknown): Special | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : ['number', String(value)];
  // An app may have told JSON how to write bigints.
  if (typeof value === 'bigint') return 'toJSON' in BigInt.prototype ? undefined : ['bigint', String(value)];
  if (typeof value !== 'object' || value === null || value.constructor === Object) return undefined;
  if (value instanceof Uint8Array) return ['toJSON' in value ? 'Buffer' : 'Uint8Array', toBase64(value)];
  if (value instanceof ArrayBuffer) return ['ArrayBuffer', toBase64(new Uint8Array(value))];
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? ['InvalidDate', ''] : undefined;
  const isOpaque = value instanceof Map || value instanceof Set || value instanceof Promise;
  return isOpaque && !('toJSON' in value) ? ['opaque', ''] : undefined;
}

/** Encodes a value for the client to send: each special value becomes a string that begins with `marker`. */
export const markSpecials = (value: unknown, marker: string): unknown =>
  replaceSpecials(value, ([kind, text]) => `${marker}${kind}:${text}`);

/**
 * Replaces each marked string in JSON text with other JSON. The text is not parsed, which would take far more
 * memory.
 */
export function replaceMarked(json: string, marker: string, replace: (special: Special) => string): string {
  return json.replace(new RegExp(`"${marker}(\\w+):([\\w+/=-]*)"`, 'g'), (_, kind, text) =>
    replace([kind, text]),
  );
}

/** Rebuilds a special value, or a stand-in that `JSON.stringify` treats in the same way. */
export function revive([kind, text]: Special): unknown {
  if (kind === 'bigint') return 0n;
  if (kind === 'number' || kind === 'InvalidDate') return null;
  if (kind !== 'Buffer' && kind !== 'Uint8Array') return {};
  const bytes = Buffer.from(text, 'base64');
  return kind === 'Buffer' ? bytes : new Uint8Array(bytes);
}
