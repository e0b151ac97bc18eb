import { z } from 'zod';
import { unknownMessage } from '../../model/errors.js';
import { toWireMessage } from '../../model/wire.js';
import { getMessage, getSummary } from '../../queries/messages.js';
import { json } from '../answer.js';
import {
  attemptQuery,
  filterBody,
  listQuery,
  redriveQuery,
  waitingFilterBody,
  waitQuery,
} from '../requests.js';
import * as responses from '../responses/messages.js';
import { wait as waitResponse } from '../responses/status.js';
import { route } from '../route.js';

export const messageRoutes = [
  route({
    name: 'list',
    method: 'GET',
    path: '/messages',
    summary: 'One page of the messages that match, without their bodies.',
    needs: 'read',
    query: listQuery,
    responses: { 200: responses.page },
    handle: async ({ broker }, { query }) => json(await broker.list(query)),
  }),

  route({
    name: 'get',
    method: 'GET',
    path: '/messages/:id',
    summary: 'A message with its body and reply. With `wait`, once it has settled or the time is up.',
    needs: 'read',
    allowsSenders: true,
    query: waitQuery,
    responses: { 200: responses.message },
    async handle({ engine, waits, waitUpTo, sender }, { params: { id }, query: { wait } }) {
      await sender?.checkOwns(id);
      const stored =
        (wait ? await waitUpTo(wait, (signal) => waits.settled(id, signal)) : undefined) ??
        (await getMessage(engine, id));
      if (!stored) throw unknownMessage(id);
      const { summary, payload, reply } = (await sender?.redact(stored)) ?? stored;
      return json(toWireMessage(summary, payload, reply));
    },
  }),

  route({
    name: 'summary',
    method: 'GET',
    path: '/messages/:id/summary',
    summary: 'A message without its body and reply.',
    needs: 'read',
    responses: { 200: responses.summary },
    async handle({ engine }, { params: { id } }) {
      const summary = await getSummary(engine, id);
      if (!summary) throw unknownMessage(id);
      return json(summary);
    },
  }),

  route({
    name: 'whyWaiting',
    method: 'GET',
    path: '/messages/:id/waits',
    summary: 'What keeps a pending or retrying message from leaving, the most lasting first.',
    needs: 'read',
    responses: { 200: z.array(waitResponse) },
    handle: async ({ broker }, { params }) => json(await broker.whyWaiting(params.id)),
  }),

  route({
    name: 'batchOf',
    method: 'GET',
    path: '/messages/:id/batch',
    summary: "The messages of the batch that one of a message's attempts left in.",
    needs: 'read',
    query: attemptQuery,
    responses: { 200: responses.summaries },
    handle: async ({ broker }, { params, query }) => json(await broker.batchOf(params.id, query)),
  }),

  route({
    name: 'cancel',
    method: 'POST',
    path: '/messages/:id/cancel',
    summary: 'Withdraw a message.',
    needs: 'write',
    responses: { 200: responses.tally },
    handle: async ({ broker }, { params }) => json(await broker.cancel(params.id)),
  }),

  route({
    name: 'cancelMatching',
    method: 'POST',
    path: '/messages/cancel',
    summary: 'Withdraw every message that matches.',
    needs: 'write',
    body: filterBody,
    responses: { 200: responses.tally },
    handle: async ({ broker }, { body }) => json(await broker.cancel(body)),
  }),

  route({
    name: 'purge',
    method: 'POST',
    path: '/messages/purge',
    summary: 'Remove settled messages and their bodies now. Faulted ones go only if `state` names them.',
    needs: 'write',
    body: filterBody,
    responses: { 200: responses.tally },
    handle: async ({ broker }, { body }) => json(await broker.purge(body)),
  }),

  route({
    name: 'redrive',
    method: 'POST',
    path: '/messages/:id/redrive',
    summary: 'Give a faulted message a fresh set of attempts.',
    needs: 'write',
    query: redriveQuery,
    responses: { 200: responses.tally },
    handle: async ({ broker }, { params, query }) => json(await broker.redrive(params.id, query)),
  }),

  route({
    name: 'redriveMatching',
    method: 'POST',
    path: '/messages/redrive',
    summary: 'Redrive every faulted message that matches.',
    needs: 'write',
    query: redriveQuery,
    body: filterBody.omit({ state: true }),
    responses: { 200: responses.tally },
    handle: async ({ broker }, { query, body }) => json(await broker.redrive(body, query)),
  }),

  route({
    name: 'replay',
    method: 'POST',
    path: '/messages/:id/replay',
    summary: 'Send a delivered message again as a new one, if it is still current.',
    needs: 'write',
    responses: { 200: responses.tally },
    handle: async ({ broker }, { params }) => json(await broker.replay(params.id)),
  }),

  route({
    name: 'replayMatching',
    method: 'POST',
    path: '/messages/replay',
    summary: 'Replay every delivered message that matches and is still current.',
    needs: 'write',
    body: filterBody.omit({ state: true, kind: true, code: true, reason: true }),
    responses: { 200: responses.tally },
    handle: async ({ broker }, { body }) => json(await broker.replay(body)),
  }),

  route({
    name: 'retryNow',
    method: 'POST',
    path: '/messages/:id/retry-now',
    summary: "End the backoff, the `Retry-After` and the breaker's wait that hold a message.",
    needs: 'write',
    responses: { 200: responses.tally },
    handle: async ({ broker }, { params }) => json(await broker.retryNow(params.id)),
  }),

  route({
    name: 'retryMatchingNow',
    method: 'POST',
    path: '/messages/retry-now',
    summary: 'Retry every waiting message that matches now.',
    needs: 'write',
    body: waitingFilterBody,
    responses: { 200: responses.tally },
    handle: async ({ broker }, { body }) => json(await broker.retryNow(body)),
  }),
];
