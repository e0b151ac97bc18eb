import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';
import { DeliveryError } from '../../model/delivery-error.js';
import { LastwordError } from '../../model/errors.js';
import { type Headers, unquotedKey } from '../../model/headers.js';
import { limits } from '../../model/limits.js';
import type { Receipt } from '../../model/message.js';
import { RawBody } from '../../model/payload.js';
import { toWireMessage } from '../../model/wire.js';
import { finishInSlices } from '../../model/work.js';
import { toMessage } from '../../queries/views.js';
import { messageIdOf, normaliseId } from '../../xml/envelope-id.js';
import type { Envelope } from '../../xml/outline.js';
import { type Answer, json, problem, toProblem } from '../answer.js';
import { readBatch } from '../batch.js';
import type { Context } from '../context.js';
import { findEnvelope, openEnvelope } from '../open-envelope.js';
import { readBody } from '../request-body.js';
import { batchItem, sendQuery } from '../requests.js';
import * as responses from '../responses/messages.js';
import { route } from '../route.js';
import { redactError } from '../sender.js';
import { acknowledgement, refusal, relay } from '../soap-in.js';
import { type SoapSender, soapSenderOf } from '../soap-sender.js';

const FORWARD = 'lastword-header-';

export const sendingRoutes = [
  route({
    name: 'send',
    method: 'POST',
    path: '/destinations/:name/messages',
    summary:
      'Send the body as one message. Answers 202 once it is on disk, or with `wait` 200 once it is delivered.',
    needs: 'write',
    allowsSenders: true,
    query: sendQuery,
    headers: {
      'Idempotency-Key': 'A second request with this key gets the first message, with `duplicate: true`.',
      traceparent: 'Sent on with every attempt, as are `tracestate` and any `Lastword-Header-<name>`.',
    },
    rawBody: 'any',
    responses: { 200: responses.message.extend({ duplicate: z.boolean() }), 202: responses.receipt },
    async handle(context, { params, query }) {
      const { engine, request, sender } = context;
      const { headers } = request;
      sender?.checkDestination(params.name);
      const { name } = engine.destination(params.name);
      const body = new RawBody(await readBody(request, limits.bodyBytes), headers['content-type']);
      const envelope = await finishInSlices(findEnvelope(body));
      const soapSender = soapSenderOf(headers, envelope?.outline);
      try {
        const receipt = await send(context, name, query, body, envelope);
        const result = query.wait ? await awaitDelivery(context, receipt, query.wait, soapSender) : undefined;
        return result ?? accepted(context, name, receipt, soapSender);
      } catch (error) {
        // Only here is the envelope known that a fault has to relate to.
        if (!soapSender || !(error instanceof LastwordError)) throw error;
        return refusal(sender ? redactError(error) : error, headers, soapSender);
      }
    },
  }),

  route({
    name: 'sendMany',
    method: 'POST',
    path: '/messages',
    summary: 'Send a batch: all of it is accepted, or none.',
    needs: 'write',
    allowsSenders: true,
    headers: { 'Idempotency-Key': 'Each message that has no key gets this one, a colon and its index.' },
    rawBody: z.array(batchItem),
    responses: { 202: z.array(responses.receipt) },
    async handle({ broker, request, sender }) {
      const items = await finishInSlices(readBatch(await readBody(request, limits.batchBytes)));
      const shared = forwarded(request.headers);
      const key = idempotencyKeyOf(request.headers);
      if (key) for (const [index, item] of items.entries()) item.idempotencyKey ??= `${key}:${index}`;
      if (shared) for (const item of items) item.headers = { ...shared, ...item.headers };
      const messages = sender ? await sender.claim(items) : items;
      return json(await broker.sendMany(messages), 202);
    },
  }),
];

async function send(
  { broker, request: { headers }, sender }: Context,
  destination: string,
  { MessageId: queryId, ...query }: z.output<typeof sendQuery>,
  body: RawBody,
  envelope: Envelope | undefined,
): Promise<Receipt> {
  const opened = envelope ? await finishInSlices(openEnvelope(body, envelope)) : body;
  const idempotencyKey =
    idempotencyKeyOf(headers) ??
    (queryId && normaliseId(queryId)) ??
    (envelope && messageIdOf(envelope.outline));
  const { entity, version, partial, at, delayMs, expiresAt, relatesTo } = query;
  const given = {
    entity,
    version,
    partial,
    at,
    delayMs,
    expiresAt,
    relatesTo,
    idempotencyKey,
    headers: forwarded(headers),
  };
  const options = sender ? await sender.claimOne(destination, given) : given;
  return broker.send(destination, opened, options);
}

function accepted(
  { engine, prefix }: Context,
  destination: string,
  receipt: Receipt,
  soapSender: SoapSender | undefined,
): Answer {
  const answer = soapSender
    ? acknowledgement(soapSender, engine.definition(destination).acknowledgement)
    : json(receipt, 202);
  answer.headers.location = `${prefix}/messages/${receipt.id}`;
  return answer;
}

async function awaitDelivery(
  context: Context,
  { id, duplicate }: Receipt,
  waitMs: number,
  soapSender: SoapSender | undefined,
): Promise<Answer | undefined> {
  const found = await context
    .waitUpTo(waitMs, (signal) => context.waits.settled(id, signal))
    .catch((error) => {
      // The message is on disk, and an error would make the sender send it again.
      if (!(error instanceof LastwordError)) throw error;
    });
  if (!found) return undefined;
  const stored = (await context.sender?.redact(found)) ?? found;
  if (soapSender) return finishInSlices(relay(stored, soapSender));
  const settled = toWireMessage(stored.summary, stored.payload, stored.reply);
  if (settled.state === 'delivered') return json({ ...settled, duplicate });
  return problem({ ...toProblem(new DeliveryError(toMessage(stored))), settled });
}

function idempotencyKeyOf(headers: IncomingHttpHeaders): string | undefined {
  return unquotedKey(headers['idempotency-key'] as string | undefined);
}

function forwarded(headers: IncomingHttpHeaders): Headers | undefined {
  let kept: Headers | undefined;
  for (const name in headers) {
    const isTrace = name === 'traceparent' || name === 'tracestate';
    if (!isTrace && !name.startsWith(FORWARD)) continue;
    kept ??= {};
    kept[isTrace ? name : name.slice(FORWARD.length)] = String(headers[name]);
  }
  return kept;
}
