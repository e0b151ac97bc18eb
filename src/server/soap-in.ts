import type { IncomingHttpHeaders } from 'node:http';
import { DeliveryError } from '../model/delivery-error.js';
import type { Reply } from '../model/reply.js';
import { encodeInSteps } from '../model/text.js';
import type { Problem } from '../model/wire.js';
import type { Work } from '../model/work.js';
import { type StoredMessage, toMessage } from '../queries/views.js';
import { convertEnvelope } from '../transports/soap/convert.js';
import { addingHeaders } from '../transports/soap/envelope.js';
import { read } from '../transports/soap/reading.js';
import { type FaultContent, faultContentOf, writeFault } from '../transports/soap/write-fault.js';
import { applyEdits, removal } from '../xml/edit.js';
import { addressingHeader, isSapMessageId, isSecurity } from '../xml/envelope-id.js';
import { isAddressing, SOAP, type SoapVersion } from '../xml/namespaces.js';
import { type Landmark, outlineInSteps } from '../xml/outline.js';
import { replaceStrays } from '../xml/stray-characters.js';
import { type Answer, problem, toProblem } from './answer.js';
import { addressedTo, type SoapSender, soapSenderOf } from './soap-sender.js';

// How a SOAP sender is answered.

const BUSY = [429, 503];
/** Statuses with which a receiver objects to the message itself, and not to the destination's address or account. */
const BAD_MESSAGE = [400, 413, 422];

/** A one-way operation is acknowledged with an empty 202, and any other with the destination's `payload`. */
export function acknowledgement(sender: SoapSender, payload?: string): Answer {
  if (payload === undefined) return { status: 202, headers: {}, body: '' };
  return answer(200, sender.version, envelope(sender.version, addressedTo(sender, 'result'), payload));
}

/**
 * The receiver's own answer, for a sender that waits for it. Nothing if the message was delivered without one.
 * Anything else that ended the message is thrown.
 */
export function* relay(message: StoredMessage, sender: SoapSender): Work<Answer | undefined> {
  const reading = message.reply && (yield* read(message.reply));
  const { state, fault } = message.summary;
  // A result that was to be retried must not pass for a success.
  const isFinalWord = state === 'delivered' || fault?.kind === 'rejected' || reading?.kind === 'fault';
  if (!reading || !('outline' in reading) || reading.reply.truncated || !isFinalWord) {
    if (state === 'delivered') return undefined;
    throw new DeliveryError(toMessage(message));
  }
  const { kind, reply } = reading;
  const { version } = sender;
  const text = yield* replaceStrays(reading.xml);
  const received = yield* outlineInSteps(text, 'reply');
  const headers = addressedTo(sender, kind, addressingHeader(received, 'Action'));
  const isConverted = received.version !== version;
  if (isConverted && kind === 'fault') {
    const converted = faultAnswer(yield* faultContentOf(withAttachments(text, reply)), version, headers);
    return BUSY.includes(reply.status) ? { ...converted, status: reply.status } : converted;
  }

  const xml = isConverted ? convertEnvelope(text, received, version) : text;
  const found = isConverted ? yield* outlineInSteps(xml, 'reply') : received;
  const wasForUs = (header: Landmark): boolean =>
    isAddressing(header) || isSapMessageId(header) || (isSecurity(header) && !sender.usesSecurity);
  const edited = applyEdits(xml, [
    { start: 0, end: found.root.start, text: '' },
    ...addingHeaders(found, headers),
    ...(found.header?.children.filter(wasForUs).map(removal) ?? []),
  ]);
  return answer(reply.status, version, yield* encodeInSteps(withAttachments(edited, reply)));
}

const XOP_INCLUDE = /<(?:[\w.-]{1,64}:)?Include\s[^<>]*>(?:<\/(?:[\w.-]{1,64}:)?Include>)?/g;

function withAttachments(xml: string, reply: Reply): string {
  if (reply.attachments.length === 0) return xml;
  return xml.replace(
    XOP_INCLUDE,
    (include) => reply.included(/href=["']([^"']*)/.exec(include)?.[1] ?? '') ?? include,
  );
}

/** A refusal in the form that the request's sender understands. */
export function refusal(
  error: unknown,
  headers: IncomingHttpHeaders,
  sender = soapSenderOf(headers),
): Answer {
  const details = toProblem(error);
  // SOAP senders give up on any fault, but try again after a 503. And many send credentials only when challenged.
  if (sender && details.status !== 503 && details.status !== 401)
    return faultAnswer(faultOf(details, error), sender.version, addressedTo(sender, 'fault'));
  const plain = problem(details);
  if (sender && details.status === 401) plain.headers['www-authenticate'] = 'Basic realm="lastword"';
  return plain;
}

function faultOf({ status, code, detail }: Problem, error: unknown): FaultContent {
  const blamesSender = error instanceof DeliveryError ? wasAtFault(error.settled) : status < 500;
  return {
    code: blamesSender ? 'Sender' : 'Receiver',
    subcodes: [],
    reason: detail,
    detail: `<lw:code xmlns:lw="urn:lastword">${code}</lw:code>`,
  };
}

function wasAtFault({ fault, reply }: DeliveryError['settled']): boolean {
  return (
    fault?.kind === 'rejected' && (fault.code === 'invalid_body' || BAD_MESSAGE.includes(reply?.status ?? 0))
  );
}

function faultAnswer(fault: FaultContent, version: SoapVersion, headers: string): Answer {
  const status = version === '1.2' && fault.code === 'Sender' ? 400 : 500;
  return answer(status, version, envelope(version, headers, writeFault(fault, version)));
}

function envelope(version: SoapVersion, headers: string, payload: string): string {
  const header = headers && `<soap:Header>${headers}</soap:Header>`;
  return `<soap:Envelope xmlns:soap="${SOAP[version]}">${header}<soap:Body>${payload}</soap:Body></soap:Envelope>`;
}

function answer(status: number, version: SoapVersion, body: Answer['body']): Answer {
  const type = version === '1.2' ? 'application/soap+xml' : 'text/xml';
  return { status, headers: { 'content-type': `${type}; charset=utf-8` }, body };
}
