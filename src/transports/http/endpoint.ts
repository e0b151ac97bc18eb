import { z } from 'zod';
import { reasonOf } from '../../model/errors.js';
import { type Headers, normaliseHeaders } from '../../model/headers.js';
import { limits } from '../../model/limits.js';
import { callable } from '../../model/options.js';
import type { Reply } from '../../model/reply.js';
import type { Stored } from '../../model/stored.js';
import type { TraceContext } from '../../model/trace-context.js';
import { redactReply, redactText, secretsIn } from '../redact.js';
import {
  type AttemptControl,
  type Delivery,
  type GroupLimits,
  type Outcome,
  type OutgoingMessage,
  outgoing,
} from '../transport.js';
import type { Address, Locate } from './address.js';
import { authorization } from './auth/authorization.js';
import type { Credential, SideRequest } from './auth/credential.js';
import { csrf } from './auth/csrf.js';
import { type AuthOptions, authShape } from './auth/options.js';
import { signing } from './auth/signing.js';
import { Connections } from './connections.js';
import { type Answer, isAnswer } from './exchange.js';
import { type Request, USER_AGENT } from './request.js';
import type { Network } from './route.js';
import { SideRequestError } from './side-request-error.js';
import { Unsendable } from './unsendable.js';

type HeaderFunction<Body> = (message: OutgoingMessage<Stored<Body>>) => Headers | Promise<Headers>;

export interface EndpointOptions<Body = unknown> extends AuthOptions {
  /** Never stored, so they may hold credentials. A function is called for each attempt. */
  headers?: Headers | HeaderFunction<Body>;
  /** `'public'` refuses every address that is not on the public internet. Default `'any'`, or the group's. */
  network?: Network;
}

export const endpointShape = {
  headers: z
    .union(
      [z.record(z.string(), z.string()).transform(normaliseHeaders), callable<HeaderFunction<never>>()],
      {
        error: 'expected an object of strings, or a function of the message',
      },
    )
    .optional(),
  network: z.enum(['public', 'any']).optional(),
  ...authShape,
};

type EndpointSettings = z.output<z.ZodObject<typeof endpointShape>> & { maxReplyBytes?: number };

/** The method, headers and body that `http()` or `soap()` composes for a message. */
export interface Content {
  method: string;
  /** The least important headers: the destination's and the message's replace them. */
  defaults?: Headers;
  /** The protocol's own headers, which nothing replaces. Their names keep their letter case. */
  headers?: Headers;
  body: Uint8Array | undefined;
  /** The secrets in the body, which are masked in the reply before it is stored. */
  secrets?: readonly string[];
}

export interface Call {
  delivery: Delivery;
  locate: Locate;
  /** Called for each request, since a repeat with new credentials may need a new nonce too. */
  compose(delivery: Delivery, address: Address): Content | Promise<Content>;
  control: AttemptControl;
}

/** What `http()` and `soap()` share: connections, headers and authentication. */
export class Endpoint {
  readonly #connections: Connections;
  readonly #headers: EndpointSettings['headers'];
  readonly #authorization: Credential | undefined;
  readonly #credentials: Credential[];

  constructor(settings: EndpointSettings, group?: GroupLimits) {
    const { headers, auth, csrf: csrfOption, signing: signingOption } = settings;
    this.#connections = new Connections(settings, group);
    const sideRequest: SideRequest = (request) => this.#connections.sideRequest(request);
    this.#headers = headers;
    this.#authorization = auth && authorization(auth, sideRequest);
    this.#credentials = [
      this.#authorization,
      csrfOption ? csrf(csrfOption === true ? undefined : csrfOption.url, sideRequest) : undefined,
      signingOption && signing([signingOption.secret].flat()),
    ].filter((credential) => credential !== undefined);
  }

  get maxReplyBytes(): number {
    return this.#connections.maxReplyBytes;
  }

  /** Sends the request, and repeats it if a credential is renewed. Every secret that is sent is masked in the result. */
  async send(call: Call): Promise<Answer | Outcome> {
    const { delivery, control } = call;
    const secrets: string[] = [];
    try {
      const located = call.locate(delivery);
      const address = located instanceof Promise ? await located : located;
      secrets.push(...address.secrets);
      const own =
        typeof this.#headers === 'function'
          ? normaliseHeaders(await this.#headers(outgoing(delivery)))
          : this.#headers;
      if (own) secrets.push(...secretsIn(Object.entries(own)));

      for (let renewable: Credential[] | undefined = this.#credentials; ; ) {
        const composed = call.compose(delivery, address);
        const content = composed instanceof Promise ? await composed : composed;
        if (content.secrets) secrets.push(...content.secrets);
        const request = requestFor(call, address, own, content);
        if (this.#credentials.length > 0) await this.#authenticate(request, delivery.key, secrets);
        const result = await this.#connections.exchange(request, control);
        renewable = isAnswer(result) ? this.#renew(renewable, request, result.reply) : undefined;
        if (!renewable) return redact(result, secrets);
      }
    } catch (error) {
      if (error instanceof Unsendable) return error.outcome;
      return {
        kind: 'transient',
        code: 'request_not_made',
        reason: redactText(reasonOf(error), secrets),
        sideReply: SideRequestError.replyOf(error),
      };
    }
  }

  /**
   * Fetches a document that describes the service. Credentials go only where they are `trusted`. If a token is refused,
   * the request is repeated once with a new one.
   */
  async get(
    { origin, path }: Address,
    trusted: boolean,
    maxBytes: number = limits.replyBytes,
  ): Promise<Reply> {
    const own = typeof this.#headers === 'object' ? this.#headers : {};
    const headers = { ...(trusted && own), 'user-agent': own['user-agent'] ?? USER_AGENT };
    const request: Request = { origin, path, method: 'GET', headers, body: undefined };
    const credential = trusted ? this.#authorization : undefined;
    const fetch = async (): Promise<Reply> => {
      Object.assign(headers, await credential?.headersFor(request, ''));
      return this.#connections.sideRequest(request, maxBytes);
    };
    const reply = await fetch();
    return credential?.renew?.(reply, request) ? fetch() : reply;
  }

  close(): Promise<void> {
    return this.#connections.close();
  }

  async #authenticate(request: Request, key: string, secrets: string[]): Promise<void> {
    for (const credential of this.#credentials) {
      secrets.push(...(credential.secrets ?? []));
      const added = await credential.headersFor(request, key);
      secrets.push(...secretsIn(Object.entries(added)));
      Object.assign(request.headers, added);
    }
  }

  /**
   * Shows the reply to the credentials. If it refuses one of the `renewable`, the request is to be repeated, and this
   * returns the others, since each is renewed only once. Otherwise it returns `undefined`.
   */
  #renew(renewable: Credential[], request: Request, reply: Reply): Credential[] | undefined {
    for (const credential of this.#credentials) credential.observe?.(reply, request);
    const refused = renewable.find((credential) => credential.renew?.(reply, request));
    return refused && renewable.filter((credential) => credential !== refused);
  }
}

function requestFor(
  { delivery, control }: Call,
  { origin, path }: Address,
  own: Headers | undefined,
  content: Content,
): Request {
  const headers = Object.assign(
    { 'user-agent': USER_AGENT, 'accept-encoding': 'gzip' },
    content.defaults,
    own,
    delivery.headers,
    content.headers,
    fenceHeaders(delivery),
  );
  for (const name in content.headers) if (name !== name.toLowerCase()) delete headers[name.toLowerCase()];
  control.trace?.noteRequest(content.method, origin);
  joinTrace(headers, control.trace?.headers ?? delivery.trace);
  return { origin, path, method: content.method, headers, body: content.body };
}

function redact(result: Answer | Outcome, secrets: string[]): Answer | Outcome {
  if (secrets.length === 0) return result;
  return isAnswer(result)
    ? { reply: redactReply(result.reply, secrets), waitedMs: result.waitedMs, cutAt: result.cutAt }
    : { ...result, reason: redactText(result.reason ?? '', secrets) };
}

/** The span takes the place of any that the destination's or the message's headers name. */
function joinTrace(headers: Headers, span: TraceContext | undefined): void {
  if (!span) return;
  delete headers.tracestate;
  Object.assign(headers, span);
}

function fenceHeaders({ destination, entity, sequence }: Delivery): Headers | undefined {
  if (entity === undefined || sequence === undefined) return undefined;
  return {
    'lastword-destination': encodeURIComponent(destination),
    'lastword-entity': encodeURIComponent(entity),
    'lastword-sequence': String(sequence),
  };
}
