import { arrivalsIn, bitOf, pageOf } from './record-page.js';

/** A stretch of arrival numbers, and how many are wanted from one end of it. Bounds are exclusive. */
export interface Span {
  after: number;
  before: number;
  newestFirst: boolean;
  limit: number;
}

/** The arrival numbers of an index entry that lie within the span. */
export function arrivalsWithin({ after, before }: Span, page: number, bits: number): number[] {
  return arrivalsIn(page, bits).filter((arrival) => arrival > after && arrival < before);
}

/** An ordered set of arrival numbers, as a bit mask for each record page that has any. */
export class ArrivalSet {
  /** In rising order. */
  readonly #pages: number[] = [];
  readonly #bits: number[] = [];

  get isEmpty(): boolean {
    return this.#pages.length === 0;
  }

  add(arrival: number): void {
    const page = pageOf(arrival);
    const at = this.#firstFrom(page);
    if (this.#pages[at] === page) {
      (this.#bits[at] as number) |= bitOf(arrival);
    } else {
      this.#pages.splice(at, 0, page);
      this.#bits.splice(at, 0, bitOf(arrival));
    }
  }

  delete(arrival: number): void {
    const page = pageOf(arrival);
    const at = this.#firstFrom(page);
    if (this.#pages[at] !== page) return;
    (this.#bits[at] as number) &= ~bitOf(arrival);
    if (this.#bits[at] !== 0) return;
    this.#pages.splice(at, 1);
    this.#bits.splice(at, 1);
  }

  /** The span's first `limit` members at least, in no particular order. */
  within(span: Span): number[] {
    const [first, end] = [this.#firstFrom(pageOf(span.after)), this.#firstFrom(pageOf(span.before) + 1)];
    const found: number[] = [];
    for (let step = 0; step < end - first && found.length < span.limit; step++) {
      const at = span.newestFirst ? end - 1 - step : first + step;
      found.push(...arrivalsWithin(span, this.#pages[at] as number, this.#bits[at] as number));
    }
    return found;
  }

  /** The position of the first page that is not below this one. */
  #firstFrom(page: number): number {
    let low = 0;
    let high = this.#pages.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#pages[middle] as number) < page) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
