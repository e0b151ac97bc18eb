import { afterEach, beforeEach, vi } from 'vitest';

/** Makes each look at the time find a slice used up, so that work is sliced alike on a machine of any speed. */
export function slowClock() {
  beforeEach(() => {
    let now = performance.now();
    vi.spyOn(performance, 'now').mockImplementation(() => (now += 11));
  });
  afterEach(() => void vi.restoreAllMocks());
}

/** Finishes work, and tells how often it yielded. */
export function stepsOf(work) {
  let steps = 0;
  while (!work.next().done) steps++;
  return steps;
}
