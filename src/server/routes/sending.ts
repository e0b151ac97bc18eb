import { z } from 'zod';
import { configurationOf } from '../../commands/drafts.js';
import { DeliveryError } from '../../model/delivery-error.js';
import { LastwordError } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import type { Receipt } from '../../model/message.js';
import { toWireMessage } from '../../model/wire.js';
import { finishInSlices } from '../../model/work.js';
import { toMessage } from '../../queries/views.js';
import { type Answer, json, problem, toProblem } from '../answer.js';
import { readBatch, readEach } from '../batch.js';
import type { Context } from '../context.js';
import { forwardedHeaders, idempotencyKeyOf, receive, SENDING_HEADERS } from '../receive.js';
import { readBody } from '../request-body.js';
import { batchItem, sendQuery } from '../requests.js';
import * as responses from '../responses/messages.js';
import { route } from '../route.js';
import { sendEach } from '../send-each.js';
import { acknowledgement, relay } from '../soap-in.js';
import type { SoapSender } from '../soap-sender.js';

export const sendingRoutes = [
  route({
    name: 'send',
    method: 'POST',
    path: '/destinations/:name/messages',
    summary:
      'Send the body as one message. Answers 202 once it is on disk, or with `wait` 200 once it is delivered.',
    description:
      "A 202 has the message's address in `Location`. With `wait`, it means that the time ran out, and a 422 `not_delivered` has the message as `settled`.",
    needs: 'write',
    allowsSenders: true,
    query: sendQuery,
    headers: SENDING_HEADERS,
    rawBody: 'any',
    responses: { 200: responses.message.extend({ duplicate: z.boolean() }), 202: responses.receipt },
    async handle(context, { params: { name }, query }) {
      const { broker, engine, sender } = context;
      // A wrong name is refused before the body is read.
      sender?.checkDestination(name);
      engine.destination(name);
      const { wait } = query;
      let delivery: (() => Promise<Answer | undefined>) | undefined;
      const answer = await receive(context, name, query, async (body, options, soapSender) => {
        const receipt = await broker.send(name, body, options);
        if (wait) delivery = () => awaitDelivery(context, receipt, wait, soapSender);
        return accepted(context, name, receipt, soapSender);
      });
      if (!delivery) return answer;
      // The wait begins only here, where nothing keeps the body in memory.
      context.upload.releaseAllBut(0);
      return (await delivery()) ?? answer;
    },
  }),

  route({
    name: 'sendMany',
    method: 'POST',
    path: '/messages',
    summary: 'Send a batch: all of it is accepted, or none.',
    description:
      "The body is UTF-8, and an option that is `null` counts as left out. The request's trace and `Lastword-Header-<name>` headers apply to every message.",
    needs: 'write',
    allowsSenders: true,
    headers: { 'Idempotency-Key': 'Each message that has no key gets this one, a colon and its index.' },
    rawBody: z.array(batchItem),
    responses: { 202: z.array(responses.receipt) },
    async handle(context) {
      const { broker, request, sender } = context;
      const items = await finishInSlices(readBatch(await readBody(context, limits.batchBytes)));
      const shared = forwardedHeaders(request.headers);
      const key = idempotencyKeyOf(request.headers);
      if (key) for (const [index, item] of items.entries()) item.idempotencyKey ??= `${key}:${index}`;
      if (shared) for (const item of items) item.headers = { ...shared, ...item.headers };
      const messages = sender ? await sender.claimMany(items) : items;
      return json(await broker.sendMany(messages), 202);
    },
  }),

  route({
    name: 'sendEach',
    method: 'POST',
    path: '/messages/each',
    summary: 'Send several messages in order: each is accepted or refused alone.',
    description:
      "After a 4xx status, none was accepted. The request's `Lastword-Header-<name>` headers apply to every message, but its trace and `Idempotency-Key` do not.",
    needs: 'write',
    allowsSenders: true,
    rawBody: z.array(batchItem).max(limits.separateSends),
    responses: { 200: z.array(z.union([responses.receipt, z.object({ error: responses.problem })])) },
    async handle(context) {
      const items = await finishInSlices(readEach(await readBody(context, limits.batchBytes)));
      return json(await sendEach(context, items));
    },
  }),
];

async function accepted(
  { engine, prefix }: Context,
  destination: string,
  receipt: Receipt,
  soapSender: SoapSender | undefined,
): Promise<Answer> {
  const answer = soapSender
    ? acknowledgement(soapSender, (await configurationOf(engine, destination)).definition.acknowledgement)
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
