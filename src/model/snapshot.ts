import { limits } from './limits.js';
import { bytesOf, hasToJson, RawBody } from './payload.js';

const TOO_DEEP = Symbol('too deep');

/**
 * A copy of what a caller has passed, for when it is read later than the call. It gives the same JSON and the same XML,
 * whatever becomes of the original. `bytes` is roughly the memory that it takes.
 */
export function snapshot(root: unknown): { value: unknown; bytes: number } {
  let bytes = 0;
  const copy = (value: unknown, depth: number): unknown => {
    bytes += typeof value === 'string' ? value.length : 16;
    if (typeof value !== 'object' || value === null) return value;
    if (depth > limits.jsonDepth) throw TOO_DEEP;
    if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1));
    if (value instanceof Date) return new Date(value);
    const view = value instanceof RawBody ? value.bytes : bytesOf(value);
    if (view) {
      bytes += view.length;
      if (value instanceof RawBody || view.length > limits.bodyBytes) return value;
      return Buffer.isBuffer(value) ? Buffer.from(value) : structuredClone(value);
    }
    // Its state may be private, so only its JSON can be copied.
    if (hasToJson(value)) return copy(value.toJSON(), depth + 1);
    // A Map or a stream is refused when it is read.
    if (Object.prototype.toString.call(value) !== '[object Object]') return value;
    const fields = Object.entries(value).map(([key, field]) => [key, copy(field, depth + 1)]);
    return Object.setPrototypeOf(Object.fromEntries(fields), Object.getPrototypeOf(value));
  };
  try {
    return { value: copy(root, 0), bytes };
  } catch (error) {
    // It is probably circular, which is reported when it is read.
    if (error === TOO_DEEP) return { value: root, bytes };
    throw error;
  }
}
