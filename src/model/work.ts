import { setImmediate } from 'node:timers/promises';

/** A computation that may be long. It yields about once a millisecond, and so never if its input is small. */
export type Work<Result> = Generator<void, Result, void>;

/** How long a computation keeps the host's event loop to itself. */
const SLICE_MS = 10;

export function finishNow<Result>(work: Work<Result>): Result {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

/** Lets the event loop run between slices. Work that ends within the first gives its result at once. */
export function finishInSlices<Result>(work: Work<Result>): Result | Promise<Result> {
  let endsAt: number | undefined;
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
    endsAt ??= performance.now() + SLICE_MS;
    if (performance.now() >= endsAt) return setImmediate().then(() => finishInSlices(work));
  }
}
