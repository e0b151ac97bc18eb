import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { connect } from '../../src/client/index.js';
import { handler } from '../../src/index.js';
import { serve, TOKEN } from '../server/serve.js';
import { open } from '../support/broker.js';
import { inboxes } from '../support/topics.js';

const echo = (schema, options = {}) => handler(({ body }) => body, { schema, ...options });
const JSON_TYPE = { 'content-type': 'application/json' };
const at = new Date('2027-01-02T03:04:05Z');

const zodOrder = z.object({ at: z.date(), lines: z.array(z.object({ sku: z.string() })) });
const valibotOrder = v.object({ at: v.date(), lines: v.array(v.object({ sku: v.string() })) });

describe.each([
  ['zod', zodOrder],
  ['async zod', zodOrder.refine(async () => true)],
  ['Valibot', valibotOrder],
  [
    'async Valibot',
    v.pipeAsync(
      valibotOrder,
      v.checkAsync(async () => true),
    ),
  ],
])('with %s', (_, schema) => {
  test('every interface takes a right body, and refuses a wrong one with its path', async () => {
    const topics = { checked: { schema, to: { plain: {} } }, unchecked: { to: { plain: {}, crm: {} } } };
    const { broker, url, post } = await serve({ crm: echo(schema), plain: echo() }, { topics });
    const client = connect({ url, token: TOKEN });
    const posting = (path) => async (body) => {
      const { status, json } = await post(path, body, JSON_TYPE);
      if (status !== 202) throw Object.assign(new Error(json.detail), { code: json.code });
    };
    const ways = [
      (body) => broker.send('crm', body),
      (body) => broker.sendMany([{ destination: 'crm', body }]),
      (body) => broker.call('crm', body),
      (body) => broker.publish('checked', body),
      (body) => broker.publish('unchecked', body),
      (body) => client.send('crm', body),
      (body) => client.publish('checked', body),
      posting('/destinations/crm/messages'),
      posting('/topics/checked/messages'),
    ];
    for (const way of ways) {
      await expect(way({ at, lines: [{ sku: 'a' }, { sku: 1 }] })).rejects.toMatchObject({
        code: 'invalid_body',
        message: expect.stringMatching(/does not match the schema of "\w+": lines\.1\.sku: /),
      });
      await way({ at, lines: [] });
    }
    const { items } = await broker.list();
    expect(items).toHaveLength(ways.length + 1);
    for (const { id } of items) expect((await broker.get(id)).body).toEqual({ at: at.toJSON(), lines: [] });
  });
});

test("the schema's output is stored, and selectors read it", async () => {
  const schema = z.object({ id: z.string().trim(), at: z.coerce.date(), rush: z.boolean().default(false) });
  const { broker, post } = await serve({
    crm: echo(schema, { entity: 'id', version: (body) => body.at.getTime() }),
  });
  const sent = { id: ' a ', at: '2027-01-02T03:04:05Z', extra: 1 };
  const receipts = [
    await broker.send('crm', sent),
    (await post('/destinations/crm/messages', sent, JSON_TYPE)).json,
  ];
  for (const { id } of receipts) {
    const { body, entity, version } = await broker.get(id);
    expect([body, entity, version]).toEqual([
      { id: 'a', at: at.toJSON(), rush: false },
      'a',
      `${at.getTime()}`,
    ]);
  }
});

test('a body that the schema leaves as it is keeps its bytes, and one that it changes never loses digits', async () => {
  const schema = z.object({ id: z.number(), rush: z.boolean().default(false) });
  const { url, post } = await serve({ crm: echo(schema) });
  const text = '{ "rush": true,\n "id": 12345678901234567890 }';
  const { json } = await post('/destinations/crm/messages', text, JSON_TYPE);
  expect(JSON.stringify(await connect({ url, token: TOKEN }).stored(json.id))).toContain(
    JSON.stringify(text),
  );
  expect(
    (await post('/destinations/crm/messages', '{"id":12345678901234567890}', JSON_TYPE)).json,
  ).toMatchObject({
    code: 'invalid_body',
    detail: expect.stringContaining('would be rounded'),
  });
  expect((await post('/destinations/crm/messages', '{"id":', JSON_TYPE)).json.code).toBe('invalid_body');
});

test('text, XML and bytes are given to the schema as a handler would get them', async () => {
  const broker = await open({
    text: echo(z.string().startsWith('<order')),
    bytes: echo(z.instanceof(Uint8Array).refine((bytes) => bytes[0] === 1)),
    parsed: echo(z.string().transform((text) => text.split(','))),
    object: echo(z.object({})),
  });
  expect((await broker.call('text', '<order/>')).text()).toBe('<order/>');
  expect([...(await broker.call('bytes', Uint8Array.of(1, 255))).bytes]).toEqual([1, 255]);
  expect((await broker.call('parsed', 'a,b')).json()).toEqual(['a', 'b']);
  await expect(broker.send('bytes', Uint8Array.of(2))).rejects.toMatchObject({ code: 'invalid_body' });
  await expect(broker.send('object', '<order/>')).rejects.toThrow('so the schema was given a string');
});

test('a repeat is known by the body that was sent, though a default differs each time', async () => {
  let next = 0;
  const broker = await open({ crm: echo(z.object({ n: z.number().default(() => ++next) })) });
  const { id } = await broker.send('crm', {}, { idempotencyKey: 'k' });
  expect(await broker.send('crm', {}, { idempotencyKey: 'k' })).toMatchObject({ id, duplicate: true });
});

test("an async schema keeps the order of sends and a copy of the caller's object, and holds up no other destination", async () => {
  const [got, waiting] = [[], []];
  const validate = (value) => new Promise((resolve) => waiting.push(() => resolve({ value })));
  const schema = { '~standard': { version: 1, vendor: 'test', validate } };
  const crm = handler(({ body }) => void got.push(body.n), { schema, ordering: 'fifo' });
  const broker = await open({ crm, ...inboxes('other').destinations });
  const body = { n: 0 };
  const sending = [1, 2, 3].map((n) => broker.send('crm', Object.assign(body, { n }), { entity: 'e' }));
  await broker.call('other', 'passes');
  for (const answer of waiting.reverse()) await answer();
  await Promise.all(sending);
  await broker.idle();
  expect(got).toEqual([1, 2, 3]);
});

test('a schema that throws has not found the body wrong, so its sender is told to try again', async () => {
  const { post } = await serve({
    crm: echo(
      v.pipeAsync(
        v.any(),
        v.checkAsync(() => Promise.reject(new Error('down'))),
      ),
    ),
  });
  expect((await post('/destinations/crm/messages', 'x')).json).toMatchObject({
    status: 503,
    code: 'function_failed',
    detail: 'The schema of "crm" threw: down',
  });
});
