import type { Slot } from './content-model.js';
import { checkDepth, isObject } from './parse.js';
import type { Place } from './place.js';
import type { Target } from './targets.js';
import { isBytes, isList } from './values.js';

/** A key of an object, and the elements that it stands for. */
export interface Child {
  /** Absent if the schema has no place for the key. Such elements come last. */
  slot: Slot | undefined;
  target: Target;
  /** For a key whose elements may each declare another namespace. */
  targetOf?: (value: unknown, place: Place) => Target;
  place: Place;
  values: unknown[];
  isArray: boolean;
}

/**
 * Whether a value stands for several elements. An `xs:list` or a SOAP-encoded array is the content of a single
 * element.
 */
export function isSeveral(value: unknown, { type }: Target): value is unknown[] {
  if (!Array.isArray(value)) return false;
  if (type.kind === 'complex' && type.arrayOf) return false;
  const text = type.kind === 'simple' ? type : type.text;
  return !text || !isList(text) || !value.every(isAtom);
}

const isAtom = (value: unknown): boolean =>
  isObject(value) ? isBytes(value) : value !== null && !Array.isArray(value);

export const isLeftOut = (value: unknown, { nillable, optional }: Target): boolean =>
  value === null && !nillable && optional;

/** Flattens nested arrays, so that each value is one element. Returns the same child if nothing is nested. */
export function flattened(child: Child): Child {
  const { target, values } = child;
  if (!child.isArray || !values.some((value) => isSeveral(value, target))) return child;
  const flat: unknown[] = [];
  const add = (value: unknown, depth: number): void => {
    checkDepth(depth);
    if (!isSeveral(value, target)) flat.push(value);
    else for (const item of value) add(item, depth + 1);
  };
  for (const value of values) add(value, 1);
  return { ...child, values: flat };
}
