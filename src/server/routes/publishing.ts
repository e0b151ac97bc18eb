import { z } from 'zod';
import { topicOf } from '../../engine/engine.js';
import type { Topic } from '../../input/topics.js';
import { limits } from '../../model/limits.js';
import { finishInSlices } from '../../model/work.js';
import { json } from '../answer.js';
import { readPublication } from '../batch.js';
import type { Context } from '../context.js';
import { forwardedHeaders, idempotencyKeyOf, receive, SENDING_HEADERS } from '../receive.js';
import { readBody } from '../request-body.js';
import { publication, publishQuery } from '../requests.js';
import * as responses from '../responses/messages.js';
import { route } from '../route.js';
import { acknowledgement } from '../soap-in.js';

const receipts = z.record(z.string(), responses.receipt).describe('By destination.');

export const publishingRoutes = [
  route({
    name: 'publish',
    method: 'POST',
    path: '/topics/:name/messages',
    summary: "Publish the body: one message for each of the topic's subscribers, all or none.",
    needs: 'write',
    allowsSenders: true,
    query: publishQuery,
    headers: SENDING_HEADERS,
    rawBody: 'any',
    responses: { 202: receipts },
    handle(context, { params: { name }, query }) {
      const topic = topicFor(context, name);
      return receive(context, name, query, async (body, options, soapSender) => {
        const accepted = await context.broker.publish(name, body, options);
        return soapSender ? acknowledgement(soapSender, topic.acknowledgement) : json(accepted, 202);
      });
    },
  }),

  route({
    name: 'publishJson',
    method: 'POST',
    path: '/topics/:name/publish',
    summary: 'The same, with the body and its options in one JSON object, as in a batch.',
    needs: 'write',
    allowsSenders: true,
    headers: SENDING_HEADERS,
    rawBody: publication,
    responses: { 202: receipts },
    async handle(context, { params: { name } }) {
      const { broker, request, sender } = context;
      topicFor(context, name);
      const bytes = await readBody(context, limits.batchBytes);
      const { destination: _name, body, ...options } = await finishInSlices(readPublication(bytes, name));
      options.idempotencyKey ??= idempotencyKeyOf(request.headers);
      const shared = forwardedHeaders(request.headers);
      if (shared) options.headers = { ...shared, ...options.headers };
      return json(
        await broker.publish(name, body, sender ? await sender.claimOne(name, options) : options),
        202,
      );
    },
  }),
];

/** Refuses a wrong name before the body is read. */
function topicFor({ engine, sender }: Context, name: string): Topic {
  sender?.checkDestination(name);
  return topicOf(engine.environment, name);
}
