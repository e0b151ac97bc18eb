import { z } from 'zod';
import { callBack, findAddressee } from '../../commands/callbacks.js';
import { configurationOf } from '../../commands/drafts.js';
import { codeOf } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import { RawBody } from '../../model/payload.js';
import { Reply } from '../../model/reply.js';
import { finishInSlices } from '../../model/work.js';
import { readCallback } from '../../transports/callback.js';
import { json, problem } from '../answer.js';
import { readBody } from '../request-body.js';
import { faultBody } from '../requests.js';
import * as responses from '../responses/messages.js';
import { type Route, route } from '../route.js';
import { acknowledgement } from '../soap-in.js';
import { soapSenderOf } from '../soap-sender.js';

export const CALLBACKS = '/callbacks/';

/** Services add parameters of their own, so unknown ones pass. */
const callbackQuery = z.object({
  outcome: z
    .enum(['success', 'rejected'])
    .optional()
    .describe('`rejected` reports a failure, as a problem+json body does.'),
});

/** A 503 and not a 404, so that the service calls again. */
const NOT_CONFIGURED = problem({
  title: 'Service Unavailable',
  status: 503,
  code: 'unknown_destination',
  detail: "The message's destination is not configured at present.",
});

const callbackRoute = (method: 'POST' | 'PUT'): Route =>
  route({
    name: method === 'POST' ? 'callBack' : 'putCallback',
    method,
    path: `${CALLBACKS}:id/:secret`,
    summary:
      "Report a message's result. The address is the one that came with its request, and needs no token.",
    needs: 'none',
    query: callbackQuery,
    rawBody: 'any',
    responses: { 202: responses.callbackReceipt },
    async handle(context, { params: { id, secret }, query }) {
      const { engine, request } = context;
      // Before the body is read, so that a stranger costs no memory.
      const { key, destination } = await findAddressee(engine, id, secret);
      const bytes = await readBody(context, limits.replyBytes);

      // Only the content type is kept. The other headers describe the request, and may hold credentials.
      const { 'content-type': contentType } = request.headers;
      const incoming = {
        reply: new Reply(200, contentType ? { 'content-type': contentType } : {}, bytes),
        rejected: query.outcome === 'rejected',
      };
      try {
        const { definition, transport } = await configurationOf(engine, destination);
        const { callback, requiresXml } = definition;
        const readsSapLog = transport?.readsSapLog?.();
        const outcome = await finishInSlices(
          readCallback(incoming, key, { callback, requiresXml, readsSapLog }),
        );
        const receipt = await callBack(engine, { id, secret, outcome });
        const soapSender = soapSenderOf(request.headers);
        return soapSender ? acknowledgement(soapSender) : json(receipt, 202);
      } catch (error) {
        if (codeOf(error) === 'unknown_destination' || codeOf(error) === 'resolve_failed')
          return NOT_CONFIGURED;
        throw error;
      }
    },
  });

export const callbackRoutes = [
  callbackRoute('POST'),
  callbackRoute('PUT'),

  route({
    name: 'complete',
    method: 'POST',
    path: '/messages/:id/complete',
    summary: 'Deliver a message that awaits its callback. The body, which may be empty, is its reply.',
    needs: 'write',
    rawBody: 'any',
    responses: { 200: responses.callbackReceipt },
    async handle(context, { params }) {
      const { broker, request } = context;
      const bytes = await readBody(context, limits.replyBytes);
      const { 'content-type': contentType } = request.headers;
      const reply = bytes.length > 0 || contentType ? new RawBody(bytes, contentType) : undefined;
      return json(await broker.complete(params.id, reply));
    },
  }),

  route({
    name: 'fail',
    method: 'POST',
    path: '/messages/:id/fail',
    summary: 'Fault a message that awaits its callback, as `rejected`.',
    needs: 'write',
    body: faultBody,
    responses: { 200: responses.callbackReceipt },
    handle: async ({ broker }, { params, body }) => json(await broker.fail(params.id, body)),
  }),
];
