import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { nanoid } from 'nanoid';
import type { Engine } from '../engine/engine.js';
import { invalidOption, LastwordError, quote } from '../model/errors.js';
import { ownName } from '../model/member.js';
import { type Permission, TOKEN_PROTOCOL } from '../model/wire.js';
import type { AccessOptions } from './options.js';
import { Sender } from './sender.js';

/** What a route asks of its caller, or what a caller holds. */
type Clearance = Permission | 'none';

/** Whose token a request has. */
export type Caller = Clearance | Sender;

export interface Requirement {
  needs: Clearance;
  /** Senders may call this route too. It shows each sender only its own messages. */
  allowsSenders?: boolean;
}

interface Login {
  /** The option that gave it, for errors. */
  option: string;
  token: Buffer;
  caller: Caller;
}

/** Decides who may call the server. */
export class Access {
  readonly token: string;
  readonly #logins: Login[] = [];
  readonly #hosts: readonly string[];
  readonly #origins: readonly string[];

  constructor(options: AccessOptions, engine: Engine) {
    const { token = `lw_${nanoid(32)}`, readToken, senders = [], only } = options;
    this.token = token;
    this.#hosts = ['localhost', ...(options.allowedHosts ?? [])];
    this.#origins = options.allowedOrigins ?? [];
    this.#addLogin('token', token, 'write');
    if (readToken !== undefined) this.#addLogin('readToken', readToken, 'read');
    for (const [index, sender] of senders.entries()) {
      if (only) throw invalidOption('senders', "with only: 'callbacks' nothing can be sent here");
      const { definitions, directories, topics } = engine.environment;
      const names = sender.to.map((name) => ownName(name, directories));
      checkConfigured(`senders.${index}.to`, names, [...Object.keys(definitions), ...topics.keys()]);
      this.#addLogin(`senders.${index}.token`, sender.token, new Sender(sender, engine));
    }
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

  identify(headers: IncomingHttpHeaders): Caller {
    const token = presentedToken(headers);
    return (token && this.#loginOf(token)?.caller) ?? 'none';
  }

  /** Returns the caller, if it meets the requirement. */
  require({ needs, allowsSenders }: Requirement, headers: IncomingHttpHeaders): Caller {
    const caller = this.identify(headers);
    if (needs === 'none' || caller === 'write' || caller === needs) return caller;
    if (caller instanceof Sender) {
      if (allowsSenders) return caller;
      throw new LastwordError('forbidden', 'This token can only send, and wait for what it sent.');
    }
    if (caller === 'read')
      throw new LastwordError('forbidden', 'This token can only read. Use the full token.');
    throw new LastwordError(
      'unauthorized',
      presentedToken(headers)
        ? 'The token is wrong. A generated one changes each time that the server starts.'
        : 'A token is needed. Send it as "Authorization: Bearer <token>", or as the password of HTTP Basic authentication.',
    );
  }

  #addLogin(option: string, text: string, caller: Caller): void {
    const token = Buffer.from(text);
    const earlier = this.#loginOf(token);
    if (earlier)
      throw invalidOption(option, `it is the same as ${earlier.option}. Give each login a token of its own`);
    this.#logins.push({ option, token, caller });
  }

  #loginOf(token: Buffer): Login | undefined {
    return this.#logins.find((login) => isSame(token, login.token));
  }
}

function checkConfigured(option: string, names: readonly string[], configured: string[]): void {
  const unknown = names.find((name) => !configured.includes(name));
  if (unknown === undefined) return;
  const known = configured.map((name) => quote(name)).join(', ') || 'none';
  throw invalidOption(option, `no destination ${quote(unknown)} is configured. There are: ${known}`);
}

/** A token is never taken from the URL, which proxies write to their logs. */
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
