import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { receiver } from '../support/receiver.js';
import { hang, inTurn, range, reset } from '../support/steps.js';
import { OK, oauth2, protocols, sender, sent, tokenEndpoint } from './protocols.js';

const bearers = (...numbers) => numbers.map((number) => `Bearer access-token-${number}`);

describe.each(protocols)('%s', (_, protocol) => {
  async function setUp({ answer = () => OK, fields, auth, ...options } = {}) {
    const [erp, issuer] = [await receiver(answer), await tokenEndpoint(fields)];
    return {
      erp,
      issuer,
      ...(await sender(protocol, { url: erp.url, auth: oauth2(issuer, auth), ...options })),
    };
  }

  test('the id and the secret are form-encoded before they are Basic-encoded', async () => {
    const auth = { clientId: 'sb-shop!t1|x:y', clientSecret: 'a+b c/é%', scope: 'read write' };
    const { issuer, send } = await setUp({ auth });
    await send();
    expect(issuer.requests).toMatchObject([
      {
        method: 'POST',
        url: '/token',
        body: 'grant_type=client_credentials&scope=read+write',
        headers: {
          'content-type': 'application/x-www-form-urlencoded',
          authorization: `Basic ${btoa('sb-shop!t1|x%3Ay:a%2Bb+c/%C3%A9%25')}`,
        },
      },
    ]);
  });

  const decoded = (text) => decodeURIComponent(text.replaceAll('+', ' '));
  test.each([
    ['decodes them, as RFC 6749 has it', 'a$b+c %41:é&=', decoded],
    ['never decodes them', '4f-1c$Zq_x-9=', (text) => text],
    ['decodes them when told to, as UAA can', 'a$b+c/d=', (text, told) => (told ? decoded(text) : text)],
  ])('the id and the secret suit a server that %s', async (_, clientSecret, read) => {
    const clientId = 'sb-shop!b12|it-rt!b34';
    const { issuer, send } = await setUp({ auth: { clientId, clientSecret } });
    await send();
    const [{ headers }] = issuer.requests;
    const parts = atob(headers.authorization.slice('Basic '.length)).split(':');
    const told = headers['x-cf-encoded-credentials'] === 'true';
    expect(parts.map((part) => read(part, told))).toEqual([clientId, clientSecret]);
  });

  test('a token is replaced in time though the wall clock has been set back', async () => {
    vi.useFakeTimers({ toFake: ['Date', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const { erp, send } = await setUp({ fields: { expires_in: 3600 } });
    await send();
    vi.advanceTimersByTime(3590 * 1000);
    vi.setSystemTime(Date.now() - 3590 * 1000);
    await send();
    expect(sent(erp, 'authorization')).toEqual(bearers(1, 2));
  });

  test('the credentials can go in the body instead, beside more fields', async () => {
    const auth = { clientSecret: 'a&b=c', credentialsIn: 'body', params: { audience: 'urn:erp' } };
    const { issuer, send } = await setUp({ auth });
    await send();
    expect(sent(issuer, 'authorization')).toEqual([undefined]);
    expect(Object.fromEntries(new URLSearchParams(issuer.requests[0].body))).toEqual({
      grant_type: 'client_credentials',
      client_id: 'shop',
      client_secret: 'a&b=c',
      audience: 'urn:erp',
    });
  });

  test('attempts that start together share one fetch, and later ones its token', async () => {
    const { erp, issuer, send } = await setUp();
    await Promise.all(range(1, 10).map(() => send()));
    await send();
    expect(issuer.requests).toHaveLength(1);
    expect(sent(erp, 'authorization')).toEqual(bearers(...Array(11).fill(1)));
  });

  test.each([
    [3600, bearers(1, 1, 2)],
    ['3600', bearers(1, 1, 2)],
    [undefined, bearers(1, 1, 1)],
  ])('with expires_in %j, a token is kept until just before any expiry', async (seconds, expected) => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const { erp, send } = await setUp({ fields: { expires_in: seconds } });
    const start = Date.now();
    for (const elapsed of [0, 3500, 3590]) {
      vi.setSystemTime(start + elapsed * 1000);
      await send();
    }
    expect(sent(erp, 'authorization')).toEqual(expected);
  });

  test('a 401 gets a new token, and the same request again within the attempt', async () => {
    const { erp, send } = await setUp({ answer: inTurn(401, OK) });
    expect((await send()).attempts).toMatchObject([{ outcome: 'success' }]);
    expect(sent(erp, 'authorization')).toEqual(bearers(1, 2));
    expect(erp.requests[1].body).toBe(erp.requests[0].body);
  });

  test('a second 401 ends the attempt, and the next renews the token once more', async () => {
    const { erp, send } = await setUp({ answer: () => 401 });
    expect((await send()).attempts).toMatchObject(Array(3).fill({ outcome: 'transient', code: 'HTTP 401' }));
    expect(sent(erp, 'authorization')).toEqual(bearers(1, 2, 2, 3, 3, 4));
  });

  test('requests that are refused together share one refresh', async () => {
    const answer = ({ headers }) => (headers.authorization.endsWith('-1') ? 401 : OK);
    const { issuer, send } = await setUp({ answer });
    const messages = await Promise.all(range(1, 10).map(() => send()));
    expect(messages.map(({ state }) => state)).toEqual(Array(10).fill('delivered'));
    expect(issuer.requests).toHaveLength(2);
  });

  test.each([
    ['answers 500', 500, 'HTTP 500'],
    ['refuses the client', { status: 401, body: '{"error":"invalid_client"}' }, 'invalid_client'],
    ['answers with a web page', { body: '<html>Log in</html>' }, 'no access token'],
    ['drops the connection', reset, 'No reply from'],
  ])('a token endpoint that %s is transient, even where repeats are unsafe', async (_, failure, error) => {
    const issuer = await receiver(inTurn(failure, { body: '{"access_token":"good"}' }));
    const { erp, send } = await setUp({ auth: { tokenUrl: issuer.url }, idempotent: false });
    expect((await send()).attempts).toMatchObject([
      { outcome: 'transient', error: expect.stringContaining(error) },
      { outcome: 'success' },
    ]);
    expect(sent(erp, 'authorization')).toEqual(['Bearer good']);
  });

  test('a timeout while waiting for the token is transient', async () => {
    const issuer = await receiver(hang);
    const { erp, send } = await setUp({ auth: { tokenUrl: issuer.url }, timeoutMs: 20, retry: false });
    expect((await send()).attempts).toMatchObject([{ outcome: 'transient', code: 'timeout' }]);
    expect(erp.requests).toEqual([]);
  });
});
