/**
 * A computation that may be long. It yields about once a millisecond, and so never if its input is small.
 * It may yield a promise to be resumed after it, but must be able to go on without, as `finishNow` cannot wait.
 */
export type Work<Result> = Generator<Pause, Result, void>;

type Pause = undefined | Promise<void>;

/** How many characters a parser reads between yields. */
export const STEP_LENGTH = 32 * 1024;

/** How long computations, all together, keep the host's event loop to themselves. */
const SLICE_MS = 10;

/** When the present turn's slice ends, if one has begun. */
let sliceEndsAt: number | undefined;
/** The computations that wait for a slice. They take turns, so that a short one is not held up by a long one. */
const waiting: (() => void)[] = [];

export function finishNow<Result>(work: Work<Result>): Result {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

/** Lets the event loop run between slices. Work that ends within the first gives its result at once. */
export function finishInSlices<Result>(work: Work<Result>): Result | Promise<Result> {
  const { done, value } = advance(work);
  return done ? value : finishLater(work, value);
}

/** Whether any computation waits for a slice. */
export const isSlicing = (): boolean => waiting.length > 0;

async function finishLater<Result>(work: Work<Result>, first: Pause): Promise<Result> {
  for (let pause = first; ; ) {
    await (pause ?? new Promise<void>((resume) => waiting.push(resume)));
    const { done, value } = advance(work);
    if (done) return value;
    pause = value;
  }
}

function advance<Result>(work: Work<Result>): IteratorResult<Pause, Result> {
  for (;;) {
    const step = work.next();
    if (step.done || step.value || performance.now() >= (sliceEndsAt ?? beginSlice())) return step;
  }
}

function beginSlice(): number {
  nextTurn(() => {
    sliceEndsAt = undefined;
    if (waiting.length === 0) return;
    beginSlice();
    waiting.shift()?.();
  });
  sliceEndsAt = performance.now() + SLICE_MS;
  return sliceEndsAt;
}

/** Taken now, so that an app's fake timers cannot hold work up. A browser, which only finishes work now, has none. */
const nextTurn = globalThis.setImmediate;
