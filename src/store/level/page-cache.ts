import type { TextSource } from './key-value.js';
import { pageOf, RecordPage } from './record-page.js';

/** Enough for the pages of two ordinary commits, which the next one mostly needs again. */
const MAX_PAGES = 96;
const MAX_TEXT_LENGTH = 384 * 1024;

/** The record pages that loads and commits have used lately. A commit's pages come in only once it has landed. */
export class PageCache {
  readonly #source: TextSource;
  /** The one that was used last is last. */
  #pages = new Map<number, RecordPage>();
  #newest: RecordPage | undefined;

  constructor(source: TextSource) {
    this.#source = source;
  }

  /** The page stays at least until another is asked for, however large it turns out to be. */
  readonly find = (arrival: number): RecordPage => {
    const number = pageOf(arrival);
    if (this.#newest?.number === number) return this.#newest;
    const page = this.#pages.get(number);
    if (!page) this.trim();
    return this.put(page ?? new RecordPage(number, this.#source));
  };

  /** A page for a commit to change, and to `put` once it has landed. */
  edit(number: number): RecordPage {
    return this.#pages.get(number)?.successor() ?? new RecordPage(number, this.#source);
  }

  put(page: RecordPage): RecordPage {
    this.#pages.delete(page.number);
    this.#pages.set(page.number, page);
    this.#newest = page;
    return page;
  }

  /** Drops the pages that were used longest ago, until the rest is within the bounds. */
  trim(): void {
    this.#newest = undefined;
    let length = 0;
    for (const page of this.#pages.values()) length += page.length;
    for (const page of this.#pages.values()) {
      if (this.#pages.size <= MAX_PAGES && length <= MAX_TEXT_LENGTH) break;
      this.#pages.delete(page.number);
      length -= page.length;
    }
    // V8 links a map's outgrown tables to each other, so in a long-lived one dropped pages reach the old generation.
    this.#pages = new Map(this.#pages);
  }
}
