import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { subfolderOf } from '../../src/store/level/layout.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { inTurn, sendAndSettle } from '../support/steps.js';

const LIMIT = 16 * 1024 * 1024;

async function settle(answers, options = {}) {
  const crm = await receiver(inTurn(...answers));
  const broker = await open({ crm: http({ url: crm.url, retry: { delayMs: 0 }, ...options }) });
  return sendAndSettle(broker, 'crm');
}

const gzipped = (body) => ({ headers: { 'content-encoding': 'gzip' }, body });

test('a reply has its status, headers and bytes, and reads as text and JSON', async () => {
  const { reply } = await settle([
    { status: 201, headers: { Location: '/orders/1' }, body: '{"name":"Zoë"}' },
  ]);
  expect(reply).toMatchObject({ status: 201, headers: { location: '/orders/1' }, truncated: false });
  expect(Buffer.from(reply.bytes)).toEqual(Buffer.from('{"name":"Zoë"}'));
  expect(reply.text()).toBe('{"name":"Zoë"}');
  expect(reply.json()).toEqual({ name: 'Zoë' });
});

test("text() follows the reply's charset", async () => {
  const headers = { 'content-type': 'text/plain; charset=windows-1252' };
  expect((await settle([{ headers, body: Buffer.from([0x80, 0xe9]) }])).reply.text()).toBe('€é');
});

test('early hints are not taken for the reply', async () => {
  const hinting = (_request, response) => {
    response.writeEarlyHints({ link: '</a.css>; rel=preload' });
    return 201;
  };
  const { reply } = await settle([hinting]);
  expect(reply.status).toBe(201);
  expect(reply.headers).not.toHaveProperty('link');
});

test.each([301, 302, 307, 308])('a %i is a rejection, and is not followed', async (status) => {
  const elsewhere = await receiver();
  const { fault, reply } = await settle([{ status, headers: { location: elsewhere.url } }]);
  expect(fault).toMatchObject({ kind: 'rejected', reason: expect.stringContaining('redirect') });
  expect(reply.headers.location).toBe(elsewhere.url);
  expect(elsewhere.requests).toEqual([]);
});

test("neither Set-Cookie nor the destination's credentials reach the store", async () => {
  const headers = { 'Set-Cookie': ['a=cookie-secret', 'b=cookie-secret'], 'x-kept': 'kept-value' };
  const crm = await receiver(inTurn({ status: 503, headers }, { headers }));
  const path = tempFolder();
  const options = { headers: { authorization: 'header-secret' }, retry: { delayMs: 0 } };
  const broker = await open({ crm: http({ url: `${crm.url}/?key=url-secret`, ...options }) }, { path });
  expect((await broker.call('crm', 'x')).headers).not.toHaveProperty('set-cookie');
  await broker.close();
  // All is still in LevelDB's log, which is not compressed.
  const stored = readdirSync(subfolderOf(path))
    .map((file) => readFileSync(join(subfolderOf(path), file), 'latin1'))
    .join();
  expect(stored).toContain('kept-value');
  expect(stored).not.toContain('-secret');
});

describe('compression', () => {
  test('gzip is asked for, and the reply is stored decompressed', async () => {
    const { reply } = await settle([({ headers }) => gzipped(gzipSync(headers['accept-encoding']))]);
    expect(reply.text()).toContain('gzip');
    expect(reply.headers).not.toHaveProperty('content-encoding');
  });

  test('an empty reply that claims to be gzip is a success', async () => {
    expect((await settle([{ ...gzipped(), status: 204 }])).attempts).toMatchObject([{ outcome: 'success' }]);
  });

  test.each([
    ['deflate', 'in a zlib wrapper', deflateSync('some text'), false],
    ['deflate', 'with no wrapper', deflateRawSync('some text'), false],
    ['GZIP, identity, br', 'in layers', brotliCompressSync(gzipSync('some text')), false],
    ['gzip', 'plain text', 'some text', false],
    ['br', 'plain text', 'some text', false],
    ['utf-8', 'plain text', 'some text', false],
    ['gzip', 'cut short', gzipSync('some text').subarray(0, -6), true],
  ])('a reply labelled %s that is %s is a success', async (encoding, _, body, truncated) => {
    const { attempts, reply } = await settle([{ headers: { 'content-encoding': encoding }, body }]);
    expect(attempts).toMatchObject([{ outcome: 'success' }]);
    expect([reply.text(), reply.truncated]).toEqual(['some text', truncated]);
  });
});

describe('the 16 MiB limit', () => {
  const summary = ({ state, reply }) => [state, reply.bytes.length, reply.truncated];

  test('a reply of just that size is whole', async () => {
    expect(summary(await settle([{ body: Buffer.alloc(LIMIT) }]))).toEqual(['delivered', LIMIT, false]);
  });

  test('an endless reply is cut and marked', async () => {
    function* endless() {
      for (;;) yield Buffer.alloc(1024 * 1024);
    }
    const pour = (_request, response) => void Readable.from(endless()).pipe(response);
    expect(summary(await settle([pour]))).toEqual(['delivered', LIMIT, true]);
  });

  test('a gzip reply that would expand to 8 GiB is cut and marked', async () => {
    const bomb = Buffer.concat(Array(8192).fill(gzipSync(Buffer.alloc(1024 * 1024))));
    expect(summary(await settle([gzipped(bomb)]))).toEqual(['delivered', LIMIT, true]);
  });
});

describe('classify', () => {
  test('it can reject a 200, with a code and a reason', async () => {
    const classify = (reply) => ({ outcome: 'rejected', ...reply.json() });
    const { fault, reply } = await settle([{ body: '{"code":"E1","reason":"Blocked."}' }], { classify });
    expect(fault).toMatchObject({ kind: 'rejected', code: 'E1', reason: 'Blocked.' });
    expect(reply.status).toBe(200);
  });

  test.each(['transient', 'unknown'])('it can have a 200 retried as %s', async (outcome) => {
    const classify = (reply) => (reply.text() === 'busy' ? outcome : undefined);
    const { attempts } = await settle([gzipped(gzipSync('busy')), 200], { classify });
    expect(attempts).toMatchObject([{ outcome, status: 200 }, { outcome: 'success' }]);
  });

  test.each([
    [409, 'success', 'delivered'],
    [503, 'rejected', 'faulted'],
    [400, undefined, 'faulted'],
  ])('a %i classified as %s ends %s at once', async (status, outcome, state) => {
    expect(await settle([status], { classify: () => outcome })).toMatchObject({
      state,
      attempts: [{ status }],
    });
  });

  test.each([
    ['throws', (reply) => reply.json().outcome],
    ['answers nonsense', () => 'fine'],
  ])('a 200 on which it %s is an unknown outcome, not a success', async (_, classify) => {
    const { fault } = await settle([{ body: '<html>' }], { classify, idempotent: false });
    expect(fault).toMatchObject({ kind: 'outcome_unknown', code: 'classify_failed' });
  });

  test("a gateway's error page on which it throws is judged by its status", async () => {
    const answers = [{ status: 503, body: '<html>' }, { body: '{}' }];
    const { attempts } = await settle(answers, { classify: (reply) => reply.json().outcome });
    expect(attempts).toMatchObject([{ outcome: 'transient', status: 503 }, { outcome: 'success' }]);
  });
});
