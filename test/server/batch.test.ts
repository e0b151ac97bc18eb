import { expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { receiver } from '../support/receiver.js';
import { refusal, serve } from './serve.js';

test('17-digit numbers keep every digit, in bodies, entities and versions', async () => {
  const remote = await receiver();
  const { broker, post } = await serve({ crm: http({ url: remote.url, entity: 'id', version: 'at' }) });
  const body = '{ "id": 12345678901234567, "at": 20270102090000001, "lines": [{ "body": 1.50 }] }';
  const second = '"entity": 98765432109876543, "version": 20270102090000003, "idempotencyKey": null';
  const { status, json } = await post(
    '/messages',
    `\uFEFF[\r\n{ "body": ${body}, "destination": "crm" },\r\n{ "destination": "crm", "body": 12345678901234567, ${second} }]`,
  );
  expect(status).toBe(202);
  expect(await Promise.all(json.map(({ id }) => broker.settled(id)))).toMatchObject([
    { entity: '12345678901234567', version: '20270102090000001' },
    { entity: '98765432109876543', version: '20270102090000003' },
  ]);
  expect(remote.requests.map((request) => request.body).sort()).toEqual(['12345678901234567', body]);
});

const good = '{"destination":"crm","body":1}';

test.each([
  ['{"destination":"crn","body":1}', 404, 'unknown_destination'],
  ['{"destination":"crm"}', 400, 'invalid_option'],
  ['{"destination":"crm","body":1,"base64":""}', 400, 'invalid_option'],
  ['{"destination":"crm","base64":"?"}', 400, 'invalid_option'],
  ['{"destination":"crm","body":1,"entitty":1}', 400, 'invalid_option'],
  [
    `{"destination":"crm","body":1,${[...'abcdefghijklmnopqrstuvwxyz'].map((name) => `"${name}":null`)}}`,
    400,
    'invalid_option',
  ],
  ['{"destination":"crm","body":1,"entity":1,"version":"soon"}', 400, 'invalid_version'],
])('%s refuses the whole batch, and is pointed out', async (bad, status, code) => {
  const { broker, post } = await serve();
  const answer = await post('/messages', `[${good},${bad}]`);
  expect(answer).toMatchObject(refusal(status, code));
  expect([answer.json.index, (await broker.list()).items]).toEqual([1, []]);
});

test.each([
  ['nothing', ''],
  ['an object', good],
  ['a list of numbers', '[1]'],
  ['a list of lists', `[[${good}]]`],
  ['cut short', `[${good}`],
  ['ended by a comma', `[${good},]`],
  ['followed by another', `[${good}][${good}]`],
  ['commented', `[/* a */${good}]`],
  ['broken by a raw tab', '[{"destination":"crm","body":"a\tb"}]'],
  ['broken by a number', '[{"destination":"crm","body":{"a":01}}]'],
  ['in Latin-1', Buffer.from('[{"destination":"crm","body":"ü"}]', 'latin1')],
])('a batch that is %s is refused', async (_, text) => {
  const { broker, post } = await serve();
  expect(await post('/messages', text)).toMatchObject(refusal(400, 'invalid_request'));
  expect((await broker.list()).items).toEqual([]);
});

test('a batch that is nested without end is refused before the stack overflows', async () => {
  const { post } = await serve();
  expect(await post('/messages', `[{"body":${'['.repeat(100_000)}`)).toMatchObject(
    refusal(413, 'limit_exceeded'),
  );
});

test('a batch that is repeated under one Idempotency-Key is not stored twice', async () => {
  const { broker, post } = await serve();
  await post('/messages', `[${good}]`, { 'idempotency-key': 'k' });
  await post('/messages', `[${good}]`, { 'idempotency-key': 'k' });
  expect((await broker.list()).items).toMatchObject([{ idempotencyKey: 'k:0' }]);
});

test('/messages/each gives a refused message the problem that it would get alone, and takes the rest', async () => {
  const { broker, post } = await serve();
  const bad = ['{"destination":"crn","body":1}', '{"destination":"crm"}'];
  const headers = {
    'lastword-header-x-tenant': '7',
    traceparent: `00-${'1'.repeat(32)}-${'2'.repeat(16)}-01`,
  };
  const { status, json } = await post('/messages/each', `[${bad},${good}]`, headers);
  const alone = await Promise.all(
    bad.map(async (item) => ({ error: (await post('/messages', `[${item}]`)).json })),
  );
  expect([status, json.slice(0, 2)]).toEqual([200, alone]);
  expect((await broker.get(json[2].id)).headers).toEqual({ 'x-tenant': '7' });
});

test('/messages/each takes none of more than 1,000 messages', async () => {
  const { broker, post } = await serve();
  expect(await post('/messages/each', `[${Array(1001).fill(good)}]`)).toMatchObject(
    refusal(413, 'limit_exceeded', '1000'),
  );
  expect((await broker.list()).items).toEqual([]);
});
