/**
 * A computation that may be long. It yields about once a millisecond, so a small input needs no yield. It may yield
 * a promise to wait for, but must also work if it is resumed early, since `finishNow` cannot wait.
 */
export interface Work<Result> {
  next(): IteratorResult<Pause, Result>;
  [Symbol.iterator](): Work<Result>;
}

type Pause = undefined | Promise<void>;

/** How many characters a parser reads between yields. */
export const STEP_LENGTH = 32 * 1024;

/** How long all computations together may block the host's event loop. */
const SLICE_MS = 10;

/** When the current time slice ends, if a slice has begun in this turn of the event loop. */
let sliceEndsAt: number | undefined;
/** The computations that wait for a slice. They run round-robin, so that long ones do not hold up short ones. */
const waiting: (() => void)[] = [];

export function finishNow<Result>(work: Work<Result>): Result {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

/** Work whose result is known already. A generator would cost several times as much. */
export class Finished<Result> implements IteratorReturnResult<Result> {
  readonly done = true;
  readonly value: Result;

  constructor(value: Result) {
    this.value = value;
  }

  next(): this {
    return this;
  }

  [Symbol.iterator](): this {
    return this;
  }
}

/** Lets the event loop run between slices. Work that ends within its first slice returns synchronously. */
export function finishInSlices<Result>(work: Work<Result>): Result | Promise<Result> {
  const { done, value } = advance(work);
  return done ? value : finishLater(work, value);
}

/**
 * Waits for a value that may be a promise. A rejection is handled at once, since the work may be dropped before it gets
 * here. If it is resumed early, it gives what `early` does.
 */
export function awaited<Value>(value: Value | Promise<Value>, early?: () => Value): Work<Value> {
  let outcome: PromiseSettledResult<Value> | undefined;
  const settled =
    value instanceof Promise &&
    Promise.allSettled([value]).then((outcomes) => {
      [outcome] = outcomes;
    });
  function* wait(): Work<Value> {
    if (!settled) return value as Value;
    yield settled;
    if (outcome?.status === 'rejected') throw outcome.reason;
    if (outcome) return outcome.value;
    if (early) return early();
    throw new Error('Work that has to wait was resumed early');
  }
  return wait();
}

/** Goes on with `next` once the promise has resolved. */
export function once<Value, Result>(
  promise: Promise<Value>,
  next: (value: Value) => Work<Result>,
  early?: () => Value,
): Work<Result> {
  const value = awaited(promise, early);
  function* proceed(): Work<Result> {
    return yield* next(yield* value);
  }
  return proceed();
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

/** Captured at load, so that an app's fake timers cannot stall work. Browsers lack it, but only use `finishNow`. */
const nextTurn = globalThis.setImmediate;
