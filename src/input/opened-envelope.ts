import { type Payload, RawBody } from '../model/payload.js';

/** A SOAP sender's envelope, without the headers that were meant for us. Only its beginning has been read. */
export class OpenedEnvelope extends RawBody {
  /** With those headers. This is what gets checked, so that a refusal has the sender's lines and columns. */
  readonly original: string;

  constructor({ bytes, contentType }: Payload, original: string) {
    super(bytes, contentType);
    this.original = original;
  }
}

/** Not if a header has given the body another content type, since its bytes may then read as other text. */
export function isOpened(body: unknown, { contentType }: Payload): body is OpenedEnvelope {
  return body instanceof OpenedEnvelope && body.contentType === contentType;
}
