import { describe, expect, test } from 'vitest';
import { receiver } from '../support/receiver.js';
import { inTurn } from '../support/steps.js';
import { OK, protocols, sender, sent } from './protocols.js';

describe.each(protocols)('%s', (_, protocol) => {
  test('Basic credentials go with the first request, as UTF-8', async () => {
    const erp = await receiver(() => OK);
    const auth = { type: 'basic', username: 'Aladdin', password: 'sésame:ouvre' };
    const { send } = await sender(protocol, { url: erp.url, auth });
    expect((await send()).state).toBe('delivered');
    expect(sent(erp, 'authorization')).toEqual(['Basic QWxhZGRpbjpzw6lzYW1lOm91dnJl']);
  });

  test.each([
    { type: 'basic', username: 'shop', password: 'wrong' },
    { type: 'bearer', token: 'wrong' },
  ])('a 401 to $type credentials is retried, with one request for each attempt', async (auth) => {
    const erp = await receiver(() => 401);
    const { send } = await sender(protocol, { url: erp.url, auth });
    expect((await send()).attempts).toMatchObject(Array(3).fill({ outcome: 'transient', code: 'HTTP 401' }));
    expect(erp.requests).toHaveLength(3);
  });

  test('a bearer token is sent without the line break of the file that it came from', async () => {
    const erp = await receiver(() => OK);
    const { send } = await sender(protocol, { url: erp.url, auth: { type: 'bearer', token: 'abc.def\n' } });
    await send();
    expect(sent(erp, 'authorization')).toEqual(['Bearer abc.def']);
  });

  test('a token function is called for each attempt', async () => {
    const erp = await receiver(inTurn(503, OK));
    let calls = 0;
    const auth = { type: 'bearer', token: async () => `t${++calls}` };
    await (await sender(protocol, { url: erp.url, auth })).send();
    expect(sent(erp, 'authorization')).toEqual(['Bearer t1', 'Bearer t2']);
  });

  test.each([
    ['throws', () => Promise.reject(new Error('The vault is sealed.'))],
    ['returns nothing', () => undefined],
    ['returns two lines', () => 'a\r\nx-admin: yes'],
  ])('a token function that %s makes no request, and is tried again', async (_, failure) => {
    const erp = await receiver(() => OK);
    const auth = { type: 'bearer', token: inTurn(failure, 'good') };
    const { attempts } = await (await sender(protocol, { url: erp.url, auth })).send();
    expect(attempts).toMatchObject([
      { outcome: 'transient', code: 'request_not_made' },
      { outcome: 'success' },
    ]);
    expect(sent(erp, 'authorization')).toEqual(['Bearer good']);
  });

  test.each([
    [{ type: 'digest' }, "'basic', 'bearer' or 'oauth2'"],
    [{ type: 'basic', username: 'a:b', password: 'c' }, 'auth.username: cannot hold a colon'],
    [{ type: 'basic', username: 'a', password: undefined }, 'auth.password'],
    [{ type: 'bearer', token: '' }, 'auth.token'],
  ])('auth %j is refused by name', (auth, problem) => {
    expect(() => protocol({ url: 'http://127.0.0.1', auth })).toThrow(problem);
  });
});
