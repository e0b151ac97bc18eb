import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { hookedStore } from '../support/hooked-store.js';
import { collectLog } from '../support/log.js';
import { startSdk } from '../support/sdk.js';
import { manual, openTimed, SECOND } from '../support/steps.js';

test('a failed write ends the open spans, and is logged with the recovery', async () => {
  const [sdk, log, crm] = [startSdk(), collectLog(), manual()];
  let isFull = false;
  const commit = (write) => (isFull ? Promise.reject(new Error('No space left on device')) : write());
  const { broker, clock } = await openTimed(
    { crm: handler(crm.run) },
    { logger: log.logger, openStore: hookedStore({ commit }) },
  );
  await broker.send('crm', 'first');
  await crm.call();
  isFull = true;
  await expect(broker.send('crm', 'second')).rejects.toThrow('No space left');
  expect((await sdk.named('process crm'))[0].attributes['error.type']).toBe('store_failed');
  expect(await log.logged('error')).toMatchObject([
    { level: 'error', code: 'store_failed', reason: expect.stringContaining('No space left on device') },
  ]);
  isFull = false;
  clock.advance(60 * SECOND);
  expect(await log.logged('recovered')).toMatchObject([{ level: 'info' }]);
});
