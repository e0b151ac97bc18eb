import type { Headers } from '../../../model/headers.js';
import { Cached } from '../../cached.js';
import { toAddress } from '../address.js';
import type { Request } from '../exchange.js';
import type { Credential, SideRequest } from './credential.js';

const TOKEN = 'x-csrf-token';
/** These describe the message. With them, a receiver could take the fetch for the request itself. */
const OF_THE_MESSAGE = /^(soapaction|(content|if|lastword)-.*)$/;

interface Session {
  token?: string;
  cookies: string[];
}

/** SAP's flow: fetch a token, and send it back with the cookies of the session that it belongs to. */
export function csrf(url: string | undefined, ask: SideRequest): Credential {
  // By origin, so that one host's session is never sent to another.
  const sessions = new Map<string, Cached<Session>>();

  async function fetchSession({ origin, path, headers: all }: Request, key: string): Promise<Session> {
    const headers = Object.fromEntries(
      Object.entries(all).filter(([name, value]) => !OF_THE_MESSAGE.test(name) && !value.includes(key)),
    );
    const cookies: string[] = [];
    const address = url === undefined ? { origin, path } : toAddress(url);
    const reply = await ask({
      ...address,
      method: 'GET',
      headers: { ...headers, [TOKEN]: 'Fetch' },
      body: undefined,
      cookies,
    });
    // The request then goes without a token, and its own 401 renews the credentials or faults the message.
    if (reply.status === 401) return { cookies: [] };
    // Any other status will do: an endpoint that takes only POST gives the token with its 405.
    const token = reply.headers[TOKEN];
    if (!token || /^required$/i.test(token))
      throw new Error(`The request for a CSRF token was answered HTTP ${reply.status}, without one.`);
    return { token, cookies: cookies.map((each) => each.replace(/;.*/, '')) };
  }

  return {
    async headersFor(request, key): Promise<Headers> {
      const session = sessions.get(request.origin) ?? new Cached<Session>();
      sessions.set(request.origin, session);
      session.dropIf(({ token }) => token === undefined);
      const { token, cookies } = await session.get(() => fetchSession(request, key));
      const cookie = [request.headers.cookie, ...cookies].filter(Boolean).join('; ');
      return { ...(token && { [TOKEN]: token }), ...(cookie && { cookie }) };
    },
    renew({ status, headers }, request) {
      const expired = status === 403 && /^required$/i.test(headers[TOKEN] ?? '');
      if (expired) sessions.get(request.origin)?.dropIf(({ token }) => token === request.headers[TOKEN]);
      return expired;
    },
  };
}
