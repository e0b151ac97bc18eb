import { expect, test, vi } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { open } from '../support/broker.js';
import { openTimed, SECOND } from '../support/steps.js';
import { inboxes } from '../support/topics.js';

const ENVELOPE =
  '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><o:Changed xmlns:o="urn:o">' +
  '<Order><ID>007</ID><Rev>2</Rev></Order></o:Changed></s:Body></s:Envelope>';

const count = async (broker) => (await broker.list()).items.length;

test('each subscriber gets a message of its own, with its own fate', async () => {
  const destinations = { a: handler(() => 'ok'), b: handler(() => reject('no')), c: handler(() => {}) };
  const broker = await open(destinations, { topics: { t: { to: { a: {}, b: {} } } } });
  const receipts = await broker.publish(
    't',
    { n: 1 },
    { entity: 7, version: 3, headers: { 'X-Trace': '1' } },
  );

  expect(Object.keys(receipts)).toEqual(['a', 'b']);
  const common = { topic: 't', entity: '7', version: '3', body: { n: 1 }, headers: { 'x-trace': '1' } };
  expect(await broker.settled(receipts.a.id)).toMatchObject({
    ...common,
    destination: 'a',
    state: 'delivered',
  });
  expect(await broker.settled(receipts.b.id)).toMatchObject({
    ...common,
    destination: 'b',
    state: 'faulted',
  });
  expect(await count(broker)).toBe(2);
});

test('when and map run once, and see the payload of an envelope with the entity and version', async () => {
  const { destinations, got } = inboxes('raw', 'mapped', 'never');
  const map = vi.fn(async ({ topic, entity, version, payload }) => ({
    topic,
    entity,
    version,
    ...payload(),
  }));
  const to = {
    raw: {},
    mapped: { when: (m) => m.body === ENVELOPE, map },
    never: { when: async () => false, map },
  };
  const broker = await open(destinations, {
    topics: { t: { entity: 'Order/ID', version: 'Order/Rev', to } },
  });
  const receipts = await broker.publish('t', ENVELOPE, { headers: { 'Content-Type': 'text/xml' } });
  await broker.idle();

  const mapped = { topic: 't', entity: '007', version: '2', Order: { ID: '007', Rev: '2' } };
  expect(got).toEqual({ raw: [ENVELOPE], mapped: [mapped], never: [] });
  expect(map).toHaveBeenCalledOnce();
  expect((await broker.get(receipts.mapped.id)).headers).toEqual({});
  expect(await broker.get(receipts.raw.id)).toMatchObject({
    entity: '007',
    headers: { 'content-type': 'text/xml' },
  });
});

test.each([
  ['a value', { a: { b: '1' } }],
  ['JSON text', '{"a":{"b":"1"}}'],
  ['JSON bytes', Buffer.from('{"a":{"b":"1"}}')],
  ['XML', '<?xml version="1.0" encoding="ISO-8859-1"?><root><a><b>1</b></a></root>'],
])('payload() reads %s, and a map that changes it changes no other', async (_, body) => {
  const { destinations, got } = inboxes('x', 'y');
  const spoil = (m) => {
    m.payload().a.b += '!';
    return m.payload();
  };
  const broker = await open(destinations, {
    topics: { t: { to: { x: { map: spoil }, y: { map: spoil } } } },
  });
  await broker.publish('t', body);
  await broker.idle();
  expect(got).toEqual({ x: [{ a: { b: '1!' } }], y: [{ a: { b: '1!' } }] });
});

test("without the topic's selectors, each subscriber's own apply", async () => {
  const destinations = {
    a: handler(() => {}, { entity: 'id' }),
    b: handler(() => {}, { entity: (body) => body.sku }),
  };
  const broker = await open(destinations, { topics: { t: { to: { a: {}, b: {} } } } });
  const { a, b } = await broker.publish('t', { id: 1, sku: 'x' });
  expect([(await broker.get(a.id)).entity, (await broker.get(b.id)).entity]).toEqual(['1', 'x']);
});

test('a function gives the names: twice counts once, and none stores nothing', async () => {
  const { destinations, got } = inboxes('a', 'b');
  const broker = await open(destinations, { topics: { t: { to: async ({ body }) => body } } });
  expect(await broker.publish('t', [])).toEqual({});
  expect(Object.keys(await broker.publish('t', ['b', 'b']))).toEqual(['b']);
  await broker.idle();
  expect(got).toEqual({ a: [], b: [['b', 'b']] });
});

const down = () => {
  throw new Error('down');
};

test.each([
  ['an unknown name', () => ['a', 'c'], 'unknown_destination', /^Subscriber "c": No destination "c"/],
  ['no array', () => 'a', 'function_failed', /must give an array/],
  ['too many names', () => Array.from({ length: 100_001 }, (_, n) => `${n}`), 'limit_exceeded', /in parts/],
  ['a function that rejects', async () => down(), 'function_failed', /The "to" of topic "t" threw: down/],
  [
    'a when that throws',
    { a: {}, b: { when: down } },
    'function_failed',
    /"when" of "b" in topic "t" threw: down/,
  ],
  [
    'a map that gives nothing',
    { a: {}, b: { map: async () => {} } },
    'invalid_body',
    /^Subscriber "b": The body is undefined/,
  ],
  [
    'text that has no payload',
    { a: {}, b: { map: (m) => m.payload() } },
    'invalid_body',
    /neither JSON nor XML/,
  ],
])('nobody gets a message after %s', async (_, to, code, message) => {
  const broker = await open(inboxes('a', 'b').destinations, { topics: { t: { to } } });
  await expect(broker.publish('t', 'text')).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
  expect(await count(broker)).toBe(0);
});

test('nobody gets a message that one subscriber cannot put in order', async () => {
  const broker = await open(inboxes('a', 'b').destinations, { topics: { t: { to: { a: {}, b: {} } } } });
  await broker.send('b', 'x', { entity: 'e', version: new Date() });
  await expect(broker.publish('t', 'x', { entity: 'e', version: 1 })).rejects.toMatchObject({
    code: 'version_mismatch',
    message: expect.stringMatching(/^Subscriber "b": The message for entity "e"/),
  });
  expect(await count(broker)).toBe(1);
});

test('a repeat reaches only the subscribers that are new, whatever map gives this time', async () => {
  const { destinations, got } = inboxes('a', 'b', 'c');
  const wanted = new Set(['a', 'b']);
  let calls = 0;
  const to = {
    a: { when: () => wanted.has('a') },
    b: { map: () => ++calls },
    c: { when: () => wanted.has('c') },
  };
  const broker = await open(destinations, { topics: { t: { to }, other: { to: { b: {} } } } });
  const options = { idempotencyKey: 'k' };
  const first = await broker.publish('t', 'x', options);
  wanted.add('c').delete('a');

  expect(await broker.publish('t', 'x', options)).toEqual({
    b: expect.objectContaining({ id: first.b.id, duplicate: true }),
    c: expect.objectContaining({ duplicate: false }),
  });
  await expect(broker.publish('t', 'y', options)).rejects.toMatchObject({ code: 'idempotency_conflict' });
  expect((await broker.get(first.a.id)).idempotencyKey).toBe('k');
  await broker.publish('other', 'of another topic', options);
  await broker.send('b', 'sent', options);
  await broker.idle();
  expect({ ...got, b: new Set(got.b) }).toEqual({
    a: ['x'],
    b: new Set([1, 'of another topic', 'sent']),
    c: ['x'],
  });
});

/** Lets a test decide when each call of a function ends. */
function gates() {
  const all = {};
  const of = (name) => {
    all[name] ??= {};
    all[name].passed ??= new Promise((resolve) => Object.assign(all[name], { open: resolve }));
    return all[name];
  };
  return { wait: (name) => of(name).passed, open: (name) => of(name).open() };
}

const inLine = { entity: 'e', partial: true };

test('calls keep their order while "to" is awaited, even if later ones answer first or fail', async () => {
  const { destinations, got } = inboxes('a');
  const gate = gates();
  const to = ({ body }) => gate.wait(body).then(() => (body === 'bad' ? down() : ['a']));
  const broker = await open(destinations, { topics: { t: { to } } });
  const calls = Promise.allSettled([
    broker.publish('t', 'first', inLine),
    broker.send('a', 'second', inLine),
    broker.publish('t', 'bad', inLine),
    broker.publish('t', 'third', inLine),
    broker.send('a', 'fourth', inLine),
    broker.idle(),
  ]);
  for (const name of ['third', 'bad', 'first']) await gate.open(name);
  await calls;
  expect(got.a).toEqual(['first', 'second', 'third', 'fourth']);
});

test('a map that is awaited holds up its subscribers, and no other destination', async () => {
  const { destinations, got } = inboxes('a', 'b', 'other');
  const gate = gates();
  const map = ({ body }) => gate.wait(body).then(() => body);
  const broker = await open(destinations, { topics: { t: { to: { a: { map }, b: {} } } } });
  const calls = Promise.all([
    broker.publish('t', '1', inLine),
    broker.publish('t', '2', inLine),
    broker.send('b', '3', inLine),
  ]);
  gate.open('2');
  await broker.call('other', 'passes');
  expect(got).toEqual({ a: [], b: [], other: ['passes'] });
  gate.open('1');
  await calls;
  await broker.idle();
  expect(got).toMatchObject({ a: ['1', '2'], b: ['1', '2', '3'] });
});

test("later changes to the caller's objects have no effect", async () => {
  const { destinations, got } = inboxes('a', 'b');
  const to = { a: {}, b: { map: async (m) => Promise.resolve().then(() => m.body) } };
  const broker = await open(destinations, { topics: { t: { entity: (body) => body.id, to } } });
  const [body, options] = [{ id: 1 }, { version: new Date(0), headers: { 'x-a': '1' } }];
  const publishing = broker.publish('t', body, options);
  body.id = 2;
  options.version.setTime(5);
  options.headers['x-a'] = '2';
  const stored = await broker.settled((await publishing).b.id);
  await broker.idle();
  expect(stored).toMatchObject({ entity: '1', version: new Date(0).toISOString(), headers: { 'x-a': '1' } });
  expect(got).toEqual({ a: [{ id: 1 }], b: [{ id: 1 }] });
});

test('publishes that are never awaited are refused once their messages would take too much memory', async () => {
  const gate = gates();
  // A name is looked up only after room has been found for its message.
  const many = Array.from({ length: 100_000 }, (_, index) => `unknown ${index}`);
  const topics = { slow: { to: () => gate.wait('to').then(() => []) }, wide: { to: async () => many } };
  const broker = await open(inboxes('a').destinations, { topics });
  const calls = Promise.allSettled(['slow', 'wide', 'wide'].map((topic) => broker.publish(topic, 'x')));
  await gate.open('to');
  expect((await calls).map(({ reason }) => reason?.code)).toEqual([
    undefined,
    'unknown_destination',
    'overloaded',
  ]);
  await expect(broker.publish('wide', 'x')).rejects.toMatchObject({ code: 'unknown_destination' });
});

test('close waits for a publish that has been called', async () => {
  const gate = gates();
  const broker = await open(inboxes('a').destinations, {
    topics: { t: { to: () => gate.wait('to').then(() => ['a']) } },
  });
  const [publishing, closing] = [broker.publish('t', 'x'), broker.close()];
  gate.open('to');
  expect((await publishing).a.duplicate).toBe(false);
  await closing;
  await expect(broker.publish('t', 'x')).rejects.toMatchObject({ code: 'broker_closed' });
});

test('a function that never answers is given up on, and later calls go on', async () => {
  const topics = { t: { to: () => new Promise(() => {}) } };
  const { broker, advance } = await openTimed(inboxes('a').destinations, { topics });
  const calls = Promise.allSettled([broker.publish('t', 'x'), broker.send('a', 'y')]);
  await advance(30 * SECOND);
  expect(await calls).toMatchObject([
    { reason: { code: 'function_failed', message: expect.stringContaining('took over 30 s') } },
    { status: 'fulfilled' },
  ]);
});

test('a topic and a destination are not taken for each other', async () => {
  const broker = await open(inboxes('a').destinations, { topics: { orders: { to: { a: {} } } } });
  await expect(broker.send('orders', 'x')).rejects.toThrow('"orders" is a topic');
  await expect(broker.publish('a', 'x')).rejects.toThrow('It is a destination: use send');
  await expect(broker.publish('order', 'x')).rejects.toThrow('"orders"');
});

test.each([
  [{ a: { to: {} } }, 'topics.a: a destination has this name too'],
  [{ t: { to: { b: {} } } }, 'topics.t.to: "b" is not a destination'],
  [{ t: { to: ['a'] } }, 'topics.t.to: expected subscribers such as { crm: {} }'],
  [{ t: { to: { a: { wen: down } } } }, /topics.t.to.a: .*"wen"/],
  [{ t: { to: {}, schema: {} } }, 'topics.t.schema: expected a Standard Schema'],
  [{ ['t'.repeat(256)]: { to: {} } }, 'up to 255 bytes'],
])('wrong topics are refused on opening (%#)', async (topics, message) => {
  await expect(open(inboxes('a').destinations, { topics })).rejects.toThrow(message);
});

test('a map that would pass on a rounded number is refused, and one that leaves it out is not', async () => {
  const to = (map) => ({ to: { a: { map } } });
  const topics = {
    whole: to((message) => message.payload().order),
    part: to((message) => message.payload().order.sku),
    text: to((message) => message.body),
  };
  const broker = await open({ a: handler(() => {}) }, { topics });
  const json = '{"order":{"id":12345678901234567891,"sku":"A-1"}}';
  await expect(broker.publish('whole', json)).rejects.toMatchObject({
    code: 'invalid_body',
    message: expect.stringMatching(/"12345678901234567891", which would be rounded/),
  });
  for (const id of ['-12345678901234567891', '1000000000000000000000001', '123456789012345678901234567'])
    await expect(broker.publish('whole', `{"order":{"id":${id}}}`)).rejects.toThrow('would be rounded');
  await broker.publish('part', json);
  await broker.publish('text', json);
  await broker.publish('text', '[2027-01-04] order 12345678901234567891');
  expect(await count(broker)).toBe(3);
});
