import type { Work } from '../model/work.js';
import { localOf, soapVersionOf } from '../xml/namespaces.js';
import { type Prefixes, scanXmlInSteps, type Tag, type Visitor } from '../xml/scan.js';
import { NOT_A_VALUE, type Path } from './path.js';

/** Collects the matches of one path. Each selector has two matchers: one starts below the root, and one at the root. */
class PathMatcher {
  readonly matches: unknown[] = [];
  readonly #names: string[];
  readonly #attribute: string | undefined;
  #text: string | typeof NOT_A_VALUE | undefined;

  /** `'*'` stands for the root element. */
  constructor(path: Path) {
    const local = (name: string) => name.slice(Math.max(name.indexOf(':'), name.indexOf('@')) + 1);
    const last = path.at(-1) as string;
    this.#attribute = last.startsWith('@') ? local(last) : undefined;
    this.#names = (this.#attribute === undefined ? path : path.slice(0, -1)).map(local);
  }

  open(names: string[], tag: Tag): void {
    if (this.#text !== undefined) this.#text = NOT_A_VALUE;
    if (!this.#isAt(names)) return;
    if (this.#attribute === undefined) this.#text = '';
    else
      for (const [name, value] of tag.attributes)
        if (localOf(name) === this.#attribute) this.matches.push(value.trim());
  }

  text(text: string): void {
    if (typeof this.#text === 'string') this.#text += text;
  }

  close(names: string[]): void {
    if (this.#text === undefined || !this.#isAt(names)) return;
    this.matches.push(typeof this.#text === 'string' ? this.#text.trim() : this.#text);
    this.#text = undefined;
  }

  #isAt(names: string[]): boolean {
    return (
      names.length === this.#names.length && this.#names.every((name, i) => name === names[i] || name === '*')
    );
  }
}

/** The matches of each path in an XML document, in the one pass that also proves it well-formed. */
export function* selectInXml(text: string, paths: Path[], prefixes: Prefixes): Work<unknown[][]> {
  const pairs = paths.map((path) => [new PathMatcher(['*', ...path]), new PathMatcher(path)] as const);
  const matchers = pairs.flat();
  /** From the payload's root to the open element. */
  const names: string[] = [];
  let isEnvelope = false;
  let inBody = false;

  const visitor: Visitor = {
    open(tag, depth) {
      if (depth === 1) isEnvelope = soapVersionOf(tag) !== undefined;
      if (depth === 2) inBody = tag.local === 'Body';
      if (isEnvelope && (depth <= 2 || !inBody)) return;
      names.push(tag.local);
      for (const matcher of matchers) matcher.open(names, tag);
    },
    close() {
      for (const matcher of matchers) matcher.close(names);
      names.pop();
    },
    text(content) {
      for (const matcher of matchers) matcher.text(content);
    },
  };
  yield* scanXmlInSteps(text, prefixes, paths.length > 0 ? visitor : {});
  return pairs.map(([below, fromRoot]) => (below.matches.length > 0 ? below : fromRoot).matches);
}
