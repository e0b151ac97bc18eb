import { expect, test } from 'vitest';
import { capped } from './capped.js';

test.each([
  ['an endless body', 'limit_exceeded'],
  ['an endless batch', 'limit_exceeded'],
  ['a gzip bomb', 'limit_exceeded'],
  ['a gzip bomb as a batch', 'limit_exceeded'],
  ['a brotli bomb', 'invalid_request'],
  ['a batch of millions of messages', 'limit_exceeded'],
  ['a batch of millions of fields', 'invalid_option'],
  ['a batch with a huge field', 'limit_exceeded'],
  ['a body of millions of objects', 'accepted'],
])('the API answers %s with %s in a small heap', async (name, code) => {
  const { result, peakMb } = await capped(128, 'requests', name);
  expect(result).toBe(code);
  expect(peakMb).toBeLessThan(450);
});
