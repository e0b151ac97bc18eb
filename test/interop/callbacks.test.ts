import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { soap } from '../../src/index.js';
import { open } from '../support/broker.js';
import { sendAndSettle } from '../support/steps.js';
import { startJaxWs } from './peers.js';

const peers = {};
beforeAll(async () => {
  peers.jaxws = await startJaxWs();
});
afterAll(() => peers.jaxws.stop());

describe.each([
  ['1.1', '11', 'S:Server'],
  ['1.2', '12', 'S:Receiver'],
])('JAX-WS calls back in SOAP %s', (soapVersion, suffix, faultCode) => {
  async function calledBack(operation, id, path = 'soap') {
    const url = `${peers.jaxws.url}/${path}${suffix}`;
    const jobs = soap({
      url,
      action: `urn:orders:${operation}`,
      soapVersion,
      retry: false,
      callback: { timeoutMs: 20_000 },
    });
    const broker = await open({ jobs }, { callbackUrl: () => server.url });
    const server = await broker.listen({ port: 0, only: 'callbacks' });
    return sendAndSettle(
      broker,
      'jobs',
      `<o:${operation} xmlns:o="urn:orders"><id>${id}</id></o:${operation}>`,
    );
  }

  test('with a result', async () => {
    const { state, reply, callbacks } = await calledBack('submit', '007');
    expect([state, reply.payload()]).toEqual(['delivered', { return: 'ok:007' }]);
    expect(callbacks).toMatchObject([{ outcome: 'success', applied: true }]);
  });

  test('with a fault', async () => {
    const { fault, callbacks } = await calledBack('submit', 'reject');
    expect(fault).toMatchObject({ kind: 'rejected', code: faultCode, reason: 'Credit limit exceeded' });
    expect(callbacks).toMatchObject([{ outcome: 'rejected', applied: true }]);
  });

  test('with a fault for an action that it had acknowledged without knowing it', async () => {
    const { fault, callbacks } = await calledBack('unheard', '1');
    expect([fault.code, ...fault.subcodes].join()).toContain('ActionNotSupported');
    expect(callbacks).toHaveLength(1);
  });

  test('with binary content', async () => {
    const { reply } = await calledBack('pdf', '1', 'mtom');
    expect([...Buffer.from(reply.payload().return, 'base64')]).toEqual([...Array(256).keys()]);
  });
});
