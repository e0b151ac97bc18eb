import { describe, expect, test } from 'vitest';
import { receiver } from '../support/receiver.js';
import { inTurn, range } from '../support/steps.js';
import { envelope, OK, oauth2, protocols, sender, sent, tokenEndpoint } from './protocols.js';

const REQUIRED = { status: 403, headers: { 'x-csrf-token': 'Required' } };

/** As SAP Gateway: a token is good only with its session's cookies, and only until `expire()`. */
async function gateway({ answer = () => OK, admits = () => true } = {}) {
  let session = 1;
  const server = await receiver(({ method, headers }) => {
    if (!admits(headers)) return 401;
    const [token, cookies] = [
      `token-${session}`,
      [`SAP_SESSIONID=s${session}`, 'sap-usercontext=sap-client=100'],
    ];
    if (method === 'GET' && headers['x-csrf-token'] === 'Fetch') {
      const setCookie = cookies.map((cookie) => `${cookie}; path=/; HttpOnly`);
      return { status: 405, headers: { 'x-csrf-token': token, 'set-cookie': setCookie } };
    }
    return headers['x-csrf-token'] === token && headers.cookie?.endsWith(cookies.join('; '))
      ? answer()
      : REQUIRED;
  });
  return { ...server, expire: () => session++ };
}

describe.each(protocols)('%s', (_, protocol) => {
  test('one authenticated fetch serves every request, with all its cookies', async () => {
    const sap = await gateway({
      admits: ({ authorization }) => authorization === `Basic ${btoa('shop:pw')}`,
    });
    const auth = { type: 'basic', username: 'shop', password: 'pw' };
    const { send } = await sender(protocol, { url: sap.url, csrf: true, auth });
    const messages = await Promise.all(range(1, 3).map(() => send()));
    expect(messages.map(({ state }) => state)).toEqual(Array(3).fill('delivered'));
    expect(sent(sap, 'x-csrf-token')).toEqual(['Fetch', 'token-1', 'token-1', 'token-1']);
  });

  test("the token can come from another URL, and the destination's own cookies are kept", async () => {
    const sap = await gateway();
    const options = {
      url: `${sap.url}/orders`,
      csrf: { url: `${sap.url}/ping` },
      headers: { cookie: 'lb=7' },
    };
    await (await sender(protocol, options)).send();
    expect(sap.requests.map(({ url }) => url)).toEqual(['/ping', '/orders']);
    expect(sent(sap, 'cookie')).toEqual(['lb=7', 'lb=7; SAP_SESSIONID=s1; sap-usercontext=sap-client=100']);
  });

  test('cookies that were deleted or replaced are not sent back', async () => {
    const fetched = [
      'gone=1; Max-Age=0',
      'negative=1; max-age=-1',
      'old=deleted; expires=Thursday, 01-Jan-1970 00:00:01 GMT',
      'session=first; Path=/',
      'session=second; Path=/',
      'session=; Path=/old; Max-Age=0',
      'outranked=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT',
      // Still to come by the server's clock.
      'skewed=1; Expires=Mon, 01 Jan 2001 01:00:00 GMT',
    ];
    const date = 'Mon, 01 Jan 2001 00:00:00 GMT';
    const later = ['session=third; Path=/', 'outranked=; Max-Age=0'];
    const sap = await receiver(
      inTurn(
        { headers: { date, 'x-csrf-token': 'token', 'set-cookie': fetched } },
        { ...OK, headers: { ...OK.headers, 'set-cookie': later } },
      ),
    );
    const { send } = await sender(protocol, { url: sap.url, csrf: true });
    await send();
    await send();
    expect(sent(sap, 'cookie')).toEqual([
      undefined,
      'session=second; outranked=1; skewed=1',
      'session=third; skewed=1',
    ]);
  });

  test("the fetch carries nothing that would spend the message's key or fence", async () => {
    const sap = await gateway();
    const { send } = await sender(protocol, { url: sap.url, csrf: true, fence: true });
    await send({ entity: 'x', headers: { 'if-match': '"7"' } });
    const names = Object.keys(sap.requests[0].headers);
    expect(names.filter((name) => /key|lastword|content|action|match/.test(name))).toEqual([]);
  });

  test('an expired token is fetched again, and the request resent within the attempt', async () => {
    const sap = await gateway();
    const { send } = await sender(protocol, { url: sap.url, csrf: true });
    await send();
    sap.expire();
    expect((await send()).attempts).toMatchObject([{ outcome: 'success' }]);
    expect(sent(sap, 'x-csrf-token').slice(2)).toEqual(['token-1', 'Fetch', 'token-2']);
  });

  test.each([
    ['that asks for a token is resent only once', REQUIRED, ['Fetch', 'token-1', 'Fetch', 'token-1']],
    ['for any other reason is not resent', 403, ['Fetch', 'token-1']],
  ])('a 403 %s', async (_, refusal, tokens) => {
    const sap = await gateway({ answer: () => refusal });
    const { send } = await sender(protocol, { url: sap.url, csrf: true });
    expect((await send()).fault).toMatchObject({ kind: 'rejected', code: 'HTTP 403' });
    expect(sent(sap, 'x-csrf-token')).toEqual(tokens);
  });

  test('a fetch that gives no token is transient', async () => {
    const sap = await receiver(inTurn(500, { headers: { 'x-csrf-token': 'good' } }, OK));
    const { send } = await sender(protocol, { url: sap.url, csrf: true, idempotent: false });
    expect((await send()).attempts).toMatchObject([{ outcome: 'transient' }, { outcome: 'success' }]);
  });

  test('an OAuth2 token that the fetch finds revoked is renewed', async () => {
    const sap = await gateway({ admits: ({ authorization }) => authorization === 'Bearer access-token-2' });
    const { send } = await sender(protocol, {
      url: sap.url,
      csrf: true,
      auth: oauth2(await tokenEndpoint()),
    });
    expect((await send()).attempts).toMatchObject([{ outcome: 'success' }]);
  });

  test('a wrong password faults the message if 401 is not among the statuses to retry', async () => {
    const sap = await gateway({ admits: () => false });
    const auth = { type: 'basic', username: 'shop', password: 'wrong' };
    const { attempts } = await (
      await sender(protocol, { url: sap.url, csrf: true, auth, retry: { statuses: [503] } })
    ).send();
    expect(attempts).toMatchObject([{ outcome: 'rejected', status: 401 }]);
  });

  test("the client number in a reply is not taken for a cookie's secret", async () => {
    const body = envelope('<link>/orders/1?sap-client=100</link>');
    const sap = await gateway({ answer: () => ({ body }) });
    const { reply } = await (await sender(protocol, { url: sap.url, csrf: true })).send();
    expect(reply.text()).toBe(body);
  });
});
