import { z } from 'zod';
import type { MemberControl } from '../../commands/destination-control.js';
import { LastwordError, quote } from '../../model/errors.js';
import { tuningOptions } from '../../model/settings.js';
import { type Answer, json } from '../answer.js';
import { entityQuery, memberQuery } from '../requests.js';
import * as responses from '../responses/status.js';
import { type Route, route } from '../route.js';

async function describe({ name, state, settings, stats }: MemberControl): Promise<Answer> {
  return json({ name, state: state ?? (await stats()).state, settings });
}

const COMMANDS = {
  pause: { name: 'pause', path: '/destinations/:name/pause' },
  resume: { name: 'resume', path: '/destinations/:name/resume' },
  retryNow: { name: 'retryDestinationNow', path: '/destinations/:name/retry-now' },
  reload: { name: 'reload', path: '/destinations/:name/reload' },
} as const;

const commandRoute = (command: keyof typeof COMMANDS, summary: string): Route =>
  route({
    ...COMMANDS[command],
    method: 'POST',
    summary,
    needs: 'write',
    responses: { 200: responses.destination },
    async handle({ broker }, { params }) {
      const destination = broker.destination(params.name);
      await destination[command]();
      return describe(destination);
    },
  });

export const destinationRoutes = [
  route({
    name: 'destination',
    method: 'GET',
    path: '/destinations/:name',
    summary: "A destination's state and settings.",
    needs: 'read',
    responses: { 200: responses.destination },
    handle: ({ broker }, { params }) => describe(broker.destination(params.name)),
  }),

  route({
    name: 'configure',
    method: 'PATCH',
    path: '/destinations/:name',
    summary: 'Change settings until the broker closes.',
    needs: 'write',
    body: tuningOptions,
    responses: { 200: responses.destination },
    handle({ broker }, { params, body }) {
      const destination = broker.destination(params.name);
      destination.configure(body);
      return describe(destination);
    },
  }),

  commandRoute('pause', 'Start no more attempts. Messages are still accepted.'),
  commandRoute('resume', 'Carry on after a pause, or close an open breaker.'),
  commandRoute('retryNow', "End every backoff, every `Retry-After` and the breaker's wait."),
  commandRoute('reload', "Have a group's `resolve` asked again for a member, or for all of them."),

  route({
    name: 'destinationStats',
    method: 'GET',
    path: '/destinations/:name/stats',
    summary: 'The health and the counts of one destination, group or member.',
    needs: 'read',
    responses: { 200: responses.destinationStats },
    handle: async ({ broker }, { params }) => json(await broker.destination(params.name).stats()),
  }),

  route({
    name: 'members',
    method: 'GET',
    path: '/destinations/:name/members',
    summary: "A group's members that have messages in the store or are paused, in the order of their keys.",
    needs: 'read',
    query: memberQuery,
    responses: { 200: responses.members },
    handle: async ({ broker }, { params, query }) => json(await broker.members(params.name, query)),
  }),

  route({
    name: 'entity',
    method: 'GET',
    path: '/destinations/:name/entity',
    summary: "An entity's marks, and what holds it.",
    needs: 'read',
    query: entityQuery,
    responses: { 200: responses.entity },
    async handle({ broker }, { params, query }) {
      const entity = await broker.entity(params.name, query.key);
      if (!entity)
        throw new LastwordError('not_found', `Nothing is known of the entity ${quote(query.key)}.`);
      return json(entity);
    },
  }),

  route({
    name: 'forget',
    method: 'DELETE',
    path: '/destinations/:name/entity',
    summary: "Reset an entity's version marks.",
    needs: 'write',
    query: entityQuery,
    responses: { 200: z.object({}) },
    async handle({ broker }, { params, query }) {
      await broker.forget(params.name, query.key);
      return json({});
    },
  }),
];
