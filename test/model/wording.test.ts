import { expect, test, vi } from 'vitest';
import { handler, http, reject } from '../../src/index.js';
import { faultTitle } from '../../src/model/explain.js';
import { noteOn } from '../../src/model/notes.js';
import { open } from '../support/broker.js';
import { sendAndSettle } from '../support/steps.js';

// Faults are stored as 0.1.0 stored them.
vi.mock('../../src/engine/message/faults.js', async (original) => {
  const faults = await original();
  return { ...faults, describeFault: (...args) => ({ ...faults.describeFault(...args), unsent: undefined }) };
});

test('a dead letter that was stored without `unsent` is laid to the receiver only if it had a say', async () => {
  const broker = await open({
    crm: http({ url: () => undefined }),
    local: handler(() => reject('No.', { code: 'invalid_url' })),
  });
  expect(faultTitle((await sendAndSettle(broker, 'crm')).fault)).toBe('It could not be sent');
  expect(faultTitle((await sendAndSettle(broker, 'local')).fault)).toBe('The receiver rejected it');
});

test('a note gives the end of a backoff, and promises no attempt', () => {
  const message = { state: 'retrying', dueAt: 60_000, attempts: [{ code: 'HTTP 503' }] };
  expect(noteOn(message, 0)).toBe('HTTP 503, backoff ends in 1m 0s');
  expect(noteOn(message, 180_000)).toBe('HTTP 503, backoff ended 2m ago');
});
