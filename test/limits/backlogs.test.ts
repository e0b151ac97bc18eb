import { expect, test } from 'vitest';
import { tempFolder } from '../support/broker.js';
import { capped } from './capped.js';

test('one message replaces 100,000 patches in a heap of 96 MB', { timeout: 120_000 }, async () => {
  const { result } = await capped(96, 'backlogs', 'a long line is replaced');
  expect(result).toMatchObject({ superseded: 100_000, delivered: 1 });
});

test('a backlog is refused before it fills the heap, and opens again in it', {
  timeout: 120_000,
}, async () => {
  const path = tempFolder();
  const { result } = await capped(96, 'backlogs', 'long entities fill the heap', path);
  expect(result.code).toBe('backlog_full');
  expect(result.pending).toBeGreaterThan(20_000);
  expect((await capped(96, 'backlogs', 'it opens again', path)).result).toBe(result.pending);
});
