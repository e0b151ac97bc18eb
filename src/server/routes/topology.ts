import { z } from 'zod';
import { json } from '../answer.js';
import * as responses from '../responses/topology.js';
import { route } from '../route.js';

export const topologyRoutes = [
  route({
    name: 'topics',
    method: 'GET',
    path: '/topics',
    summary: 'The topics, with their subscribers.',
    needs: 'read',
    responses: { 200: z.array(responses.topic) },
    handle: async ({ broker }) => json(await broker.topics()),
  }),

  route({
    name: 'batches',
    method: 'GET',
    path: '/destinations/:name/batches',
    summary: "A destination's batch limits, and its batches that are in flight.",
    needs: 'read',
    responses: { 200: responses.batches },
    handle: async ({ broker }, { params }) => json(await broker.destination(params.name).batches()),
  }),

  route({
    name: 'cluster',
    method: 'GET',
    path: '/cluster',
    summary: 'The replicas that share the database, and who owns each partition. A folder has none.',
    needs: 'read',
    responses: { 200: responses.cluster },
    handle: async ({ broker }) => json(await broker.cluster()),
  }),
];
