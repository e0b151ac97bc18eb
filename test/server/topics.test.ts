import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { soap } from '../../src/index.js';
import { receiver } from '../support/receiver.js';
import { inboxes } from '../support/topics.js';
import { bearer, READ_TOKEN, refusal, serve, TOKEN } from './serve.js';

const SENDER = 'a-token-that-only-sends';
const JSON_TYPE = { 'content-type': 'application/json' };
const SOAP_HEADERS = { 'content-type': 'text/xml', soapaction: '""', ...bearer(SENDER) };
const listen = { senders: [{ token: SENDER, to: ['t'] }] };

const envelope = (messageId, note = '') =>
  '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:a="http://www.w3.org/2005/08/addressing">' +
  `<s:Header><a:MessageID>${messageId}</a:MessageID>${note}</s:Header>` +
  '<s:Body><o:Changed xmlns:o="urn:o"><ID>7</ID></o:Changed></s:Body></s:Envelope>';

test('a request is published with its options, and answered with receipts by destination', async () => {
  const { destinations } = inboxes('a', 'b');
  const { broker, post } = await serve(destinations, { topics: { t: { to: { a: {}, b: {} } } } });
  const headers = { ...JSON_TYPE, 'idempotency-key': 'k' };
  const { status, json } = await post('/topics/t/messages?entity=e&version=2', { n: 1 }, headers);
  expect(status).toBe(202);
  expect(await broker.get(json.b.id)).toMatchObject({ entity: 'e', version: '2', body: { n: 1 } });
  expect((await post('/topics/t/publish', { body: { n: 1 }, entity: 'e' }, headers)).json).toMatchObject({
    a: { id: json.a.id, duplicate: true },
  });

  expect(await post('/topics/a/messages', 'x')).toMatchObject(
    refusal(404, 'unknown_destination', 'use send'),
  );
  expect(await post('/destinations/t/messages', 'x')).toMatchObject(
    refusal(404, 'unknown_destination', 'is a topic'),
  );
  expect((await post('/topics/t/messages', 'x', bearer(READ_TOKEN))).status).toBe(403);
  for (const text of ['', '[]', '{"body":1},{"body":2}', '{"body":1,"destination":"a"}'])
    expect((await post('/topics/t/publish', text, JSON_TYPE)).status, text).toBe(400);
});

test.each([['text'], [{ at: new Date(0) }], [Buffer.from([0, 255])]])(
  'the client publishes as the broker does (%#)',
  async (body) => {
    const { destinations, got } = inboxes('a', 'b');
    const { broker, url } = await serve(destinations, {
      topics: { t: { to: { a: {}, b: { map: (m) => m.body } } } },
    });
    await broker.publish('t', body);
    expect(Object.keys(await connect({ url, token: TOKEN }).publish('t', body))).toEqual(['a', 'b']);
    await broker.idle();
    expect([...got.a, ...got.b]).toEqual(Array(4).fill(got.a[0]));
  },
);

test('a sender can publish to its topic and follow its messages, but cannot send to the subscribers', async () => {
  const topics = { t: { to: { a: {} } }, other: { to: { a: {} } } };
  const { broker, url } = await serve(inboxes('a').destinations, { topics, listen });
  const client = connect({ url, token: SENDER });
  const { a } = await client.publish('t', 'x', { idempotencyKey: 'k' });
  expect(await client.settled(a.id)).toMatchObject({ state: 'delivered', idempotencyKey: 'k' });
  expect(await client.get((await broker.publish('t', 'x')).a.id)).toBeUndefined();
  await expect(client.publish('other', 'x')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(client.send('a', 'x')).rejects.toMatchObject({ code: 'forbidden' });
});

test('a sender is told to try again when a function fails, and only the log has the cause', async () => {
  const to = () => Promise.reject(new Error('db.internal is down'));
  const { broker, post } = await serve(inboxes('a').destinations, { topics: { t: { to } }, listen });
  const errors = [];
  broker.on('error', ({ message }) => errors.push(message));
  const { status, text } = await post('/topics/t/messages', envelope('urn:1'), SOAP_HEADERS);
  expect([status, text.includes('db.internal')]).toEqual([503, false]);
  await expect.poll(() => errors).toEqual(['The "to" of topic "t" threw: db.internal is down']);
});

test("a SOAP sender's envelope is forwarded as a send would, is acknowledged, and is known when it comes again", async () => {
  const crm = await receiver(() => 202);
  const { destinations, got } = inboxes('json');
  const to = { crm: {}, json: { map: (m) => m.payload() } };
  const topics = { t: { entity: 'ID', acknowledgement: '<Ok/>', to } };
  const { broker, post } = await serve({ ...destinations, crm: soap({ url: crm.url }) }, { topics, listen });
  for (const note of ['', '<x:Try xmlns:x="urn:x">2</x:Try>']) {
    const answer = await post('/topics/t/messages', envelope('urn:1', note), SOAP_HEADERS);
    expect(answer).toMatchObject({ status: 200, text: expect.stringContaining('<Ok/>') });
  }
  await broker.idle();
  await post('/destinations/crm/messages', envelope('urn:2'), { ...SOAP_HEADERS, ...bearer(TOKEN) });
  await broker.idle();

  expect(got.json).toEqual([{ ID: '7' }]);
  expect(crm.requests.map(({ body }) => body)).toEqual(Array(2).fill(crm.requests[1].body));
  const fault = await post('/topics/t/messages', envelope('urn:3').replace('</ID>', ''), SOAP_HEADERS);
  expect(fault).toMatchObject({ status: 500, text: expect.stringContaining('invalid_body') });
});

test('bytes inside an object reach a SOAP subscriber as they would by send', async () => {
  const crm = await receiver(() => 202);
  const broker = (await serve({ crm: soap({ url: crm.url }) }, { topics: { t: { to: { crm: {} } } } }))
    .broker;
  await broker.publish('t', { File: { Data: Buffer.from('abc') } });
  expect((await crm.request()).body).toContain('<Data>YWJj</Data>');
});
