import { once } from 'node:events';
import { describe, expect, test, vi } from 'vitest';
import { http, soap } from '../../src/index.js';
import { OK, oauth2 } from '../auth/protocols.js';
import { ordersWsdl } from '../soap/orders-wsdl.js';
import { internet } from '../support/internet.js';
import { attemptAsMember, groupLimits } from '../support/members.js';
import { receiver } from '../support/receiver.js';
import { ca, cert, key, secureReceiver } from '../support/secure-receiver.js';
import { hang, inTurn, range, reset } from '../support/steps.js';

/** The sockets that a server has accepted, in order. It never closes an idle one itself. */
function socketsOf({ server }) {
  const sockets = [];
  server.keepAliveTimeout = 600_000;
  server.on('connection', (socket) => sockets.push(socket));
  return sockets;
}

const closed = (socket) => socket.closed || once(socket, 'close');

test('members on one origin use one socket, which outlives each of them', async () => {
  const shop = await receiver(({ url }) =>
    url === '/token'
      ? { body: '{"access_token":"t"}' }
      : url === '/wsdl'
        ? { body: ordersWsdl(shop.url) }
        : OK,
  );
  const [sockets, group] = [socketsOf(shop), groupLimits()];
  const members = [
    http({ url: shop.url, auth: oauth2(shop) }),
    soap({ wsdl: `${shop.url}/wsdl`, operation: 'submit' }),
    ...range(1, 20).map((each) => http({ url: `${shop.url}/${each}` })),
  ];
  for (const member of members) expect((await attemptAsMember(member, group)).kind).toBe('success');
  // A request that follows its token's at once finds that socket still resting.
  expect(sockets.length).toBeLessThanOrEqual(2);
  await group.sockets.close();
  await Promise.all(sockets.map(closed));
});

describe.each([
  ['directly', 'any', false],
  ['through a proxy', 'any', true],
  ['through tunnels', 'public', true],
])('%s', (_, network, isProxied) => {
  test('the least recently used socket is closed, over all origins', async () => {
    const net = internet({ a: ['93.184.215.1'], b: ['93.184.215.2'], c: ['93.184.215.3'] });
    const shop = await net.receiver();
    const sockets = socketsOf(isProxied ? await net.proxy() : shop);
    const group = groupLimits({ maxIdle: 2, network });
    const visit = async (...hosts) => {
      for (const host of hosts)
        expect((await attemptAsMember(http({ url: shop.at(host) }), group)).kind).toBe('success');
    };

    await visit('a', 'b', 'a', 'c');
    await closed(sockets[1]);
    await visit('a', 'c');
    expect(sockets.map((socket) => socket.closed)).toEqual([false, true, false]);
  });
});

test('a burst leaves no more than maxIdle sockets', async () => {
  const shop = await receiver(hang);
  const [sockets, group] = [socketsOf(shop), groupLimits({ maxIdle: 3 })];
  const attempts = range(1, 10).map(() => attemptAsMember(http({ url: shop.url }), group));
  await shop.request(10);
  for (const { response } of shop.requests) response.end();
  await Promise.all(attempts);
  await vi.waitFor(() => expect(sockets.filter((socket) => !socket.closed)).toHaveLength(3), 20_000);
});

test('only members with equal TLS settings share a socket, or a TLS session', async () => {
  const shop = await secureReceiver({ requestCert: true, rejectUnauthorized: false });
  const [sockets, group] = [socketsOf(shop), groupLimits()];
  const attempt = (tls) => attemptAsMember(http({ url: shop.url, tls }), group);
  for (const tls of [{ ca, cert, key }, { ca }, { ca, cert, key }, { ca }]) await attempt(tls);
  expect(shop.callers.map(Boolean)).toEqual([true, false, true, false]);
  expect(sockets).toHaveLength(2);
  expect((await attempt(undefined)).code).toMatch(/CERT|SIGNATURE/);
});

test.each([
  ['was reset', reset],
  ['the server closed', { headers: { connection: 'close' } }],
  ['has the rest of a long reply in it', { body: 'x'.repeat(1_000_000) }],
])('a socket that %s is not used again', async (_, first) => {
  const shop = await receiver(inTurn(first, { body: 'second' }));
  const [sockets, group] = [socketsOf(shop), groupLimits()];
  await attemptAsMember(http({ url: shop.url }), group);
  expect((await attemptAsMember(http({ url: shop.url }), group)).reply.text()).toBe('second');
  expect(sockets).toHaveLength(2);
});

test('closing ends the requests under way, and no other leaves', async () => {
  const [shop, group] = [await receiver(hang), groupLimits()];
  const attempt = attemptAsMember(http({ url: shop.url }), group);
  await shop.request();
  await group.sockets.close();
  expect((await attempt).kind).toBe('unknown');
  expect((await attemptAsMember(http({ url: shop.url }), group)).kind).toBe('transient');
  expect(shop.requests).toHaveLength(1);
});
