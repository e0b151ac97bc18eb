import { z } from 'zod';
import { LastwordError } from '../../model/errors.js';
import { options } from '../../model/options.js';
import { statuses } from '../../queries/stats.js';
import { countsOf } from '../../stream/machine-stats.js';
import { json, toProblem } from '../answer.js';
import { metricsOf } from '../metrics.js';
import { faultQuery, limitQuery, streamQuery, waitQuery } from '../requests.js';
import { receipt } from '../responses/messages.js';
import * as responses from '../responses/status.js';
import { route } from '../route.js';

export const monitoringRoutes = [
  route({
    name: 'stats',
    method: 'GET',
    path: '/stats',
    summary: "Each destination's health, and its counts by state.",
    needs: 'read',
    responses: { 200: responses.stats },
    handle: async ({ broker }) => json(await broker.stats()),
  }),

  route({
    name: 'faults',
    method: 'GET',
    path: '/faults',
    summary: 'The dead letters, grouped by destination and cause.',
    needs: 'read',
    query: faultQuery,
    responses: { 200: z.array(responses.faultGroup) },
    handle: async ({ broker }, { query }) => json(await broker.faults(query)),
  }),

  route({
    name: 'blocked',
    method: 'GET',
    path: '/blocked',
    summary: 'Entities that a faulted message holds.',
    needs: 'read',
    query: limitQuery,
    responses: { 200: z.array(responses.entity) },
    handle: async ({ broker }, { query }) => json(await broker.blocked(query)),
  }),

  route({
    name: 'stuck',
    method: 'GET',
    path: '/stuck',
    summary: 'The alerts that stand, for whole destinations and for entities.',
    needs: 'read',
    query: limitQuery,
    responses: { 200: z.array(responses.alert) },
    handle: async ({ broker }, { query }) => json(await broker.stuck(query)),
  }),

  route({
    name: 'activity',
    method: 'GET',
    path: '/activity',
    summary: 'The outcomes of attempts over the last ten minutes.',
    description: 'Each number counts the attempts of one `stepMs`, oldest first. A restart empties them.',
    needs: 'read',
    responses: { 200: responses.activity },
    handle: ({ engine }) => json(metricsOf(engine).activity.of(engine.destinations.map(({ name }) => name))),
  }),

  route({
    name: 'machineCounts',
    method: 'GET',
    path: '/machines',
    summary: 'How many messages, entities and destinations are in each state.',
    description: 'Idle entities are not counted.',
    needs: 'read',
    responses: { 200: responses.machineCounts },
    handle: async ({ engine }) => json(countsOf(await statuses(engine))),
  }),

  route({
    name: 'schedules',
    method: 'GET',
    path: '/schedules',
    summary: "Each schedule's last and next run, and what it has skipped.",
    needs: 'read',
    responses: { 200: z.array(responses.schedule) },
    handle: async ({ broker }) => json(await broker.schedules()),
  }),

  route({
    name: 'runSchedule',
    method: 'POST',
    path: '/schedules/:name/run',
    summary: 'Send a run of a schedule now. Its ticks stay as they are.',
    needs: 'write',
    responses: { 202: receipt },
    handle: async ({ broker }, { params }) => json(await broker.runSchedule(params.name), 202),
  }),

  route({
    name: 'idle',
    method: 'GET',
    path: '/idle',
    summary:
      'Waits until every message is settled or stuck behind a faulted one, and tells whether that came.',
    needs: 'read',
    query: waitQuery,
    responses: { 200: z.object({ idle: z.boolean() }) },
    async handle({ waits, waitUpTo }, { query: { wait } }) {
      const waited = wait && (await waitUpTo(wait, (signal) => waits.idle(signal).then(() => true)));
      return json({ idle: waited || (await waits.isIdle()) });
    },
  }),

  route({
    name: 'backup',
    method: 'POST',
    path: '/backup',
    summary: "Write a consistent copy of the store into a new folder on the broker's machine.",
    needs: 'write',
    body: options({ path: z.string() }),
    responses: { 200: z.object({}) },
    async handle({ broker }, { body }) {
      await broker.backup(body.path);
      return json({});
    },
  }),

  route({
    name: 'health',
    method: 'GET',
    path: '/health',
    summary: 'Whether the broker accepts messages. Needs no token, so that a load balancer can ask.',
    needs: 'none',
    responses: { 200: responses.health, 503: responses.health },
    handle({ engine, caller }) {
      try {
        engine.assertOpen();
        return json({ status: 'ok' });
      } catch (error) {
        const { code, detail } = toProblem(error);
        const canRead = caller === 'read' || caller === 'write';
        return json({ status: 'unavailable', code, detail: canRead ? detail : undefined }, 503);
      }
    },
  }),

  route({
    name: 'metrics',
    method: 'GET',
    path: '/metrics',
    summary: 'Prometheus metrics. They are served while the store has failed too.',
    needs: 'read',
    responses: { 200: 'text/plain' },
    async handle({ broker, engine }) {
      const metrics = metricsOf(engine);
      const stats = await broker.stats().catch((error) => {
        if (!(error instanceof LastwordError)) throw error;
        return undefined;
      });
      return {
        status: 200,
        headers: { 'content-type': metrics.contentType },
        body: await metrics.render(stats),
      };
    },
  }),

  // A browser is not told why an upgrade was refused. It learns that by asking here without one.
  route({
    name: 'stream',
    method: 'GET',
    path: '/stream',
    summary: 'The WebSocket stream of transitions.',
    description:
      'The `machines` frames ignore the filter. Their `counts` and `edges` each have the keys `message`, `sequencer` and `destination`, and an edge is the `{ from, event, to, count }` since the frame before.',
    needs: 'read',
    query: streamQuery,
    responses: { 101: '' },
    async handle({ feed }, { query }) {
      await feed.confirm(feed.start(query.after, query.destination, query.opening));
      throw new LastwordError(
        'upgrade_required',
        'This is a WebSocket. If you connected with one, pass "upgrade" events on to Lastword.',
      );
    },
  }),
];
