import { quote } from '../../../model/errors.js';
import { normaliseHeaders } from '../../../model/headers.js';
import type { Reply } from '../../../model/reply.js';
import { Cached } from '../../cached.js';
import { toAddress } from '../address.js';
import { USER_AGENT } from '../request.js';
import { SideRequestError } from '../side-request-error.js';
import type { Credential, SideRequest } from './credential.js';
import type { AuthOptions, OAuth2 } from './options.js';

/** The credential behind the `Authorization` header. */
export function authorization(auth: NonNullable<AuthOptions['auth']>, sideRequest: SideRequest): Credential {
  if (auth.type === 'oauth2') return oauth2(auth, sideRequest);
  if (auth.type === 'basic') {
    const { username, password } = auth;
    const headers = { authorization: basic(username, password) };
    // `username:password` is listed too, since the password alone may be too short to recognise in a reply.
    return { headersFor: () => headers, secrets: password ? [password, `${username}:${password}`] : [] };
  }
  const { token } = auth;
  return { headersFor: async () => bearer(typeof token === 'string' ? token : await token()) };
}

function basic(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function bearer(token: unknown): { authorization?: string } {
  if (typeof token !== 'string' || token.trim() === '')
    throw new Error('The bearer token is empty, or not a string.');
  // A token that was read from a file often ends with a line break.
  return normaliseHeaders({ authorization: `Bearer ${token.trim()}` });
}

interface Token {
  headers: { authorization?: string };
  isDue(): boolean;
}

function oauth2(options: OAuth2, sideRequest: SideRequest): Credential {
  const token = new Cached<Token>();
  return {
    secrets: [options.clientSecret],
    async headersFor({ headers }) {
      token.dropIf((known) => known.isDue());
      return (await token.get(() => fetchToken(options, headers['user-agent'] ?? USER_AGENT, sideRequest)))
        .headers;
    },
    renew({ status }, { headers }) {
      if (status === 401) token.dropIf((known) => known.headers.authorization === headers.authorization);
      return status === 401;
    },
  };
}

async function fetchToken(
  { tokenUrl, clientId, clientSecret, scope, params, credentialsIn }: OAuth2,
  userAgent: string,
  sideRequest: SideRequest,
): Promise<Token> {
  const inBody = credentialsIn === 'body';
  const form = new URLSearchParams({
    grant_type: 'client_credentials',
    ...(scope && { scope }),
    ...(inBody && { client_id: clientId, client_secret: clientSecret }),
    ...params,
  });
  const headers = {
    'content-type': 'application/x-www-form-urlencoded',
    accept: 'application/json',
    'user-agent': userAgent,
    ...(!inBody && {
      authorization: basic(formEncoded(clientId), formEncoded(clientSecret)),
      // Cloud Foundry's UAA, which SAP's XSUAA is built on, may decode the credentials only if this header is set.
      'x-cf-encoded-credentials': 'true',
    }),
  };
  const ageMs = stopwatch();
  const reply = await sideRequest({
    ...toAddress(tokenUrl),
    method: 'POST',
    headers,
    body: Buffer.from(form.toString()),
  });

  const { access_token: accessToken, expires_in: seconds, error } = fieldsOf(reply);
  if (reply.status >= 300 || typeof accessToken !== 'string') {
    // Only the error's code is shown, since its description may quote the credentials.
    const code = typeof error === 'string' && /^[a-z_]{1,40}$/.test(error) ? ` (${quote(error)})` : '';
    throw new SideRequestError(
      `The token endpoint answered HTTP ${reply.status} with no access token${code}.`,
      reply,
    );
  }
  const lifeMs = Number(seconds) > 0 ? Number(seconds) * 1000 : Number.POSITIVE_INFINITY;
  return { headers: bearer(accessToken), isDue: () => ageMs() >= Math.max(lifeMs / 2, lifeMs - 30_000) };
}

/**
 * Returns a function that gives the elapsed time, by whichever clock has advanced more. The wall clock can be set
 * back, and the monotonic clock stops while the machine sleeps. Overstating a token's age costs only an early
 * fetch.
 */
function stopwatch(): () => number {
  const [wall, monotonic] = [Date.now(), performance.now()];
  return () => Math.max(Date.now() - wall, performance.now() - monotonic);
}

function fieldsOf(reply: Reply): Record<string, unknown> {
  try {
    return Object(reply.json());
  } catch {
    return {};
  }
}

/**
 * RFC 6749 wants the id and the secret form-encoded, but not every server decodes them. So only the characters that
 * a decoder would change are encoded. Both kinds of server then agree on the rest, such as `!`, `|`, `$` and `=` in
 * XSUAA's credentials.
 */
function formEncoded(text: string): string {
  return text.replace(/[^!-~]+|[%&+:]/g, (part) =>
    new URLSearchParams({ _: part }).toString().slice('_='.length),
  );
}
