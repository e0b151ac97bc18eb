import { brotliCompressSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { handler, http, soap } from '../../src/index.js';
import { envelope, OK, oauth2, sender, tokenEndpoint } from '../auth/protocols.js';
import { ordersWsdl } from '../soap/orders-wsdl.js';
import { open, transition } from '../support/broker.js';
import { attemptAsMember, groupLimits } from '../support/members.js';
import { receiver } from '../support/receiver.js';
import { range, sendAndSettle } from '../support/steps.js';

async function deliver(protocol, answer, options) {
  const { url } = await receiver(typeof answer === 'function' ? answer : () => answer);
  return (await sender(protocol, { url, ...options })).send();
}

describe.each([
  ['a plain', undefined, (body) => body],
  ['a gzip', 'gzip', gzipSync],
  ['a Brotli', 'br', brotliCompressSync],
  ['a twice compressed', 'gzip, br', (body) => brotliCompressSync(gzipSync(body))],
])('%s reply', (_, encoding, encode) => {
  const headers = encoding && { 'content-encoding': encoding };

  test.each([
    [10, 10, false],
    [10, 11, true],
    [0, 1, true],
    [1000, 2_000_000, true],
  ])('with a limit of %i and %i bytes is truncated: %s', async (maxReplyBytes, size, truncated) => {
    const { state, reply } = await deliver(
      http,
      { headers, body: encode('x'.repeat(size)) },
      { maxReplyBytes },
    );
    expect([state, reply.text(), reply.truncated]).toEqual([
      'delivered',
      'x'.repeat(maxReplyBytes),
      truncated,
    ]);
  });
});

test.each([undefined, 'gzip'])(
  'reading stops at the limit of a %s reply that never ends',
  async (encoding) => {
    const headers = encoding && { 'content-encoding': encoding };
    const endless = (_, response) => void response.writeHead(200, headers).write('x'.repeat(10_000));
    const { reply } = await deliver(http, endless, { maxReplyBytes: 100, timeoutMs: 3_600_000 });
    expect([reply.bytes.length, reply.truncated]).toEqual([100, true]);
  },
);

test("a handler's result is cut", async () => {
  const broker = await open({ job: handler(() => 'abcdef', { maxReplyBytes: 4 }) });
  const { reply } = await sendAndSettle(broker, 'job');
  expect([reply.text(), reply.truncated]).toEqual(['abcd', true]);
});

test("a callback's reply is cut", async () => {
  const broker = await open({
    job: handler(() => {}, { maxReplyBytes: 4, callback: { timeoutMs: 3_600_000 } }),
  });
  await broker.listen({ port: 0 });
  const { id } = await broker.send('job', 'x');
  await transition(broker, { id, state: 'awaiting' });
  await broker.complete(id, 'abcdef');
  const { reply } = await broker.get(id);
  expect([reply.text(), reply.truncated]).toEqual(['abcd', true]);
});

test.each([
  [undefined, 5],
  [1000, 5],
  [3, 3],
])("a member with the limit %s keeps %i bytes of its group's 5", async (maxReplyBytes, kept) => {
  const { url } = await receiver(() => ({ body: 'abcdefgh' }));
  for (const member of [http({ url, maxReplyBytes }), handler(() => 'abcdefgh', { maxReplyBytes })])
    expect((await attemptAsMember(member, groupLimits({ maxReplyBytes: 5 }))).reply.bytes).toHaveLength(kept);
});

test('tokens and WSDLs are not held to the limit', async () => {
  const erp = await receiver(({ method }) => (method === 'GET' ? { body: ordersWsdl(erp.url) } : 202));
  const options = {
    wsdl: erp.url,
    operation: 'notify',
    auth: oauth2(await tokenEndpoint()),
    maxReplyBytes: 5,
  };
  expect((await (await sender(soap, options)).send()).state).toBe('delivered');
});

test('a secret that the cut runs through is not kept', async () => {
  const auth = { type: 'bearer', token: 'very-secret-token' };
  const { reply } = await deliver(http, { body: 'Bad: very-secret-token' }, { auth, maxReplyBytes: 20 });
  expect(reply.text()).toBe('Bad: ');
});

test("a gateway's 503 leaves doubt if its reason is cut off", async () => {
  const body = 'upstream connect error or disconnect/reset before headers. reset reason: remote reset';
  const { fault } = await deliver(http, { status: 503, body }, { maxReplyBytes: 30, idempotent: false });
  expect(fault.kind).toBe('outcome_unknown');
});

test.each([
  ['classify', http, { body: '{"status":"failed"}' }, { classify: (reply) => reply.json().status }],
  ['soap()', soap, OK, { idempotent: true }],
])('a 2xx that is cut too short for %s faults as unknown at once', async (_, protocol, answer, options) => {
  const { state, attempts } = await deliver(protocol, answer, { maxReplyBytes: 10, ...options });
  expect(state).toBe('faulted');
  expect(attempts).toMatchObject([
    { outcome: 'unknown', error: expect.stringContaining('maxReplyBytes (10)') },
  ]);
});

test('a SOAP result is delivered if the cut comes after its start', async () => {
  const body = envelope(`<done><text>${'é'.repeat(1000)}</text></done>`);
  for (const maxReplyBytes of [500, 501])
    expect((await deliver(soap, { ...OK, body }, { maxReplyBytes })).state).toBe('delivered');
});

test('a SOAP fault with a 200 is no success, wherever it is cut', async () => {
  const body = envelope('<s:Fault><faultcode>s:Client</faultcode><faultstring>No</faultstring></s:Fault>');
  const { url } = await receiver(() => ({ ...OK, body }));
  const [group, kinds] = [groupLimits(), new Set()];
  for (const maxReplyBytes of range(0, body.length))
    kinds.add((await attemptAsMember(soap({ url, oneWay: true, maxReplyBytes }), group)).kind);
  expect([...kinds]).toEqual(['unknown', 'rejected']);
});
