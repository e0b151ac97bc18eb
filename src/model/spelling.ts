import leven from 'leven';
import { quote } from './errors.js';

/** Longer than any option's name. It bounds the work that a request can cause. */
const MAX_NAME_LENGTH = 40;
const SHARED_PREFIX = 4;
const MAX_GUESSES = 3;

/** Words the refusal of names that are not among `known`, with a guess at what the first one meant. */
export function unknownOptions(names: readonly string[], known: readonly string[]): string {
  const meant = nearest(names[0] ?? '', known);
  const guess = meant === undefined ? '' : ` Did you mean ${quote(meant)}?`;
  return `unknown option ${names.map((name) => quote(name)).join(', ')}.${guess} The options are: ${known.join(', ')}`;
}

/** A sentence with the few known names that are most like a wrong one. Only a short list is ever given whole. */
export function suggest(name: string, known: readonly string[]): string {
  const guesses = similar(String(name), known)
    .slice(0, MAX_GUESSES)
    .map((each) => quote(each));
  const last = guesses.pop();
  if (last) return `Did you mean ${guesses.length > 0 ? `${guesses.join(', ')} or ` : ''}${last}?`;
  if (known.length > MAX_GUESSES) return `None of the ${known.length} names is like it.`;
  return `There are: ${known.map((each) => quote(each)).join(', ') || 'none'}.`;
}

export function nearest(name: string, known: readonly string[]): string | undefined {
  return similar(name, known)[0];
}

/** The nearest first. */
function similar(name: string, known: readonly string[]): string[] {
  if (name.length > MAX_NAME_LENGTH) return [];
  const given = name.toLowerCase();
  const allowed = given.length > 4 ? 2 : 1;
  const sharesPrefix = (each: string) =>
    given.length >= SHARED_PREFIX && each.toLowerCase().startsWith(given.slice(0, SHARED_PREFIX));
  return known
    .map((each) => ({ each, edits: leven(given, each.toLowerCase()) }))
    .filter(({ each, edits }) => edits <= allowed || sharesPrefix(each))
    .sort((a, b) => a.edits - b.edits)
    .map(({ each }) => each);
}
