import { LastwordError } from '../model/errors.js';
import { unquotedKey } from '../model/headers.js';
import { contentOf } from './content.js';
import { digestOf, type OnceOptions } from './runner.js';
import type { SavedResponse } from './saved-response.js';

export interface WrapOptions<Request> {
  /** The header that holds the key, if it is neither `Idempotency-Key` nor `webhook-id`. */
  keyHeader?: string;
  /** Refuses a request that has no key, where otherwise it would just run. */
  requireKey?: boolean;
  /** Keeps callers' keys and entities apart. Return the caller's identity, so that none is given another's result. */
  scope?: (request: Request) => string;
}

/** A request, whichever server it came through. */
export interface Incoming {
  method: string;
  /** The path and the query. */
  target: string;
  header(name: string): string | undefined;
  body: Uint8Array;
  /** True for a SOAP request whose text a body parser has already consumed. */
  isEnvelopeLost?: boolean;
}

interface Identity extends Omit<OnceOptions, 'payload'> {
  key: string | undefined;
  digest: string | undefined;
}

export interface Guard {
  /** Whether an effect counts only once `run` has resolved, so that no success may be reported before. */
  isTransactional: boolean;
  /** Runs `effect` once for the identity, and gives the result that is saved. */
  run(request: object, identity: Identity, effect: () => Promise<SavedResponse>): Promise<unknown>;
}

/** Returns `undefined` for a request with neither a key nor a fence, which runs unguarded. */
export async function identify<Request>(
  incoming: Incoming,
  request: Request,
  options: WrapOptions<Request>,
): Promise<Identity | undefined> {
  const { method, target, header, body } = incoming;
  const { parts, messageId } = await contentOf(body, header('content-type'), header('content-encoding'));

  const named = options.keyHeader
    ? header(options.keyHeader.toLowerCase())
    : (header('idempotency-key') ?? header('webhook-id'));
  const key = unquotedKey(named) || messageId;
  if (!key && incoming.isEnvelopeLost) {
    throw new LastwordError(
      'invalid_request',
      'A parser has read the envelope, so its message id cannot be found. Put the inbox before the XML parser.',
    );
  }
  if (!key && options.requireKey)
    throw new LastwordError('invalid_request', 'This request needs an idempotency key.');

  const [entity, sequence] = [header('lastword-entity'), header('lastword-sequence')];
  // The destination is part of the name, so that order 7 and customer 7 do not share a fence.
  const qualified = [header('lastword-destination'), entity].filter(Boolean).join('/');
  const fence = entity === undefined || sequence === undefined ? undefined : { entity: qualified, sequence };
  if (!key && !fence) return undefined;

  const scope = options.scope?.(request);
  return {
    key: key || undefined,
    scope: scope === undefined ? undefined : String(scope),
    digest: digestOf(Buffer.concat([Buffer.from(`${method} ${target}\n`), ...parts])),
    fence,
  };
}
