// What the requests for a token, a CSRF token and a WSDL have in common.
import { describe, expect, test } from 'vitest';
import { http, soap } from '../../src/index.js';
import { ordersWsdl } from '../soap/orders-wsdl.js';
import { receiver } from '../support/receiver.js';
import { failed, openTimed, SECOND } from '../support/steps.js';
import { OK, ORDER, oauth2, protocols, sender, sent, tokenEndpoint } from './protocols.js';

const kinds = [
  ['a token', (side, options) => http({ url: side.url, auth: oauth2(side), ...options })],
  ['a CSRF token', (side, options) => http({ url: side.url, csrf: true, ...options })],
  ['a WSDL', (side, options) => soap({ wsdl: side.url, ...options })],
];
const agents = [
  [undefined, 'lastword'],
  [{ 'User-Agent': 'shop/2' }, 'shop/2'],
];

describe.each(kinds)('the request for %s', (_, destination) => {
  async function refused(answer, options = {}) {
    const side = await receiver(() => answer);
    const timed = await openTimed({ erp: destination(side, options) });
    const message = await failed(timed.broker, (await timed.broker.send('erp', ORDER)).id);
    return { ...timed, side, message };
  }

  test.each(agents)('with the headers %j has the User-Agent %s', async (headers, agent) => {
    expect(sent((await refused(500, { headers })).side, 'user-agent')).toEqual([agent]);
  });

  test.each([429, 503])('holds the destination for the Retry-After of a %i', async (status) => {
    const answer = { status, headers: { 'retry-after': '120' }, body: 'not-to-be-stored' };
    const { broker, clock, advance, message } = await refused(answer);
    expect(message).toMatchObject({
      dueAt: clock.now() + 120 * SECOND,
      attempts: [{ outcome: 'transient' }],
    });
    expect(JSON.stringify(message)).not.toContain(answer.body);
    const { id } = await broker.send('erp', ORDER);
    await advance(120 * SECOND - 1);
    expect((await broker.get(id)).state).toBe('pending');
  });
});

describe.each(protocols)('a message by %s', (_, protocol) => {
  test.each(agents)('with the headers %j has the User-Agent %s', async (headers, agent) => {
    const erp = await receiver(() => OK);
    await (await sender(protocol, { url: erp.url, headers })).send();
    expect(sent(erp, 'user-agent')).toEqual([agent]);
  });
});

test('a WSDL that breaks off is fetched again, and not taken for a wrong one', async () => {
  const side = await receiver((_request, response) => {
    response.socket.end('HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n<definitions');
  });
  const { send } = await sender(soap, { wsdl: side.url });
  expect((await send()).fault).toMatchObject({ kind: 'exhausted', code: 'wsdl_unavailable' });
});

test('an OAuth2 token that the fetch of a WSDL finds revoked is renewed', async () => {
  const erp = await receiver(({ method, headers }) => {
    if (headers.authorization !== 'Bearer access-token-2') return 401;
    return method === 'GET' ? { body: ordersWsdl(erp.url) } : OK;
  });
  const auth = oauth2(await tokenEndpoint());
  const { send } = await sender(soap, { wsdl: erp.url, operation: 'submit', auth });
  expect((await send()).attempts).toMatchObject([{ outcome: 'success' }]);
});
