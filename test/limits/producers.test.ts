import { expect, test } from 'vitest';
import { limits } from '../../src/model/limits.js';
import { capped } from './capped.js';

const LIMIT_MB = limits.uncommittedBytes / 2 ** 20;

test.each([
  ['large bodies', 128],
  ['large bodies that are read in slices', 128],
  ['tiny bodies', 768],
  ['tiny bodies for many entities', 768],
  ['tiny bodies with long headers', 768],
])(
  'a producer of %s that never awaits is told it is overloaded, and loses nothing accepted, in a heap of %i MB',
  async (name, heapMb) => {
    const { result, peakMb } = await capped(heapMb, 'producers', name);
    const { tally, pending, afterwards } = result;
    expect(tally).toEqual({ accepted: pending, overloaded: expect.any(Number) });
    expect(afterwards).toBe('accepted');
    // What was accepted is copied on its way to the disk. What was refused must not be held at all.
    expect(peakMb).toBeLessThan(4 * LIMIT_MB);
  },
  120_000,
);
