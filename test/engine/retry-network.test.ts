import dns from 'node:dns';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { http } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import {
  failed,
  hang,
  inTurn,
  openTimed,
  reset,
  SECOND,
  sendAndSettle,
  sendNumbers,
} from '../support/steps.js';

const retry = { delayMs: 0 };

test('a DNS failure is recorded as transient, and retried', async () => {
  const crm = await receiver();
  const notFound = Object.assign(new Error('getaddrinfo ENOTFOUND localhost'), { code: 'ENOTFOUND' });
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementationOnce((_host, _options, done) => process.nextTick(done, notFound))
    .mockImplementation((_host, _options, done) =>
      process.nextTick(done, null, [{ address: '127.0.0.1', family: 4 }]),
    );
  onTestFinished(() => lookup.mockRestore());
  const broker = await open({ crm: http({ url: crm.url.replace('127.0.0.1', 'localhost'), retry }) });
  expect((await sendAndSettle(broker, 'crm')).attempts).toMatchObject([
    { outcome: 'transient', code: 'ENOTFOUND', error: notFound.message },
    { outcome: 'success' },
  ]);
});

test('a refused connection is recorded as transient, and retried', async () => {
  const crm = await receiver();
  const { port } = crm.server.address();
  const { broker, advance } = await openTimed({ crm: http({ url: crm.url }) });
  await once(crm.server.close(), 'close');
  const { id } = await broker.send('crm', 'x');
  await failed(broker, id);
  await once(crm.server.listen(port, '127.0.0.1'), 'listening');
  await advance(SECOND);
  expect((await broker.settled(id)).attempts).toMatchObject([
    { outcome: 'transient', code: 'ECONNREFUSED' },
    { outcome: 'success' },
  ]);
});

test('a reset is recorded as unknown, and retried', async () => {
  const crm = await receiver(inTurn(reset, 200));
  const broker = await open({ crm: http({ url: crm.url, retry }) });
  expect((await sendAndSettle(broker, 'crm')).attempts).toMatchObject([
    { outcome: 'unknown', code: 'ECONNRESET' },
    { outcome: 'success' },
  ]);
});

test('a reply that is not HTTP is recorded as unknown, and retried', async () => {
  const crm = await receiver(inTurn((_request, response) => void response.socket.end('220 ready\r\n'), 200));
  const broker = await open({ crm: http({ url: crm.url, retry }) });
  expect((await sendAndSettle(broker, 'crm')).attempts).toMatchObject([
    { outcome: 'unknown', error: expect.stringContaining('HTTP') },
    { outcome: 'success' },
  ]);
});

test('a reply whose head trickles for ever is cut off at timeoutMs, and retried', async () => {
  const crm = await receiver(inTurn(hang, 200));
  const { broker, advance } = await openTimed({ crm: http({ url: crm.url, timeoutMs: 5 * SECOND, retry }) });
  const { id } = await broker.send('crm', 'x');
  const { response } = await crm.request();
  const hungUp = once(response, 'close');
  response.socket.write('HTTP/1.1 200 OK\r\nX-Slow: ');
  for (let second = 0; second < 5; second++) {
    await new Promise((resolve) => response.socket.write('.', resolve));
    await advance(SECOND);
  }
  await hungUp;
  expect((await broker.settled(id)).attempts).toMatchObject([
    { outcome: 'unknown', code: 'timeout', durationMs: 5 * SECOND },
    { outcome: 'success' },
  ]);
});

test('a destination that hangs with a large backlog delays no other, even on the same host', async () => {
  const host = await receiver(({ url }) => (url === '/stuck' ? undefined : 200));
  const { broker } = await openTimed({
    stuck: http({ url: `${host.url}/stuck` }),
    crm: http({ url: `${host.url}/crm` }),
  });
  await sendNumbers(broker, 'stuck', 3000);
  await host.request(16);
  // The clock stands still, so no timeout can free anything for it.
  const { id, state } = await broker.send('crm', 'x');
  expect(state).toBe('sending');
  expect((await broker.settled(id)).state).toBe('delivered');
  expect((await broker.stats()).stuck).toMatchObject({ sending: 16, pending: 2984 });
});
