import { limits } from '../model/limits.js';
import { Reply } from '../model/reply.js';
import { encodeInSteps } from '../model/text.js';
import { finishInSlices } from '../model/work.js';
import { decompress } from '../transports/http/decompress.js';
import { unpack } from '../transports/soap/multipart.js';
import { messageIdOf } from '../xml/envelope-id.js';
import { envelopeIn } from '../xml/outline.js';

const OPENING_BRACE = 0x7b;
const MULTIPART = /^multipart\/related/i;

/** The parts of a request's body that identify it. */
interface Content {
  /** The parts that stay the same from one attempt to the next. */
  parts: Uint8Array[];
  /** The id that a SOAP envelope gives itself. */
  messageId?: string;
}

/** Also finds a SOAP envelope in a body that is compressed or multipart (MTOM). */
export function contentOf(body: Uint8Array, type = '', encoding = ''): Content | Promise<Content> {
  const isPlainJson = body[0] === OPENING_BRACE && !encoding && !MULTIPART.test(type);
  return isPlainJson ? { parts: [body] } : unwrap(body, type, encoding);
}

async function unwrap(body: Uint8Array, type: string, encoding: string): Promise<Content> {
  try {
    const received = new Reply(200, { 'content-type': type, 'content-encoding': encoding }, body);
    const inflated = encoding ? await decompress(received, limits.bodyBytes) : received;
    const { bytes, headers, attachments } = MULTIPART.test(type) ? unpack(inflated) : inflated;
    const envelope = await finishInSlices(envelopeIn(bytes, headers['content-type'] || undefined));
    if (!envelope) return { parts: [body] };
    // An envelope's headers hold nonces and times that are new on each attempt.
    const soapBody = await finishInSlices(encodeInSteps(envelope.xml.slice(envelope.outline.body?.start)));
    return {
      parts: [soapBody, ...attachments.map((attachment) => attachment.bytes)],
      messageId: messageIdOf(envelope.outline),
    };
  } catch {
    // A malformed body is passed on, so that the handler decides how to answer it.
    return { parts: [body] };
  }
}
