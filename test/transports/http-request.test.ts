import { describe, expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { inTurn, sendAndSettle } from '../support/steps.js';

/** `optionsFor(url)` gives the destination's options. */
async function deliver(optionsFor, body = 'x', sendOptions = {}, answer = () => 200) {
  const crm = await receiver(answer);
  const broker = await open({ crm: http({ url: crm.url, retry: { delayMs: 0 }, ...optionsFor(crm.url) }) });
  const message = await sendAndSettle(broker, 'crm', body, sendOptions);
  return { message, requests: crm.requests, request: crm.requests[0] };
}

const plain = () => ({});

describe('the body', () => {
  test.each([
    ['a JSON value', { name: 'Zoë' }, '{"name":"Zoë"}', 'application/json'],
    [
      'JSON text',
      '{ "id": 12345678901234567890 }\r\n',
      '{ "id": 12345678901234567890 }\r\n',
      'application/json',
    ],
    ['XML', '<a  id="007">\r\n&#65;</a>', '<a  id="007">\r\n&#65;</a>', 'application/xml; charset=utf-8'],
    ['bytes', new Uint8Array([0, 255, 128]), [0, 255, 128], 'application/octet-stream'],
  ])('%s is posted exactly, with a fitting content type', async (_, body, bytes, contentType) => {
    const { request } = await deliver(plain, body);
    expect(request).toMatchObject({ method: 'POST', headers: { 'content-type': contentType } });
    expect(request.bytes).toEqual(Buffer.from(bytes));
  });

  test.each([
    ['PUT', 'x'],
    ['PATCH', 'x'],
    ['DELETE', 'x'],
    ['GET', ''],
  ])('method %s is used, and carries %j', async (method, body) => {
    expect((await deliver(() => ({ method }))).request).toMatchObject({ method, body });
  });
});

describe('the url', () => {
  test('a function is given the message', async () => {
    const { request } = await deliver(
      (base) => ({
        url: ({ body, entity, attempt }) => new URL(`/${body.kind}/${entity}?try=${attempt}`, base),
      }),
      { kind: 'orders' },
      { entity: 4711 },
    );
    expect(request.url).toBe('/orders/4711?try=1');
  });

  test.each([
    ['text', (url) => url],
    ['a URL object', (url) => new URL(url)],
  ])('placeholders in %s are filled, and their values stay text', async (_, form) => {
    const { request, message } = await deliver(
      (base) => ({ url: form(`${base}/orders/{entity}?v={version}&id={id}`) }),
      'x',
      { entity: 'a/b?c#d&é $&', version: '2027-01-01T00:00:00+01:00' },
    );
    expect(request.url).toBe(
      `/orders/a%2Fb%3Fc%23d%26%C3%A9%20%24%26?v=2027-01-01T00%3A00%3A00%2B01%3A00&id=${message.id}`,
    );
  });

  test.each([
    ['lacks the value of a placeholder', (base) => `${base}/orders/{entity}`, {}],
    ['would climb out of the path', (base) => `${base}/orders/{entity}/lines`, { entity: '..' }],
    ['makes the function return no URL', () => () => undefined, {}],
  ])('a message that %s faults without a request', async (_, url, options) => {
    const { message, requests } = await deliver((base) => ({ url: url(base) }), 'x', options);
    expect(message.fault).toMatchObject({ kind: 'rejected', code: 'invalid_url' });
    expect(requests).toEqual([]);
  });

  test.each([
    ['no scheme', 'crm.example/orders'],
    ['another scheme', 'ftp://crm.example/'],
    ['an unknown placeholder', 'https://crm.example/{order}'],
    ['a placeholder in the host', 'https://{entity}.example/'],
    ['credentials', 'https://user:hunter2@crm.example/'],
  ])('one with %s is refused by http(), without being shown', (_, url) => {
    expect(() => http({ url })).toThrow(expect.objectContaining({ code: 'invalid_option' }));
    expect(() => http({ url })).toThrow(/url: (?!.*(hunter2|\.example))/);
  });
});

describe('headers', () => {
  test("the destination's and the message's are both sent, and the message's win", async () => {
    const { request } = await deliver(
      () => ({ headers: { Authorization: 'Bearer t', 'X-Tenant': 'default', 'Content-Type': 'text/csv' } }),
      'x',
      { headers: { 'x-TENANT': 'acme' } },
    );
    expect(request.headers).toMatchObject({
      authorization: 'Bearer t',
      'x-tenant': 'acme',
      'content-type': 'text/csv',
    });
  });

  test('a function is called for each attempt, so a token can be renewed', async () => {
    const headers = async ({ attempt }) => ({ authorization: `Bearer ${attempt}` });
    const { requests } = await deliver(() => ({ headers }), 'x', {}, inTurn(503, 200));
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer 1', 'Bearer 2']);
  });

  test('a function that fails is retried even when not idempotent, since nothing was sent', async () => {
    const headers = inTurn(() => Promise.reject(new Error('no token')), {});
    const { message, requests } = await deliver(() => ({ headers, idempotent: false }));
    expect(message.attempts).toMatchObject([
      { outcome: 'transient', error: 'no token' },
      { outcome: 'success' },
    ]);
    expect(requests).toHaveLength(1);
  });

  test('a value with a line break is refused by http(), without being shown', () => {
    const make = () => http({ url: 'https://crm.example/', headers: { authorization: 'hunter2\r\nx: y' } });
    expect(make).toThrow(expect.objectContaining({ code: 'invalid_header' }));
    expect(make).toThrow(/^(?!.*hunter2).*authorization/s);
  });

  test('keyHeader renames and quotes the wire key', async () => {
    const { request, message } = await deliver(() => ({ keyHeader: { name: 'X-Request-ID', quoted: true } }));
    expect(request.headers['x-request-id']).toBe(`"${message.key}"`);
    expect(request.headers).not.toHaveProperty('idempotency-key');
  });
});
