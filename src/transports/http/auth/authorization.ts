import { quote } from '../../../model/errors.js';
import { normaliseHeaders } from '../../../model/headers.js';
import type { Reply } from '../../../model/reply.js';
import { Cached } from '../../cached.js';
import { toAddress } from '../address.js';
import type { Credential, SideRequest } from './credential.js';
import type { AuthOptions, OAuth2 } from './options.js';

/** The credential behind the `Authorization` header. */
export function authorization(auth: NonNullable<AuthOptions['auth']>, ask: SideRequest): Credential {
  if (auth.type === 'oauth2') return oauth2(auth, ask);
  if (auth.type === 'basic') {
    const { username, password } = auth;
    const headers = { authorization: basic(username, password) };
    // The pair is long enough to be recognised, where the password alone may not be.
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
  renewAt: number;
}

function oauth2(options: OAuth2, ask: SideRequest): Credential {
  const token = new Cached<Token>();
  return {
    secrets: [options.clientSecret],
    async headersFor() {
      token.dropIf(({ renewAt }) => renewAt <= Date.now());
      return (await token.get(() => fetchToken(options, ask))).headers;
    },
    renew({ status }, { headers }) {
      if (status === 401) token.dropIf((known) => known.headers.authorization === headers.authorization);
      return status === 401;
    },
  };
}

async function fetchToken(
  { tokenUrl, clientId, clientSecret, scope, params, credentialsIn }: OAuth2,
  ask: SideRequest,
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
    // RFC 6749 has both form-encoded before they are joined.
    ...(!inBody && { authorization: basic(formEncoded(clientId), formEncoded(clientSecret)) }),
  };
  const askedAt = Date.now();
  const reply = await ask({
    ...toAddress(tokenUrl),
    method: 'POST',
    headers,
    body: Buffer.from(form.toString()),
  });

  const { access_token: accessToken, expires_in: seconds, error } = fieldsOf(reply);
  if (reply.status >= 300 || typeof accessToken !== 'string') {
    // Only the code: a description may quote what was sent.
    const code = typeof error === 'string' && /^[a-z_]{1,40}$/.test(error) ? ` (${quote(error)})` : '';
    throw new Error(`The token endpoint answered HTTP ${reply.status} with no access token${code}.`);
  }
  const lifeMs = Number(seconds) > 0 ? Number(seconds) * 1000 : Number.POSITIVE_INFINITY;
  return { headers: bearer(accessToken), renewAt: askedAt + Math.max(lifeMs / 2, lifeMs - 30_000) };
}

function fieldsOf(reply: Reply): Record<string, unknown> {
  try {
    return Object(reply.json());
  } catch {
    return {};
  }
}

function formEncoded(text: string): string {
  return new URLSearchParams({ _: text }).toString().slice('_='.length);
}
