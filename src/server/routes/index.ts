import { z } from 'zod';
import { json } from '../answer.js';
import { openApi } from '../openapi.js';
import { type Route, route } from '../route.js';
import { callbackRoutes } from './callbacks.js';
import { destinationRoutes } from './destinations.js';
import { messageRoutes } from './messages.js';
import { monitoringRoutes } from './monitoring.js';
import { publishingRoutes } from './publishing.js';
import { sendingRoutes } from './sending.js';
import { topologyRoutes } from './topology.js';

export const routes: readonly Route[] = [
  ...sendingRoutes,
  ...publishingRoutes,
  ...messageRoutes,
  ...destinationRoutes,
  ...topologyRoutes,
  ...monitoringRoutes,
  ...callbackRoutes,
  route({
    name: 'access',
    method: 'GET',
    path: '/access',
    summary: "What the caller's token allows.",
    needs: 'read',
    responses: { 200: z.object({ permission: z.enum(['read', 'write']) }) },
    handle: ({ caller }) => json({ permission: caller }),
  }),
  route({
    name: 'openApi',
    method: 'GET',
    path: '/openapi.json',
    summary: 'This document.',
    needs: 'read',
    responses: { 200: z.looseObject({}) },
    handle: ({ prefix }) => json(openApi(routes, prefix)),
  }),
];
