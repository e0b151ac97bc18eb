import { ANY_REST, covers } from '../model/fault-reason.js';

/** A word, a number, or one character of a script that has no spaces. */
const STEP = /\p{LC}+|\p{Nd}+|./gsu;

/** A map of bounded size, whose keys never overlap. A key that ends with `…` stands for all that begin like it. */
export class PatternMap<Value> extends Map<string, Value> {
  readonly #maxSize: number;
  readonly #merge: (values: Value[]) => Value;

  /** `merge` makes one value of several, and an empty one of none. */
  constructor(maxSize: number, merge: (values: Value[]) => Value) {
    super();
    this.#maxSize = maxSize;
    this.#merge = merge;
  }

  /** Changes the value of the key that covers this pattern, or removes that key if `change` gives nothing. */
  update(pattern: string, change: (value: Value) => Value | undefined): void {
    const known = this.has(pattern) ? pattern : [...this.keys()].find((key) => covers(key, pattern));
    if (known === undefined) this.#absorb(pattern);
    const key = known ?? pattern;
    const value = change(this.get(key) as Value);
    if (value === undefined) this.delete(key);
    else this.set(key, value);
    if (this.size > this.#maxSize) this.shrink();
  }

  /** Merges two keys or more. */
  shrink(): void {
    this.#absorb(widestFork([...this.keys()]) + ANY_REST);
  }

  /** Adds a key in place of those that it covers. */
  #absorb(pattern: string): void {
    const covered = [...this].filter(([key]) => covers(pattern, key));
    for (const [key] of covered) this.delete(key);
    this.set(pattern, this.#merge(covered.map(([, value]) => value)));
  }
}

/** The beginning that the most different words follow, which is most likely where a name is filled in. */
function widestFork(patterns: string[]): string {
  const sequels = new Map<string, Set<string>>();
  for (const pattern of patterns) {
    let start = '';
    // The empty step stands for the end, which sets a pattern apart from the longer ones that begin with it.
    for (const step of [...(pattern.match(STEP) ?? []), '']) {
      sequels.set(start, (sequels.get(start) ?? new Set<string>()).add(step));
      start += step;
    }
  }
  const forks = [...sequels].sort(([a, ofA], [b, ofB]) => ofB.size - ofA.size || b.length - a.length);
  return forks[0]?.[0] ?? '';
}
