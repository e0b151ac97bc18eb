import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { group, http, soap } from '../../src/index.js';
import { isPublic } from '../../src/transports/http/public-address.js';
import { OK, oauth2, protocols, sender, tokenEndpoint } from '../auth/protocols.js';
import { ordersWsdl, wsdlFile } from '../soap/orders-wsdl.js';
import { internet } from '../support/internet.js';
import { attemptAsMember, groupLimits } from '../support/members.js';
import { ca, secureReceiver } from '../support/secure-receiver.js';

// No address in this file is ever dialled: `internet` sends every connection to a server of the test's own.
const PUBLIC = '93.184.215.14';
const PUBLIC_V6 = '2606:2800:21f::1';
const NAMES = { 'shop.example': [PUBLIC], 'inside.example': ['10.1.2.3'] };

const deliver = async (protocol, options) =>
  (await sender(protocol, { network: 'public', idempotent: false, ...options })).send();

function expectRefusal(message) {
  expect(message.fault).toMatchObject({
    kind: 'rejected',
    code: 'address_not_public',
    reason: expect.stringContaining("network: 'any'"),
  });
  expect(message.attempts).toMatchObject([{ outcome: 'rejected' }]);
}

describe('an address', () => {
  test.each([PUBLIC, '172.32.0.1', PUBLIC_V6, `::ffff:${PUBLIC}`, '64:ff9b::5db8:d70e'])(
    '%s is public',
    (address) => {
      expect(isPublic(address)).toBe(true);
    },
  );

  test.each([
    ...[
      '0.0.0.0',
      '0.1.2.3',
      '10.0.0.1',
      '100.64.0.1',
      '127.0.0.1',
      '127.255.0.9',
      '169.254.1.1',
      '172.16.0.1',
    ],
    ...[
      '172.31.255.255',
      '192.168.0.1',
      '192.0.0.8',
      '198.18.0.1',
      '224.0.0.1',
      '255.255.255.255',
      '168.63.129.16',
    ],
    ...[
      '::',
      '::1',
      'fe80::1',
      'fe80::1%eth0',
      'fc00::1',
      'fd12::1',
      'fec0::1',
      'ff02::1',
      '2001:db8::1',
      '4000::1',
    ],
    ...['::ffff:127.0.0.1', '::ffff:a00:1', '::7f00:1', '::127.0.0.1', '::ffff:0:a00:1', '64:ff9b::a00:1'],
    ...['64:ff9b:1::5db8:d70e', '2002:7f00:1::1', '2002:a00:1::', '2001:0:5db8:d70e::1', '', 'shop.example'],
  ])('%s is not', (address) => {
    expect(isPublic(address)).toBe(false);
  });
});

describe.each(protocols)("%s with network: 'public'", (_, protocol) => {
  test.each(['shop.example', PUBLIC, `[${PUBLIC_V6}]`])('delivers to %s', async (host) => {
    const shop = await internet(NAMES).receiver(() => OK);
    expect((await deliver(protocol, { url: shop.at(host) })).state).toBe('delivered');
    expect(shop.requests[0].headers.host).toBe(`${host}:${shop.port}`);
  });

  test('refuses a private name, and does not tell its address', async () => {
    const net = internet(NAMES);
    const shop = await net.receiver(() => OK);
    const message = await deliver(protocol, { url: shop.at('inside.example') });
    expectRefusal(message);
    expect(message.fault.reason).toContain('inside.example');
    expect(JSON.stringify(message)).not.toContain('10.1.2.3');
    expect(net.dialled).toEqual([]);
  });

  test.each([
    ['token', (url) => ({ auth: oauth2({ url }) })],
    ['CSRF', (url) => ({ csrf: { url } })],
  ])('refuses a private %s endpoint', async (_, optionsFor) => {
    const net = internet(NAMES);
    const [shop, inside] = [await net.receiver(() => OK), net.add(await tokenEndpoint())];
    for (const url of [inside.url, inside.at('inside.example')])
      expectRefusal(await deliver(protocol, { url: shop.at('shop.example'), ...optionsFor(url) }));
    expect(net.dialled).toEqual([]);
  });
});

describe('the guard', () => {
  test.each([
    ...[
      '127.0.0.1',
      '127.1',
      '2130706433',
      '0x7f000001',
      '0177.0.0.1',
      '127.0.0.1.',
      '%31%32%37.0.0.1',
      '①②⑦.0.0.1',
    ],
    ...['0', '[::1]', '[::]', '[0:0:0:0:0:ffff:127.0.0.1]', '[64:ff9b::127.0.0.1]', '[2002:7f00:1::]'],
  ])('refuses the address %s', async (host) => {
    const net = internet();
    const shop = await net.receiver();
    expectRefusal(await deliver(http, { url: () => shop.at(host) }));
    expect(net.dialled).toEqual([]);
  });

  test.each([[[PUBLIC, '127.0.0.1']], [['::1', PUBLIC]], [['::ffff:10.0.0.1']]])(
    'refuses a name that resolves to %j',
    async (addresses) => {
      const net = internet({ 'shop.example': addresses });
      const shop = await net.receiver();
      for (const url of [shop.at('shop.example'), `https://shop.example:${shop.port}`])
        expectRefusal(await deliver(http, { url }));
      expect(net.dialled).toEqual([]);
    },
  );

  test('dials the address that it checked, and checks again for each socket', async () => {
    const answers = [[PUBLIC], ['127.0.0.1']];
    const net = internet({ 'shop.example': () => answers.shift() });
    const shop = await net.receiver(() => ({ headers: { connection: 'close' } }));
    const { send } = await sender(http, { url: shop.at('shop.example'), network: 'public' });
    expect((await send()).state).toBe('delivered');
    expectRefusal(await send());
    expect(net.dialled).toEqual([PUBLIC]);
  });

  test('retries a name that does not resolve', async () => {
    const shop = await internet().receiver();
    const { attempts } = await deliver(http, { url: shop.at('gone.example') });
    expect(attempts).toMatchObject(Array(3).fill({ outcome: 'transient', code: 'ENOTFOUND' }));
  });

  test('is not led inside by a redirect', async () => {
    const net = internet(NAMES);
    const inside = await net.receiver();
    const shop = await net.receiver(() => ({ status: 307, headers: { location: inside.url } }));
    expect((await deliver(http, { url: shop.at('shop.example') })).fault.code).toBe('HTTP 307');
    expect(net.dialled).toEqual([PUBLIC]);
  });
});

describe('behind a proxy on a private address', () => {
  test.each(['inside.example', '127.0.0.1', '[::1]'])('the proxy is not asked for %s', async (host) => {
    const net = internet(NAMES);
    const [proxy, shop] = [await net.proxy(), await net.receiver()];
    for (const scheme of ['http', 'https'])
      expectRefusal(await deliver(http, { url: `${scheme}://${host}:${shop.port}` }));
    expect([net.dialled, proxy.tunnels, proxy.requests]).toEqual([[], [], []]);
  });

  test.each([
    [[PUBLIC_V6, PUBLIC], PUBLIC],
    [[PUBLIC_V6], `[${PUBLIC_V6}]`],
  ])('of %j the proxy is given %s, and only the receiver the name', async (addresses, target) => {
    const net = internet({ 'shop.example': addresses });
    const [proxy, shop] = [await net.proxy(), await net.receiver()];
    await deliver(http, { url: `${shop.at('shop.example')}/orders` });
    expect([proxy.tunnels, proxy.requests]).toEqual([[`${target}:${shop.port}`], []]);
    expect(shop.requests).toMatchObject([{ url: '/orders', headers: { host: `shop.example:${shop.port}` } }]);
  });

  test('the certificate is checked against the name', async () => {
    const net = internet({ localhost: [PUBLIC], 'shop.example': [PUBLIC] });
    const [proxy, shop] = [await net.proxy(), net.add(await secureReceiver(), 'https')];
    const to = (host) => deliver(http, { url: shop.at(host), tls: { ca }, retry: false });
    expect((await to('localhost')).state).toBe('delivered');
    expect((await to('shop.example')).attempts).toMatchObject([{ code: 'ERR_TLS_CERT_ALTNAME_INVALID' }]);
    expect(proxy.tunnels).toEqual(Array(2).fill(`${PUBLIC}:${shop.port}`));
  });

  test('NO_PROXY goes by the name, and does not lift the guard', async () => {
    const net = internet(NAMES);
    const [proxy, shop] = [await net.proxy(), await net.receiver()];
    vi.stubEnv('NO_PROXY', 'other.test, .example');
    expect((await deliver(http, { url: shop.at('shop.example') })).state).toBe('delivered');
    expectRefusal(await deliver(http, { url: shop.at('inside.example') }));
    expect([net.dialled, proxy.tunnels]).toEqual([[PUBLIC], []]);
  });
});

describe('a WSDL', () => {
  const call = (wsdl) => deliver(soap, { wsdl, operation: 'submit' });
  const importing = (location) =>
    `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><import location="${location}"/></definitions>`;

  test('is not fetched from a private address', async () => {
    const net = internet(NAMES);
    const inside = await net.receiver(() => ({ body: ordersWsdl() }));
    expectRefusal(await call(inside.at('inside.example')));
    expect(net.dialled).toEqual([]);
  });

  test.each([
    ['import from', importing],
    ['name', ordersWsdl],
  ])('cannot %s a private address', async (_, documentFor) => {
    const net = internet(NAMES);
    const inside = await net.receiver(() => OK);
    const shop = await net.receiver(() => ({ body: documentFor(inside.url) }));
    expectRefusal(await call(shop.at('shop.example')));
    expect(net.dialled).toEqual([PUBLIC]);
  });

  test('is read from a file only if that is given as a URL object', async () => {
    const shop = await internet(NAMES).receiver(() => OK);
    const path = wsdlFile(ordersWsdl(shop.at('shop.example')));
    const attempt = (wsdl) =>
      attemptAsMember(soap({ wsdl, operation: 'submit' }), groupLimits({ network: 'public' }));
    for (const text of [path, pathToFileURL(path).href])
      expect(await attempt(text)).toMatchObject({
        kind: 'rejected',
        reason: expect.stringContaining('URL object'),
      });
    expect(await attempt(pathToFileURL(path))).toMatchObject({ kind: 'success' });
  });

  test('and its imports share one size limit', async () => {
    const padding = ' '.repeat(6 * 2 ** 20);
    const shop = await internet(NAMES).receiver(() => ({
      body: importing(`/${shop.requests.length}`) + padding,
    }));
    const outcome = await attemptAsMember(
      soap({ wsdl: shop.at('shop.example') }),
      groupLimits({ network: 'public' }),
    );
    expect(outcome).toMatchObject({ code: 'wsdl_unavailable', reason: expect.stringContaining('cut short') });
    expect(shop.requests).toHaveLength(3);
  });

  test("is not fetched from a private address by a member's read()", async () => {
    const net = internet();
    const member = soap({ wsdl: (await net.receiver()).url });
    await attemptAsMember(member, groupLimits({ network: 'public' }));
    await expect(member.read(undefined)).rejects.toMatchObject({ code: 'address_not_public' });
    expect(net.dialled).toEqual([]);
  });
});

test('a group has the guard by default', async () => {
  const net = internet(NAMES);
  const shop = await net.receiver();
  const limits = group({ resolve() {} }).openLimits();
  const attempt = (host) => attemptAsMember(http({ url: shop.at(host) }), limits);
  expect((await attempt('shop.example')).kind).toBe('success');
  expect((await attempt('inside.example')).code).toBe('address_not_public');
  await limits.sockets.close();
  expect(net.dialled).toEqual([PUBLIC]);
});

describe.each(protocols)('a %s member', (_, protocol) => {
  test("cannot lift its group's guard", async () => {
    const { url } = await internet().receiver(() => OK);
    const outcome = await attemptAsMember(
      protocol({ url, network: 'any' }),
      groupLimits({ network: 'public' }),
    );
    expect(outcome.code).toBe('address_not_public');
  });

  test('with a guard of its own does not reuse a socket that was dialled without one', async () => {
    const inside = await internet(NAMES).receiver(() => OK);
    const [url, limits] = [inside.at('inside.example'), groupLimits()];
    expect((await attemptAsMember(protocol({ url }), limits)).kind).toBe('success');
    expect((await attemptAsMember(protocol({ url, network: 'public' }), limits)).code).toBe(
      'address_not_public',
    );
    expect(inside.requests).toHaveLength(1);
  });
});
