import { OpenedEnvelope } from '../input/opened-envelope.js';
import { invalidBody, type RawBody, toPayload } from '../model/payload.js';
import { checkDecoding, withoutHeaders } from '../transports/soap/admit.js';
import { isSapMessageId, isSecurity, messageIdOf } from '../xml/envelope-id.js';
import { isAddressing } from '../xml/namespaces.js';
import { envelopeIn, type Landmark } from '../xml/outline.js';

const isForUs = (header: Landmark): boolean =>
  isSecurity(header) || isAddressing(header) || isSapMessageId(header);

/** An envelope without the headers that were meant for us, and its own message id. Any other body as it is. */
export function openEnvelope(body: RawBody): { body: RawBody; messageId?: string } {
  const { bytes, contentType = '' } = body;
  if (contentType === 'application/json') return { body };
  // Its envelope could hold credentials, which would be stored with it.
  if (/^multipart\/related;.*(xop\+xml|soap\+xml|text\/xml)/i.test(contentType)) {
    throw invalidBody('is a multipart SOAP message, which is not accepted. Turn MTOM off in the sender');
  }
  const envelope = envelopeIn(bytes, contentType);
  if (!envelope) return { body };

  const { xml, outline } = envelope;
  const payload = toPayload(body);
  checkDecoding(payload, xml);
  return {
    body: new OpenedEnvelope(withoutHeaders(payload, xml, outline, isForUs), xml),
    messageId: messageIdOf(outline),
  };
}
