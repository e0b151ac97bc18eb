import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { nanoid } from 'nanoid';
import { invalidOption, LastwordError, quote } from '../model/errors.js';
import { type Permission, TOKEN_PROTOCOL } from '../model/wire.js';
import type { AccessOptions } from './options.js';

/** What a route asks of its caller, or what a caller holds. */
export type Clearance = Permission | 'none';

/** Decides who may call the server. */
export class Access {
  readonly token: string;
  readonly #token: Buffer;
  readonly #readToken: Buffer | undefined;
  readonly #hosts: readonly string[];
  readonly #origins: readonly string[];

  constructor({
    token = `lw_${nanoid(32)}`,
    readToken,
    allowedHosts = [],
    allowedOrigins = [],
  }: AccessOptions) {
    if (readToken === token)
      throw invalidOption('readToken', 'it is the same as token, so it could write too');
    this.token = token;
    this.#token = Buffer.from(token);
    this.#readToken = readToken === undefined ? undefined : Buffer.from(readToken);
    this.#hosts = ['localhost', ...allowedHosts];
    this.#origins = allowedOrigins;
  }

  /** Keeps out other sites' pages, those that point a name of their own at this machine included. */
  checkSite({ host = '', origin }: IncomingHttpHeaders): void {
    const name = host.replace(/:\d*$/, '').toLowerCase();
    if (!isIP(name.replace(/^\[|\]$/g, '')) && !this.#hosts.includes(name)) {
      throw new LastwordError('forbidden', `The host ${quote(name)} is not allowed. Add it to allowedHosts.`);
    }
    if (origin === undefined || this.#origins.includes(origin)) return;
    if (origin.replace(/^https?:\/\//, '') !== host.toLowerCase()) {
      throw new LastwordError(
        'forbidden',
        `The origin ${quote(origin)} is not allowed. Add it to allowedOrigins.`,
      );
    }
  }

  #clearanceOf(headers: IncomingHttpHeaders): Clearance {
    const token = presentedToken(headers);
    if (token && isSame(token, this.#token)) return 'write';
    return token && this.#readToken && isSame(token, this.#readToken) ? 'read' : 'none';
  }

  /** Returns what the caller holds. */
  require(needed: Clearance, headers: IncomingHttpHeaders): Clearance {
    const held = this.#clearanceOf(headers);
    if (needed === 'none' || held === 'write' || held === needed) return held;
    if (held === 'read')
      throw new LastwordError('forbidden', 'This token can only read. Use the full token.');
    throw new LastwordError(
      'unauthorized',
      presentedToken(headers)
        ? 'The token is wrong. A generated one changes each time that the server starts.'
        : 'A token is needed. Send it as "Authorization: Bearer <token>", or as the password of HTTP Basic authentication.',
    );
  }
}

/** Never from the URL, which proxies write to their logs. */
function presentedToken({
  authorization = '',
  'sec-websocket-protocol': protocols,
}: IncomingHttpHeaders): Buffer | undefined {
  // A page behind a proxy with Basic authentication sends that too, so the subprotocol comes first.
  const offered = protocols?.split(/\s*,\s*/).find((protocol) => protocol.startsWith(TOKEN_PROTOCOL));
  if (offered) return Buffer.from(offered.slice(TOKEN_PROTOCOL.length), 'base64url');
  const [, scheme, credentials] = /^(Bearer|Basic) +(\S+)$/i.exec(authorization) ?? [];
  if (credentials === undefined) return undefined;
  if (scheme?.toLowerCase() === 'bearer') return Buffer.from(credentials);
  const pair = Buffer.from(credentials, 'base64');
  return pair.subarray(pair.indexOf(':') + 1);
}

function isSame(a: Buffer, b: Buffer): boolean {
  return a.length === b.length && timingSafeEqual(a, b);
}
