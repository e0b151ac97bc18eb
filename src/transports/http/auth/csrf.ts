import type { Headers } from '../../../model/headers.js';
import { Cached } from '../../cached.js';
import { toAddress } from '../address.js';
import type { Request } from '../request.js';
import { SideRequestError } from '../side-request-error.js';
import { Cookies } from './cookies.js';
import type { Credential, SideRequest } from './credential.js';

const TOKEN = 'x-csrf-token';
/** Headers that describe the message. The token request omits them, or a receiver could mistake it for the message. */
const MESSAGE_HEADERS = /^(soapaction|(content|if|lastword)-.*)$/i;

interface Session {
  token?: string;
  cookies: Cookies;
}

/** SAP's flow: fetch a token, and send it back with the cookies of the session that it belongs to. */
export function csrf(url: string | undefined, sideRequest: SideRequest): Credential {
  // By origin, so that one host's session is never sent to another.
  const sessions = new Map<string, Cached<Session>>();

  async function fetchSession({ origin, path, headers: all }: Request, key: string): Promise<Session> {
    const headers = Object.fromEntries(
      Object.entries(all).filter(([name, value]) => !MESSAGE_HEADERS.test(name) && !value.includes(key)),
    );
    const cookies = new Cookies();
    const cookieLines: string[] = [];
    const address = url === undefined ? { origin, path } : toAddress(url);
    const reply = await sideRequest({
      ...address,
      method: 'GET',
      headers: { ...headers, [TOKEN]: 'Fetch' },
      body: undefined,
      cookies: cookieLines,
    });
    // The request then goes without a token, and its own 401 renews the credentials or fails the attempt.
    if (reply.status === 401) return { cookies };
    // Any other status will do: an endpoint that takes only POST gives the token with its 405.
    const token = reply.headers[TOKEN];
    if (!token || /^required$/i.test(token))
      throw new SideRequestError(
        `The request for a CSRF token was answered HTTP ${reply.status}, without one.`,
        reply,
      );
    cookies.update(cookieLines, reply);
    return { token, cookies };
  }

  return {
    async headersFor(request, key): Promise<Headers> {
      const session = sessions.get(request.origin) ?? new Cached<Session>();
      sessions.set(request.origin, session);
      session.dropIf(({ token }) => token === undefined);
      const { token, cookies } = await session.get(() => fetchSession(request, key));
      request.cookies = [];
      const cookie = [request.headers.cookie, ...cookies.pairs()].filter(Boolean).join('; ');
      return { ...(token && { [TOKEN]: token }), ...(cookie && { cookie }) };
    },
    observe(reply, { origin, headers, cookies = [] }) {
      const session = sessions.get(origin)?.known;
      // Cookies in a late reply from an earlier session must not change the current session.
      if (session?.token === headers[TOKEN]) session?.cookies.update(cookies, reply);
    },
    renew({ status, headers }, request) {
      const expired = status === 403 && /^required$/i.test(headers[TOKEN] ?? '');
      if (expired) sessions.get(request.origin)?.dropIf(({ token }) => token === request.headers[TOKEN]);
      return expired;
    },
  };
}
