import { LastwordError } from '../model/errors.js';
import { unquotedKey } from '../model/headers.js';
import { messageIdOf } from '../xml/envelope-id.js';
import { type Envelope, envelopeIn } from '../xml/outline.js';
import type { OnceOptions } from './runner.js';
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
}

export interface Identity extends OnceOptions {
  key: string | undefined;
}

/** Runs `effect` once for the identity, and gives the result that is saved. */
export type Guard = (identity: Identity, effect: () => Promise<SavedResponse>) => Promise<unknown>;

/** Returns nothing for a request that has neither a key nor a fence, and so is none of the inbox's business. */
export function identify<Request>(
  incoming: Incoming,
  request: Request,
  options: WrapOptions<Request>,
): Identity | undefined {
  const { method, target, header, body } = incoming;
  const envelope = readableEnvelope(incoming);

  const named = options.keyHeader
    ? header(options.keyHeader.toLowerCase())
    : (header('idempotency-key') ?? header('webhook-id'));
  const key = unquotedKey(named) || (envelope && messageIdOf(envelope.outline));
  if (!key && options.requireKey)
    throw new LastwordError('invalid_request', 'This request needs an idempotency key.');

  const [entity, sequence] = [header('lastword-entity'), header('lastword-sequence')];
  // Order 7 and customer 7 come by different destinations, and have nothing to do with each other.
  const place = [header('lastword-destination'), entity].filter(Boolean).join('/');
  const fence = entity === undefined || sequence === undefined ? undefined : { entity: place, sequence };
  if (!key && !fence) return undefined;

  const scope = options.scope?.(request);
  // An envelope's headers hold nonces and times that are new on each attempt.
  const content = envelope ? Buffer.from(envelope.xml.slice(envelope.outline.body?.start)) : body;
  return {
    key: key || undefined,
    scope: scope === undefined ? undefined : String(scope),
    payload: Buffer.concat([Buffer.from(`${method} ${target}\n`), content]),
    fence,
  };
}

function readableEnvelope({ body, header }: Incoming): Envelope | undefined {
  try {
    return envelopeIn(body, header('content-type'));
  } catch {
    // What to say to broken XML is the service's business.
    return undefined;
  }
}
