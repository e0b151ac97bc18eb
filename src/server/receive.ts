import type { IncomingHttpHeaders } from 'node:http';
import type { z } from 'zod';
import type { SendOptions } from '../model/api.js';
import { LastwordError } from '../model/errors.js';
import { type Headers, unquotedKey } from '../model/headers.js';
import { limits } from '../model/limits.js';
import { RawBody } from '../model/payload.js';
import { isTraceHeader } from '../model/trace-context.js';
import { finishInSlices } from '../model/work.js';
import { messageIdOf, normaliseId } from '../xml/envelope-id.js';
import type { Answer } from './answer.js';
import type { Context } from './context.js';
import { findEnvelope, openEnvelope } from './open-envelope.js';
import { readBody } from './request-body.js';
import type { sendQuery } from './requests.js';
import { redactError } from './sender.js';
import { refusal } from './soap-in.js';
import { type SoapSender, soapSenderOf } from './soap-sender.js';

const FORWARD = 'lastword-header-';

/** The headers that `receive` reads, for a route's description. */
export const SENDING_HEADERS = {
  'Idempotency-Key': 'A second request with this key gets the first message, with `duplicate: true`.',
  traceparent:
    'Every attempt continues this trace. `tracestate` and any `Lastword-Header-<name>` are sent on too.',
};

/** Reads a request whose body is one message for a destination or a topic, and gives that to `accept`. */
export async function receive(
  context: Context,
  name: string,
  { MessageId: queryId, wait: _wait, ...query }: z.output<typeof sendQuery>,
  accept: (body: RawBody, options: SendOptions, soapSender: SoapSender | undefined) => Promise<Answer>,
): Promise<Answer> {
  const { request, sender } = context;
  const { headers } = request;
  const body = new RawBody(await readBody(context, limits.bodyBytes), headers['content-type']);
  const envelope = await finishInSlices(findEnvelope(body));
  const soapSender = soapSenderOf(headers, envelope?.outline);
  try {
    const opened = envelope ? await finishInSlices(openEnvelope(body, envelope)) : body;
    const idempotencyKey =
      idempotencyKeyOf(headers) ??
      (queryId && normaliseId(queryId)) ??
      (envelope && messageIdOf(envelope.outline));
    const given = { ...query, idempotencyKey, headers: forwardedHeaders(headers) };
    return await accept(opened, sender ? await sender.claimOne(name, given) : given, soapSender);
  } catch (error) {
    // A SOAP fault has to relate to the request's envelope, which the caller does not have.
    if (!soapSender || !(error instanceof LastwordError)) throw error;
    return refusal(sender ? redactError(error, context.listeners) : error, headers, soapSender);
  }
}

export function idempotencyKeyOf(headers: IncomingHttpHeaders): string | undefined {
  return unquotedKey(headers['idempotency-key'] as string | undefined);
}

/** The request's headers that its messages carry on: trace context, and each `Lastword-Header-<name>` as `<name>`. */
export function forwardedHeaders(headers: IncomingHttpHeaders): Headers | undefined {
  let kept: Headers | undefined;
  for (const name in headers) {
    const isTrace = isTraceHeader(name);
    if (!isTrace && !name.startsWith(FORWARD)) continue;
    kept ??= {};
    kept[isTrace ? name : name.slice(FORWARD.length)] = String(headers[name]);
  }
  return kept;
}
