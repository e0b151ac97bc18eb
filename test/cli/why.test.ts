import { expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { receiver } from '../support/receiver.js';
import { HOUR, sendAndSettle } from '../support/steps.js';
import { served, values } from './command.js';

test('show says why a message waits, and has its headers without secrets', async () => {
  const { url } = await receiver();
  const { broker, lastword } = await served({}, { crm: http({ url, rateLimit: { max: 1, perMs: HOUR } }) });
  await sendAndSettle(broker, 'crm');
  const { id } = await broker.send('crm', 'x', { headers: { 'x-tenant': '7', 'x-jwt': 'hush' } });

  const { stdout } = await lastword(['show', id]);
  expect(stdout).toMatch(/^Why +Not sent yet\. The rate limit is used up/m);
  expect(stdout).toContain('x-tenant: 7\nx-jwt: (hidden)\n');
  expect(values((await lastword(['show', id, '--json'])).stdout)).toMatchObject([
    { waits: [{ reason: 'rate_limit' }] },
  ]);
});
