import type { IncomingHttpHeaders } from 'node:http';
import { DeliveryError } from '../model/errors.js';
import type { Message } from '../model/message.js';
import type { Problem } from '../model/wire.js';
import { read } from '../transports/soap/reading.js';
import { SOAP, type SoapVersion } from '../xml/namespaces.js';
import { escapeLossily } from '../xml/write.js';
import { type Answer, problem, toProblem } from './answer.js';

// How a SOAP sender is answered.

/** The version of SOAP that a request's headers announce, if they announce one. */
export function soapVersionIn(headers: IncomingHttpHeaders): SoapVersion | undefined {
  if (/^application\/soap\+xml/i.test(headers['content-type'] ?? '')) return '1.2';
  return headers.soapaction === undefined ? undefined : '1.1';
}

/** A one-way operation is acknowledged with an empty 202. */
export const acknowledgement = (): Answer => ({ status: 202, headers: {}, body: '' });

/** The receiver's own answer, for a sender that waits for it. Anything else that ended the message is thrown. */
export function relay(message: Message): Answer {
  const reading = message.reply && read(message.reply);
  if (!reading || !('outline' in reading)) {
    if (message.state === 'delivered') return acknowledgement();
    throw new DeliveryError(message);
  }
  const { reply, outline } = reading;
  const text = reply.text().slice(outline.root.start);
  const body = text.replace(
    XOP_INCLUDE,
    (include) => reply.included(/href=["']([^"']*)/.exec(include)?.[1] ?? '') ?? include,
  );
  return { status: reply.status, headers: { 'content-type': contentTypeOf(outline.version) }, body };
}

const XOP_INCLUDE = /<(?:[\w.-]{1,64}:)?Include\s[^<>]*>(?:<\/(?:[\w.-]{1,64}:)?Include>)?/g;

const contentTypeOf = (version: SoapVersion | undefined): string =>
  `${version === '1.2' ? 'application/soap+xml' : 'text/xml'}; charset=utf-8`;

/** A refusal in the form that the request's sender understands. */
export function refusal(error: unknown, headers: IncomingHttpHeaders): Answer {
  const details = toProblem(error);
  const version = soapVersionIn(headers);
  // SOAP senders give up on any fault, but try again after a 503. And many send credentials only when challenged.
  if (version && details.status !== 503 && details.status !== 401) return fault(version, details);
  const answer = problem(details);
  if (version && details.status === 401) answer.headers['www-authenticate'] = 'Basic realm="lastword"';
  return answer;
}

function fault(version: SoapVersion, { status, code, detail }: Problem): Answer {
  const isOurs = status >= 500;
  const reason = escapeLossily(detail);
  const about = `<lw:code xmlns:lw="urn:lastword">${code}</lw:code>`;
  const content =
    version === '1.1'
      ? `<faultcode>soap:${isOurs ? 'Server' : 'Client'}</faultcode><faultstring>${reason}</faultstring><detail>${about}</detail>`
      : `<soap:Code><soap:Value>soap:${isOurs ? 'Receiver' : 'Sender'}</soap:Value></soap:Code>` +
        `<soap:Reason><soap:Text xml:lang="en">${reason}</soap:Text></soap:Reason><soap:Detail>${about}</soap:Detail>`;
  return {
    status: version === '1.2' && !isOurs ? 400 : 500,
    headers: { 'content-type': contentTypeOf(version) },
    body: `<soap:Envelope xmlns:soap="${SOAP[version]}"><soap:Body><soap:Fault>${content}</soap:Fault></soap:Body></soap:Envelope>`,
  };
}
