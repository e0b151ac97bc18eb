import { createHash } from 'node:crypto';
import {
  bodyOf,
  bytesOf,
  checkBodySize,
  type Payload,
  RawBody,
  toPayload,
  withoutSpecials,
} from '../model/payload.js';
import { snapshot } from '../model/snapshot.js';
import { isOpened } from './opened-envelope.js';

/**
 * A body that has been turned into its payload and is never changed, so any number of messages can share its bytes. A
 * schema or a topic checks that it is well-formed before a draft is made of it.
 */
export class PreparedBody extends RawBody {
  readonly payload: Payload;
  /** A copy of the body as it was given. */
  readonly source: unknown;
  /** What a schema has made of the body, if one has checked it. Selector functions are given this. */
  readonly output: unknown;
  /** The body that was sent, if a schema has changed it. */
  readonly original: PreparedBody | undefined;
  #digest: string | undefined;

  constructor(payload: Payload, source: unknown, output?: unknown, original?: PreparedBody) {
    super(payload.bytes, payload.contentType);
    this.payload = payload;
    this.source = source;
    this.output = output;
    this.original = original;
  }

  /**
   * What a repeat with the same idempotency key has to match. It is the digest of the body as it was sent, since a
   * schema's defaults may differ each time.
   */
  get digest(): string {
    if (this.original) return this.original.digest;
    if (isOpened(this.source, this.payload)) return this.source.bodyDigest;
    this.#digest ??= createHash('sha256').update(this.bytes).digest('base64url');
    return this.#digest;
  }
}

export function prepare(body: unknown, isForXml: boolean, contentType: string | undefined): PreparedBody {
  const payload = payloadFor(body, isForXml, contentType);
  if (!(body instanceof PreparedBody)) return new PreparedBody(payload, snapshot(body).value);
  return payload === body.payload ? body : new PreparedBody(payload, body.source, body.output, body.original);
}

/** Refuses a body that is too large, before anything copies it. */
export function payloadFor(body: unknown, isForXml: boolean, contentType: string | undefined): Payload {
  if (body instanceof PreparedBody) {
    // XML writes the bytes inside an object in another way than JSON does.
    const differs = isForXml && withoutSpecials(body.source, true) !== body.source;
    return differs ? payloadFor(body.source, true, contentType) : body.payload;
  }
  const plain = withoutSpecials(body, isForXml);
  checkBodySize(typeof plain === 'string' ? plain.length : (bytesOf(plain)?.length ?? 0));
  const payload = toPayload(plain, contentType);
  checkBodySize(payload.bytes.length);
  return payload;
}

/** The body as a handler sees it, for a reader that may change it. */
export function copyOfBody(payload: Payload): unknown {
  return payload.format === 'bytes' ? Buffer.from(payload.bytes) : bodyOf(payload);
}
