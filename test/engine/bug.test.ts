import { expect, test } from 'vitest';
import { handler, LastwordError } from '../../src/index.js';
import { failed, openTimed, SECOND } from '../support/steps.js';

/** A broker in which the next step of a machine on `event` throws. */
async function withBug(event, error) {
  let hasStruck = false;
  const observer = (_actor, step) => {
    if (hasStruck || step.event !== event) return;
    hasStruck = true;
    throw error;
  };
  const timed = await openTimed({ crm: handler(() => {}) }, { observer });
  const failure = new Promise((resolve) => timed.broker.on('error', resolve));
  const recovered = new Promise((resolve) => timed.broker.on('recovered', resolve));
  return { ...timed, failure, recovered };
}

test('a bug in a caller’s decision is broker_failed, with its cause, and the broker recovers', async () => {
  const cause = new TypeError('x is not a function');
  const { broker, clock, failure, recovered } = await withBug('arrive', cause);
  await expect(broker.send('crm', 'x')).rejects.toMatchObject({ code: 'broker_failed', cause });
  expect((await failure).message).toContain('x is not a function');
  clock.advance(SECOND);
  await recovered;
  expect((await broker.call('crm', 'y')).status).toBe(200);
});

test('so is a refusal that escapes where no caller waits, and nothing accepted is lost', async () => {
  const { broker, clock, failure, recovered } = await withBug(
    'succeed',
    new LastwordError('invalid_state', 'No.'),
  );
  const { id } = await broker.send('crm', 'x');
  expect((await failure).code).toBe('broker_failed');
  clock.advance(SECOND);
  await recovered;
  await failed(broker, id);
  clock.advance(SECOND);
  expect((await broker.settled(id)).state).toBe('delivered');
});
