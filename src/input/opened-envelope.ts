import { createHash } from 'node:crypto';
import { type Payload, RawBody } from '../model/payload.js';
import { encodeInSteps } from '../model/text.js';
import type { Work } from '../model/work.js';
import type { Envelope } from '../xml/outline.js';

/** A SOAP sender's envelope, without the headers that were meant for us. Only its beginning has been read. */
export class OpenedEnvelope extends RawBody {
  /** With those headers. This is what gets checked, so that a refusal has the sender's lines and columns. */
  readonly original: string;
  /** Of the Body alone, since a sender's other headers may be new in each resend. */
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

/** Not if a header has given the body another content type, since its bytes may then read as other text. */
export function isOpened(body: unknown, { contentType }: Payload): body is OpenedEnvelope {
  return body instanceof OpenedEnvelope && body.contentType === contentType;
}
