import { describe, expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { batchHandler, handler, LastwordError, reject } from '../../src/index.js';
import { routes } from '../../src/server/routes/index.js';
import { open, tempFolder } from '../support/broker.js';
import { hookedStore } from '../support/hooked-store.js';
import { serve as serveListener, slowEffect } from '../support/inbox.js';
import { bearer, caller, refusal, refusedUpgrade, serve } from './serve.js';

const [ERP, SHOP] = ['the-token-of-the-erp', 'the-token-of-the-shop'];
const senders = [
  { token: ERP, to: ['crm'] },
  { token: SHOP, to: ['crm', 'stock'], name: 'shop', headers: ['X-Channel'] },
];
const destinations = (run = ({ body }) => ({ echo: body }), options = {}) => ({
  crm: handler(run, options),
  stock: handler(run),
  payroll: handler(run),
});

async function stage(given = destinations(), settings = {}) {
  const served = await serve(given, { listen: { senders }, ...settings });
  const as = (token) => connect({ url: served.url, token });
  return { ...served, erp: as(ERP), shop: as(SHOP) };
}

const SOAP = { 'content-type': 'text/xml', soapaction: '""' };
const basic = (token) => ({ authorization: `Basic ${btoa(`anyone:${token}`)}` });
const envelope = (text) =>
  '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Header>' +
  '<a:MessageID xmlns:a="http://www.w3.org/2005/08/addressing">urn:order:1</a:MessageID>' +
  `</s:Header><s:Body><order>${text}</order></s:Body></s:Envelope>`;

describe('a sender', () => {
  test.each([bearer, basic])('sends one message or a batch, and waits for it', async (login) => {
    const { post, get } = await stage();
    const one = await post('/destinations/crm/messages', { id: 1 }, login(ERP));
    expect((await get(`${one.headers.location}?wait=true`, login(ERP))).json.state).toBe('delivered');
    const waited = await post('/destinations/crm/messages?wait=true', { id: 2 }, login(ERP));
    expect(waited.json.reply.text).toBe('{"echo":{"id":2}}');
    expect((await post('/messages', [{ destination: 'crm', body: 3 }], login(ERP))).status).toBe(202);
  });

  test("is not shown a reply that its message shared with another's", async () => {
    const crm = batchHandler((messages) => `Took ${messages.map(({ body }) => body)}`, {
      max: 2,
      waitMs: 60_000,
    });
    const { broker, erp, shop } = await stage({ ...destinations(), crm });
    const { id } = await erp.send('crm', 'mine');
    await shop.send('crm', 'theirs');
    expect((await erp.settled(id)).reply.text()).toBe('');
    expect((await broker.get(id)).reply.text()).toBe('Took mine,theirs');
  });

  test('works through the client, and under a mount', async () => {
    const api = await (await open(destinations())).mount({ senders });
    const shop = connect({ url: `${(await serveListener(api.handle)).url}/lastword`, token: SHOP });
    expect((await shop.call('crm', 'a')).json()).toEqual({ echo: 'a' });
    const receipts = await shop.sendMany(['crm', 'stock'].map((destination) => ({ destination, body: 'b' })));
    for (const { id } of receipts) expect((await shop.settled(id)).state).toBe('delivered');
  });

  test('is refused on every other route that needs a token, and on the stream', async () => {
    const { ask, url, erp } = await stage();
    const { id } = await erp.send('crm', 'mine');
    const allowed = [];
    for (const { name, method, path } of routes.filter(({ needs }) => needs !== 'none')) {
      const target = path.replace(':id', id).replace(':name', 'crm');
      const { status } = await ask(method, target, method === 'POST' ? [] : undefined, bearer(ERP));
      if (status !== 403) allowed.push(name);
    }
    expect(allowed).toEqual(['send', 'sendMany', 'sendEach', 'publish', 'publishJson', 'get']);
    expect(await refusedUpgrade(url, `?id=${id}`, { headers: bearer(ERP) })).toMatchObject(
      refusal(403, 'forbidden', 'can only send'),
    );
  });

  test('has its routes marked in the OpenAPI document', async () => {
    const { paths } = (await (await stage()).get('/openapi.json')).json;
    const operations = Object.values(paths).flatMap(Object.values);
    const marked = operations.filter(({ security }) => security?.some((each) => each.sender));
    expect(marked.map(({ operationId }) => operationId)).toEqual([
      'send',
      'sendMany',
      'sendEach',
      'publish',
      'publishJson',
      'get',
    ]);
  });

  test.each(['payroll', 'missing'])('cannot send to %s, or tell whether it exists', async (name) => {
    const { post, erp, broker } = await stage();
    const detail = `This token cannot send to "${name}", only to "crm".`;
    const { json } = await post(`/destinations/${name}/messages`, 'x', bearer(ERP));
    expect(json).toMatchObject({ status: 403, detail });
    const batch = erp.sendMany(['crm', name].map((destination) => ({ destination, body: 'x' })));
    await expect(batch).rejects.toMatchObject({ index: 1, message: `Message 1 of the batch: ${detail}` });
    expect((await broker.list()).items).toEqual([]);
  });

  test("can neither get, wait for nor follow on from another's message", async () => {
    const { get, erp, shop, broker } = await stage();
    const later = { delayMs: 60_000, idempotencyKey: 'k' };
    const others = [await shop.send('crm', 'x', later), await broker.send('crm', 'x', later)];
    for (const id of [...others.map(({ id }) => id), '9-none']) {
      const { json } = await get(`/messages/${id}?wait=true`, bearer(ERP));
      expect(json).toMatchObject({ status: 404, code: 'unknown_message' });
      await expect(erp.send('crm', 'x', { relatesTo: id })).rejects.toThrow(json.detail);
    }
    const own = await erp.get((await erp.send('crm', 'x')).id);
    expect((await erp.get((await erp.send('crm', 'y', { relatesTo: own.id })).id)).relatesTo).toBe(own.key);
  });

  test.each(['order-1', 'sender/shop/=order-1', '株'.repeat(341)])(
    'has idempotency keys of its own (%#)',
    async (idempotencyKey) => {
      const { erp, shop, broker } = await stage();
      const ids = new Set([(await shop.send('crm', 'same', { idempotencyKey: 'order-1' })).id]);
      for (const each of [broker, erp]) ids.add((await each.send('crm', 'same', { idempotencyKey })).id);
      const again = await erp.send('crm', 'same', { idempotencyKey });
      expect(again).toMatchObject({ id: [...ids].at(-1), duplicate: true });
      expect([await shop.get(again.id), (await erp.get(again.id)).id]).toEqual([undefined, again.id]);
      await expect(erp.send('crm', 'other', { idempotencyKey })).rejects.toMatchObject({
        code: 'idempotency_conflict',
      });
    },
  );

  test('reads its key back as it gave it, and is refused a bad one as anyone is', async () => {
    const { shop, broker } = await stage();
    const { id } = await shop.send('crm', 'x', { idempotencyKey: 'Müller/1' });
    expect((await shop.get(id)).idempotencyKey).toBe('Müller/1');
    expect((await broker.get(id)).idempotencyKey).toBe('sender/shop/=Müller/1');
    expect(await shop.get((await shop.send('crm', 'x')).id)).not.toHaveProperty('idempotencyKey');
    const codeFor = (idempotencyKey) => shop.send('crm', 'x', { idempotencyKey }).catch(({ code }) => code);
    expect(await Promise.all(['', '\ud800', 'k'.repeat(1025)].map(codeFor))).toEqual([
      'invalid_option',
      'invalid_option',
      'limit_exceeded',
    ]);
  });

  test("that repeats another's SOAP MessageID gets its own reply", async () => {
    let runs = 0;
    const { post } = await stage(destinations(() => envelope(`reply ${++runs}`)));
    const call = async (token) => {
      const headers = { ...SOAP, ...basic(token) };
      const { text } = await post('/destinations/crm/messages?wait=true', envelope('same'), headers);
      return /reply \d/.exec(text)?.[0];
    };
    expect([await call(SHOP), await call(ERP), await call(SHOP)]).toEqual(['reply 1', 'reply 2', 'reply 1']);
  });

  test('learns what superseded its message only if it sent that too', async () => {
    const { post, erp, shop } = await stage();
    const newest = await shop.send('crm', 'new', { entity: 1, version: 9 });
    for (const headers of [{}, SOAP]) {
      const path = '/destinations/crm/messages?entity=1&version=1&wait=true';
      const { text } = await post(path, envelope('old'), { ...headers, ...bearer(ERP) });
      expect(text).toContain('was superseded.');
      expect(text).not.toContain(newest.id);
    }
    const supersederFor = async (client) =>
      (await client.settled((await client.send('crm', 'old', { entity: 1, version: 2 })).id)).supersededBy;
    expect([await supersederFor(erp), await supersederFor(shop)]).toEqual([undefined, newest.id]);
  });

  test("is told the receiver's rejection, and none of the errors on the way there", async () => {
    const run = ({ body }) =>
      body === 'bad' ? reject('No such customer.') : Promise.reject(new Error('db.internal is down'));
    const { erp, broker } = await stage(destinations(run, { retry: { attempts: 1 } }));
    await expect(erp.call('crm', 'bad')).rejects.toThrow('No such customer.');
    const failed = await erp.settled((await erp.send('crm', 'good')).id);
    expect(failed.fault.kind).toBe('exhausted');
    expect(JSON.stringify(failed)).not.toContain('db.internal');
    expect((await broker.get(failed.id)).fault.reason).toContain('db.internal');
  });

  test("is told how to settle a doubtful version, without another's version", async () => {
    const { erp, shop } = await stage();
    await shop.send('crm', 'x', { entity: 1, version: '77.9' });
    const { code, message } = await erp
      .send('crm', 'x', { entity: 1, version: '77.10' })
      .catch((error) => error);
    expect([code, message]).toEqual(['version_mismatch', expect.stringContaining('versionFormat')]);
    expect(message).not.toContain('77.9');
  });

  test('is not told why the store has failed', async () => {
    let isFull = false;
    const commit = (write) =>
      isFull ? Promise.reject(new LastwordError('store_failed', '/srv/data is full.')) : write();
    const { post, get, broker } = await stage(destinations(), { openStore: hookedStore({ commit }) });
    broker.on('error', () => {});
    isFull = true;
    const answers = [
      await post('/destinations/crm/messages', 'x', bearer(ERP)),
      await get('/health', bearer(ERP)),
    ];
    for (const { status, json, text } of answers) {
      expect([status, json.code]).toEqual([503, 'store_failed']);
      expect(text).not.toContain('/srv/data');
    }
    expect((await get('/health')).text).toContain('/srv/data');
  });

  test('sets only trace context and the headers that it was given', async () => {
    const { post, erp, shop } = await stage();
    const headers = { 'X-Channel': 'web', traceparent: '00-1' };
    const { id } = await shop.send('crm', 'x', { headers });
    expect((await shop.get(id)).headers).toEqual({ 'x-channel': 'web', traceparent: '00-1' });
    await expect(erp.send('crm', 'x', { headers })).rejects.toThrow('cannot set the header "x-channel"');
    const action = { ...bearer(SHOP), 'Lastword-Header-SOAPAction': 'urn:delete' };
    expect(await post('/destinations/crm/messages', 'x', action)).toMatchObject(
      refusal(403, 'forbidden', 'soapaction'),
    );
  });

  test('waits through a restart of the broker', async () => {
    const [path, slow] = [tempFolder(), slowEffect()];
    const { erp, broker, port } = await stage(destinations(slow.run), { path });
    const reply = erp.call('crm', 'x');
    await slow.started;
    await broker.close({ graceMs: 0 });
    await serve(destinations(), { path, listen: { port, senders: senders.toReversed() } });
    expect((await reply).json()).toEqual({ echo: 'x' });
  });

  test('with a name keeps its messages and keys under a new token, within its destinations', async () => {
    const { shop, broker } = await stage();
    const first = await shop.send('crm', 'x', { idempotencyKey: 'k' });
    const elsewhere = await shop.send('stock', 'x');
    const token = 'the-new-token-of-the-shop';
    const { url } = await broker.listen({ port: 0, senders: [{ name: 'shop', token, to: ['crm'] }] });
    expect((await connect({ url, token }).send('crm', 'x', { idempotencyKey: 'k' })).id).toBe(first.id);
    const statusOf = async ({ id }) => (await caller(url).get(`/messages/${id}`, bearer(token))).status;
    expect([await statusOf(first), await statusOf(elsewhere)]).toEqual([200, 404]);
  });
});

const erp = { token: ERP, to: ['crm'] };

test.each([
  [
    { senders: [{ ...erp, to: ['cmr'] }] },
    'senders.0.to: no destination "cmr" is configured. There are: "crm"',
  ],
  [{ senders: [{ ...erp, to: [] }] }, 'senders.0.to: expected at least one destination'],
  [{ senders: [{ ...erp, to: 'crm' }] }, 'senders.0.to: expected a list of destinations'],
  [{ senders: [{ ...erp, token: 'short' }] }, 'senders.0.token: expected at least 16 characters'],
  [{ senders: [{ ...erp, token: undefined }] }, /senders\.0\.token: .*undefined/],
  [{ senders: [{ ...erp, name: 'a/b' }] }, 'senders.0.name: expected up to 64 letters'],
  [{ senders: [erp, erp] }, 'senders.1.token: it is the same as senders.0.token'],
  [{ senders: [erp], token: ERP }, 'senders.0.token: it is the same as token'],
  [{ senders: [erp], readToken: ERP }, 'senders.0.token: it is the same as readToken'],
  [{ senders: [erp], only: 'callbacks' }, 'nothing can be sent here'],
])('bad senders are refused without their token: %j', async (options, problem) => {
  const broker = await open(destinations());
  for (const opening of [() => broker.listen({ port: 0, ...options }), () => broker.mount(options)]) {
    const error = await opening().catch((error) => error);
    expect(error).toMatchObject({ code: 'invalid_option', message: expect.not.stringContaining(ERP) });
    expect(error.message).toMatch(problem);
  }
});
