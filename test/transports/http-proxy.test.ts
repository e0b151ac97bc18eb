import undiciTimers from 'undici/lib/util/timers.js';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { http } from '../../src/index.js';
import { proxiesInEnvironment } from '../../src/transports/http/proxies.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { startSdk, traceparentOf } from '../support/sdk.js';
import { HOUR, hang, SECOND, sendAndSettle } from '../support/steps.js';

let crm = null;
/** It answers by itself and forwards nothing, so a reply tells which way its request went. */
let proxy = null;

beforeEach(async () => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  crm = await receiver(() => ({ body: 'direct' }));
  proxy = await receiver(() => ({ body: 'proxied' }));
});

afterEach(() => vi.unstubAllEnvs());

async function settle(url, options = {}) {
  return sendAndSettle(await open({ crm: http({ url, retry: false, ...options }) }), 'crm', 'order');
}

test.each(['http_proxy', 'HTTP_PROXY'])('%s sends the request to the proxy', async (name) => {
  vi.stubEnv(name, proxy.url);
  const { reply, key } = await settle(`${crm.url}/orders?a=1`);
  expect(reply.text()).toBe('proxied');
  expect(proxy.requests).toMatchObject([
    {
      method: 'POST',
      url: `${crm.url}/orders?a=1`,
      body: 'order',
      headers: { host: new URL(crm.url).host, 'idempotency-key': key },
    },
  ]);
});

test("the proxy is given its URL's credentials", async () => {
  vi.stubEnv('HTTP_PROXY', proxy.url.replace('//', '//user:p%40ss@'));
  await settle(crm.url);
  expect(proxy.requests[0].headers['proxy-authorization']).toBe(`Basic ${btoa('user:p@ss')}`);
});

test("beside undici's instrumentation, a proxied request has one traceparent and no span with its URL", async () => {
  const sdk = startSdk({ undici: true });
  vi.stubEnv('HTTP_PROXY', proxy.url);
  await settle(crm.url);
  const [attempt] = await sdk.named('process crm');
  expect(proxy.requests[0].headers.traceparent).toBe(traceparentOf(attempt));
  expect(sdk.spans.map(({ name }) => name).sort()).toEqual(['process crm', 'send crm']);
});

test('a proxy can be given as host:port', async () => {
  vi.stubEnv('HTTP_PROXY', new URL(proxy.url).host);
  expect((await settle(crm.url)).reply.text()).toBe('proxied');
});

test.each(['http:', 'https:'])("a proxy's 407 for %s was certainly not applied", async (scheme) => {
  const strict = await receiver(() => ({ status: 407, body: 'Who are you?' }));
  strict.server.on('connect', (_request, socket) => socket.end('HTTP/1.1 407 Who Are You\r\n\r\n'));
  vi.stubEnv('HTTP_PROXY', strict.url);
  const { attempts } = await settle(crm.url.replace('http:', scheme));
  expect(attempts).toMatchObject([{ outcome: 'transient', code: 'HTTP 407' }]);
});

test('a request through a proxy can take longer than five minutes', async () => {
  const slow = await receiver(hang);
  vi.stubEnv('HTTP_PROXY', slow.url);
  const settled = settle(crm.url, { timeoutMs: HOUR });
  const { response } = await slow.request();
  // undici's timeouts run on a clock of its own. The first tick starts them.
  for (const ms of [0, 600 * SECOND]) undiciTimers.tick(ms);
  response.end('at last');
  expect((await settled).reply?.text()).toBe('at last');
});

test('NO_PROXY exempts a host', async () => {
  vi.stubEnv('HTTP_PROXY', proxy.url);
  vi.stubEnv('NO_PROXY', '127.0.0.1');
  expect((await settle(crm.url)).reply.text()).toBe('direct');
});

test.each([
  ['*', true],
  ['erp.test, CRM.example', true],
  ['.example', true],
  ['*.example:443', true],
  ['crm.example:80', false],
  ['rm.example', false],
])('NO_PROXY=%s exempts https://crm.example: %s', (exempt, isExempt) => {
  vi.stubEnv('HTTP_PROXY', proxy.url);
  vi.stubEnv('NO_PROXY', exempt);
  expect(proxiesInEnvironment()(new URL('https://crm.example'))).toBe(isExempt ? undefined : proxy.url);
});

test.each(['::1', '[::1]', '[::1]:8080'])('NO_PROXY=%s exempts an IPv6 address', (exempt) => {
  vi.stubEnv('HTTP_PROXY', proxy.url);
  vi.stubEnv('NO_PROXY', `localhost,${exempt}`);
  expect(proxiesInEnvironment()(new URL('http://[::1]:8080'))).toBeUndefined();
});

test('HTTPS_PROXY is asked for a tunnel, and its refusal is transient', async () => {
  const tunnels = [];
  proxy.server.on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.end('HTTP/1.1 503 Service Unavailable\r\n\r\n');
  });
  vi.stubEnv('HTTPS_PROXY', proxy.url);
  const { attempts } = await settle(crm.url.replace('http:', 'https:'));
  expect(tunnels).toEqual([new URL(crm.url).host]);
  expect(attempts).toMatchObject([{ outcome: 'transient', error: expect.stringContaining('503') }]);
});

test('a proxy variable that is no URL fails the attempt, and its password is not stored', async () => {
  vi.stubEnv('HTTP_PROXY', 'http://user:hunter2@');
  const message = await settle(crm.url);
  expect(message.attempts).toMatchObject([
    { outcome: 'transient', error: expect.stringContaining('HTTP_PROXY') },
  ]);
  expect(JSON.stringify(message)).not.toContain('hunter2');
  expect(crm.requests).toEqual([]);
});
