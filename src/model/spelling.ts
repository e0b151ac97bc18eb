import leven from 'leven';
import { quote } from './errors.js';

/** Longer than any option's name. It bounds the work that a request can cause. */
const MAX_NAME_LENGTH = 40;
const SHARED_PREFIX = 4;

/** Words the refusal of names that are not among `known`, with a guess at what the first one meant. */
export function unknownOptions(names: readonly string[], known: readonly string[]): string {
  const meant = nearest(names[0] ?? '', known);
  const guess = meant === undefined ? '' : ` Did you mean ${quote(meant)}?`;
  return `unknown option ${names.map((name) => quote(name)).join(', ')}.${guess} The options are: ${known.join(', ')}`;
}

export function nearest(name: string, known: readonly string[]): string | undefined {
  if (name.length > MAX_NAME_LENGTH) return undefined;
  const given = name.toLowerCase();
  const allowed = given.length > 4 ? 2 : 1;
  const sharesPrefix = (each: string) =>
    given.length >= SHARED_PREFIX && each.toLowerCase().startsWith(given.slice(0, SHARED_PREFIX));
  return known
    .map((each) => ({ each, edits: leven(given, each.toLowerCase()) }))
    .filter(({ each, edits }) => edits <= allowed || sharesPrefix(each))
    .sort((a, b) => a.edits - b.edits)[0]?.each;
}
