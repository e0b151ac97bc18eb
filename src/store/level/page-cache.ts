import type { TextSource } from './key-value.js';
import { pageOf, RecordPage } from './record-page.js';

/** Of each generation. That is enough for the pages of an ordinary commit, which the next one mostly needs again. */
const MAX_PAGES = 64;
const MAX_TEXT_LENGTH = 192 * 1024;

/**
 * The record pages that loads and commits have used lately, in two generations. A page that is used moves into the young
 * one, and the old one is dropped as a whole. A commit's pages come in only once it has landed.
 */
export class PageCache {
  readonly #source: TextSource;
  #young = new Map<number, RecordPage>();
  #old = new Map<number, RecordPage>();
  /** Of the young pages but the one in use. That one reads its text only when it is asked, so it is counted afterwards. */
  #textLength = 0;
  #inUse: RecordPage | undefined;

  constructor(source: TextSource) {
    this.#source = source;
  }

  /** The page stays at least until another is asked for, however large it turns out to be. */
  readonly find = (arrival: number): RecordPage => {
    const number = pageOf(arrival);
    if (this.#inUse?.number === number) return this.#inUse;
    return this.put(this.#cached(number) ?? new RecordPage(number, this.#source));
  };

  /** A page for a commit to change, and to `put` once it has landed. */
  edit(number: number): RecordPage {
    return this.#cached(number)?.successor() ?? new RecordPage(number, this.#source);
  }

  put(page: RecordPage): RecordPage {
    this.trim();
    this.#textLength -= this.#young.get(page.number)?.length ?? 0;
    this.#young.set(page.number, page);
    this.#inUse = page;
    return page;
  }

  /** Drops the old generation if the young one is full, and that one too if it is far over its bound. */
  trim(): void {
    this.#textLength += this.#inUse?.length ?? 0;
    this.#inUse = undefined;
    if (this.#young.size < MAX_PAGES && this.#textLength < MAX_TEXT_LENGTH) return;
    this.#old = this.#textLength < 2 * MAX_TEXT_LENGTH ? this.#young : new Map();
    this.#young = new Map();
    this.#textLength = 0;
  }

  #cached(number: number): RecordPage | undefined {
    return this.#young.get(number) ?? this.#old.get(number);
  }
}
