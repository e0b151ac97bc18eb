import { createHash } from 'node:crypto';
import { type Payload, RawBody } from '../model/payload.js';
import { encodeInSteps } from '../model/text.js';
import type { Work } from '../model/work.js';
import type { Envelope } from '../xml/outline.js';

/** A SOAP sender's envelope, without the headers that were meant for the broker. Only its beginning has been parsed. */
export class OpenedEnvelope extends RawBody {
  /** The envelope as it was sent. Validation reads this text, so that errors give the sender's lines and columns. */
  readonly original: string;
  /** The digest covers only the Body, since a sender's headers may differ in each resend. */
  readonly bodyDigest: string;

  constructor({ bytes, contentType }: Payload, original: string, bodyDigest: string) {
    super(bytes, contentType);
    this.original = original;
    this.bodyDigest = bodyDigest;
  }
}

export function* bodyDigestOf({ xml, outline: { body, payload } }: Envelope): Work<string> {
  const content =
    body && payload ? xml.slice(payload.start, xml.lastIndexOf(`</${body.name}`)).trimEnd() : '';
  // The payload's namespace may be declared outside the Body.
  return createHash('sha256')
    .update(JSON.stringify(payload?.uri ?? null))
    .update(yield* encodeInSteps(content))
    .digest('base64url');
}

/**
 * Whether the body is an opened envelope. It no longer counts as one if a header has changed its content type,
 * since its bytes may then decode differently.
 */
export function isOpened(body: unknown, { contentType }: Payload): body is OpenedEnvelope {
  return body instanceof OpenedEnvelope && body.contentType === contentType;
}
