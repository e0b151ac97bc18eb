import { bodyDigestOf, OpenedEnvelope } from '../input/opened-envelope.js';
import { invalidBody, type RawBody, toPayload } from '../model/payload.js';
import type { Work } from '../model/work.js';
import { checkDecoding, withoutHeaders } from '../transports/soap/admit.js';
import { isSapMessageId, isSecurity } from '../xml/envelope-id.js';
import { isAddressing } from '../xml/namespaces.js';
import { type Envelope, envelopeIn, type Landmark } from '../xml/outline.js';

const isForUs = (header: Landmark): boolean =>
  isSecurity(header) || isAddressing(header) || isSapMessageId(header);

/** The SOAP envelope that a request's body is, if it is one. */
export function* findEnvelope({ bytes, contentType = '' }: RawBody): Work<Envelope | undefined> {
  if (contentType === 'application/json') return undefined;
  // Its envelope could hold credentials, which would be stored with it.
  if (/^multipart\/related;.*(xop\+xml|soap\+xml|text\/xml)/i.test(contentType)) {
    throw invalidBody('is a multipart SOAP message, which is not accepted. Turn MTOM off in the sender');
  }
  return yield* envelopeIn(bytes, contentType);
}

/** The body without the headers that were meant for us. */
export function* openEnvelope(body: RawBody, envelope: Envelope): Work<OpenedEnvelope> {
  const { xml, outline } = envelope;
  const payload = toPayload(body);
  yield* checkDecoding(payload, xml);
  return new OpenedEnvelope(
    yield* withoutHeaders(payload, xml, outline, isForUs),
    xml,
    yield* bodyDigestOf(envelope),
  );
}
