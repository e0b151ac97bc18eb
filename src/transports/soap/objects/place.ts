import { type LastwordError, quote } from '../../../model/errors.js';
import { invalidBody } from '../../../model/payload.js';
import { nearest } from '../../../model/spelling.js';

/** The path to a value in the object, for error messages. The object itself has the place `undefined`. */
export interface Place {
  parent: Place | undefined;
  key: string;
  /** The value's index, if the key holds an array. */
  index?: number;
  /** The indexes in the enclosing arrays, such as `[0][2]`. */
  within?: string;
}

/** The place of an item in the array at `place`. */
export const itemOf = ({ parent, key, index, within = '' }: Place, item: number): Place =>
  index === undefined
    ? { parent, key, index: item }
    : { parent, key, index: item, within: `${within}[${index}]` };

const MAX_PATH_LENGTH = 500;
const MAX_LISTED = 12;

/** A refusal such as `The body has an array at "order.items[2].sku", which takes one value`. */
export function invalidValue(what: string, place: Place | undefined, why: string): LastwordError {
  const steps: string[] = [];
  for (let at = place; at; at = at.parent)
    steps.unshift(at.index === undefined ? at.key : `${at.key}${at.within ?? ''}[${at.index}]`);
  return invalidBody(`has ${what}${place ? ` at ${quote(steps.join('.'), MAX_PATH_LENGTH)}` : ''}${why}`);
}

/** The hint for a name that is not among `known`: the nearest known name, and the list of all. */
export function alternatives(name: string, known: string[], noun: string): string {
  const meant = known.find((each) => each === `@${name}` || `@${each}` === name) ?? nearest(name, known);
  const guess = meant === undefined ? '' : ` Did you mean ${quote(meant)}?`;
  return `.${guess} The ${noun} are: ${listed(known)}`;
}

export const listed = (names: string[]): string =>
  names.slice(0, MAX_LISTED).join(', ') + (names.length > MAX_LISTED ? ', and more' : '') || 'none';
