import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { soap } from '../../src/index.js';
import { envelope, OK, ORDER, protocols, sender } from '../auth/protocols.js';
import { receiver } from '../support/receiver.js';
import { failed, inTurn, openTimed, SECOND } from '../support/steps.js';

/** An answer that takes two seconds by the monotonic clock. */
const slowly = (answer) => () => {
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 2 * SECOND);
  onTestFinished(() => clock.mockRestore());
  return answer;
};

const retryAfter = { 'retry-after': '1' };
const envoy = (reason) => ({
  status: 503,
  body: `upstream connect error or disconnect/reset before headers. reset reason: ${reason}`,
});
const fault = (status) => ({
  status,
  body: envelope('<s:Fault><faultcode>s:Server</faultcode><faultstring>No.</faultstring></s:Fault>'),
});

/** The outcome of version 1, and whether version 2 is still held when any backoff is long over. */
async function aftermath(protocol, answer) {
  const erp = await receiver(inTurn(answer, OK));
  const { broker, advance } = await openTimed({ erp: protocol({ url: erp.url }) });
  const first = await broker.send('erp', ORDER, { entity: 'a', version: 1 });
  const { attempts } = await failed(broker, first.id);
  const { id } = await broker.send('erp', ORDER, { entity: 'a', version: 2 });
  await advance(29 * SECOND);
  return [attempts[0].outcome, (await broker.get(id)).state === 'pending'];
}

describe.each(protocols)('%s', (_, protocol) => {
  test.each([
    ...[499, 502, 504, 520, 522, 524, 527, 598, 599].map((status) => [status, status]),
    ...[408, 500, 503].map((status) => [`a slow ${status}`, slowly(status)]),
    ["Varnish's slow 503", slowly({ status: 503, headers: { ...retryAfter, 'x-varnish': '7' } })],
    ["Envoy's 503 for a broken connection", envoy('connection termination')],
  ])('%s is retried as unknown, and holds the entity', async (_, answer) => {
    expect(await aftermath(protocol, answer)).toEqual(['unknown', true]);
  });

  test.each([
    ...[408, 503, 521, 523, 525, 526, 529, 530].map((status) => [status, status]),
    ['a slow 429', slowly(429)],
    ['a slow 503 with Retry-After', slowly({ status: 503, headers: retryAfter })],
    ["Envoy's 503 for a connection that was never made", envoy('remote connection failure')],
  ])('%s is retried as transient, and holds nothing', async (_, answer) => {
    expect(await aftermath(protocol, answer)).toEqual(['transient', false]);
  });

  test('a 302 keeps its wire key on a redrive', async () => {
    const erp = await receiver(inTurn(302, OK));
    const { broker, send } = await sender(protocol, { url: erp.url });
    const { id, key } = await send();
    await broker.redrive(id);
    expect(await broker.settled(id)).toMatchObject({ state: 'delivered', key });
  });

  test('a 303 is not repeated, and keeps its wire key through redrives', async () => {
    const erp = await receiver(inTurn(303, 400, OK));
    const { broker, send } = await sender(protocol, { url: erp.url });
    const { id, key, fault } = await send();
    expect(fault).toMatchObject({ kind: 'outcome_unknown', code: 'HTTP 303' });
    for (const state of ['faulted', 'delivered']) {
      await broker.redrive(id);
      expect(await broker.settled(id)).toMatchObject({ state, key });
    }
  });
});

test.each([
  ['504', fault(504)],
  ['slow 503', slowly(fault(503))],
])("a gateway's %s is in doubt even when it is worded as a SOAP fault", async (_, answer) => {
  expect(await aftermath(soap, answer)).toEqual(['unknown', true]);
});

test('a SOAP fault with a slow 500 is a rejection', async () => {
  const erp = await receiver(slowly(fault(500)));
  const { send } = await sender(soap, { url: erp.url });
  expect((await send()).fault).toMatchObject({ kind: 'rejected', code: 's:Server' });
});

test.each([
  ['inside its result', OK.body.replace('<done/>', '<done><id>1</id></done>').slice(0, -25), 'success'],
  ['before it shows whether it is a fault', OK.body.slice(0, OK.body.indexOf('<done')), 'unknown'],
  ['before its first byte', '', 'unknown'],
])('a SOAP 200 that breaks off %s is judged by what came', async (_, body, outcome) => {
  const erp = await receiver((_request, response) => {
    response.socket.end(`HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n${body}`);
  });
  const { send } = await sender(soap, { url: erp.url, oneWay: true });
  expect((await send()).attempts).toMatchObject([{ outcome }]);
});
