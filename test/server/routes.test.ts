import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, test } from 'vitest';
import { group, handler, http } from '../../src/index.js';
import { problem } from '../../src/server/responses/messages.js';
import { routes } from '../../src/server/routes/index.js';
import { tempFolder, transition } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { quiet } from '../support/quiet.js';
import { receiver } from '../support/receiver.js';
import { refusal, serve } from './serve.js';

test('the OpenAPI document is valid, and describes every route', async () => {
  const { json } = await (await serve()).get('/openapi.json');
  const validator = new Validator();
  expect(await validator.validate(json)).toEqual({ valid: true });
  const operations = Object.values(validator.resolveRefs().paths).flatMap(Object.values);
  expect(operations.map(({ operationId }) => operationId).sort()).toEqual(
    routes.map(({ name }) => name).sort(),
  );
  expect(json.paths['/destinations/{name}/messages'].post.parameters.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['name', 'entity', 'version', 'wait', 'Idempotency-Key']),
  );
  expect(json.paths['/destinations/{name}/entity'].get.parameters).toContainEqual(
    expect.objectContaining({ name: 'key', in: 'query', required: true }),
  );
});

test('every route does its work, and answers with exactly the fields that are documented', async () => {
  const remote = await receiver(({ body }) => ({ status: body === 'bad' ? 400 : 200, body: 'reply' }));
  const worker = await receiver(() => 202);
  const clock = new FakeClock();
  const { ask, broker } = await serve(
    {
      hooks: group({ resolve: () => handler(() => {}) }),
      crm: http({ url: remote.url }),
      job: http({ url: worker.url, callback: { timeoutMs: 3_600_000 } }),
    },
    {
      clock,
      callbackUrl: 'https://public.example',
      topics: { news: { to: { crm: {} } } },
      schedules: { report: { cron: '* * * * *', destination: 'job', body: 'run', overlap: 'allow' } },
    },
  );
  const called = new Set();
  async function call(name, tail = '', { named = 'crm', id, secret, body, status = 200 } = {}) {
    const { method, path, responses } = routes.find((route) => route.name === name);
    const url = path.replace(':name', named).replace(':id', id).replace(':secret', secret) + tail;
    const answer = await ask(method, url, body);
    expect(answer.status, answer.text).toBe(status);
    const shape = responses[status] ?? problem;
    // Parsing drops what the schema does not name.
    if (typeof shape === 'string') expect(answer.headers['content-type']).toContain(shape);
    else expect(shape.parse(answer.json)).toEqual(answer.json);
    called.add(name);
    return answer.json;
  }
  const one = { count: 1, refused: 0 };

  await call('send', '?wait=true&entity=a/b&version=1', { body: 'good' });
  expect(await call('entity', '?key=a/b')).toMatchObject({ key: 'a/b', sent: { version: '1' } });
  await call('forget', '?key=a/b');
  expect(await call('entity', '?key=a/b')).not.toHaveProperty('sent');
  await call('entity', '?key=unknown', { status: 404 });

  const { id } = (await call('send', '?wait=true', { body: 'bad', status: 422 })).settled;
  expect(await call('redrive', '?newKey=true', { id })).toEqual(one);
  expect((await call('get', '?wait=true', { id })).attempts).toHaveLength(2);
  expect(await call('redriveMatching', '', { body: { destination: 'crm' } })).toEqual(one);
  expect(await call('idle', '?wait=true')).toEqual({ idle: true });
  expect(await call('faults')).toEqual([
    { destination: 'crm', kind: 'rejected', code: 'HTTP 400', reason: 'reply', count: 1 },
  ]);
  expect(await call('cancel', '', { id })).toEqual(one);
  expect((await call('redrive', '', { id, status: 409 })).code).toBe('invalid_state');

  expect((await call('pause')).state).toBe('paused');
  await call('send', '?delayMs=60000', { body: 'x', status: 202 });
  await call('sendMany', '', { body: [{ destination: 'crm', body: 1 }], status: 202 });
  expect(await call('idle')).toEqual({ idle: false });
  expect((await call('stats')).crm).toMatchObject({ pending: 2, delivered: 1, cancelled: 1 });
  const { cursor } = await call('list', '?limit=3');
  expect((await call('list', `?cursor=${cursor}`)).items).toMatchObject([{ entity: 'a/b' }]);
  expect(await call('cancelMatching', '', { body: { state: 'pending' } })).toEqual({ count: 2, refused: 0 });
  expect((await call('resume')).state).toBe('healthy');
  await call('configure', '', { body: { concurrency: 3 } });
  expect((await call('destination')).settings.concurrency).toBe(3);

  clock.advance(120_000);
  const run = await transition(broker, { state: 'awaiting' });
  expect(await call('schedules')).toMatchObject([
    { name: 'report', lastRun: { id: run.id, state: 'awaiting' }, skips: [{ reason: 'missed' }] },
  ]);
  const secret = worker.requests[0].headers['lastword-callback'].split('/').at(-1);
  const callback = { id: run.id, secret, body: 'done', status: 202 };
  expect(await call('callBack', '', callback)).toEqual({ state: 'delivered', applied: true });
  expect(await call('putCallback', '', callback)).toEqual({ state: 'delivered', applied: false });
  const late = { state: 'delivered', applied: false };
  expect(await call('complete', '', { id: run.id, body: 'done' })).toEqual(late);
  expect(await call('fail', '', { id: run.id, body: { reason: 'No.' } })).toEqual(late);
  expect((await call('get', '', { id: run.id })).callbacks).toHaveLength(4);

  await call('send', '?wait=true&entity=stuck', { body: 'bad', status: 422 });
  expect(await call('blocked', '?limit=1')).toMatchObject([{ key: 'stuck', state: 'blocked' }]);
  expect((await call('activity')).destinations.crm.failed.at(-1)).toBe(1);
  await call('send', '?delayMs=3600000', { body: 'x', status: 202 });
  const delayed = (await call('list', '?limit=1')).items[0];
  expect(await call('whyWaiting', '', { id: delayed.id })).toEqual([
    { reason: 'delayed', until: delayed.dueAt },
  ]);
  expect(await call('summary', '', { id: delayed.id })).toEqual(delayed);
  await call('summary', '', { id: 'unknown', status: 404 });
  expect(await call('batchOf', '?attempt=1', { id: delayed.id })).toEqual([]);
  expect(await call('retryNow', '', { id: delayed.id })).toEqual(one);
  expect(await call('retryMatchingNow', '', { body: { destination: 'crm' } })).toEqual(one);
  await call('send', '?wait=true', { named: 'hooks%2Facme', body: 'good' });
  expect((await call('members', '', { named: 'hooks' })).items).toHaveLength(1);
  expect(await call('destinationStats', '', { named: 'hooks' })).toMatchObject({ delivered: 1 });
  await call('reload', '', { named: 'hooks%2Facme' });
  expect((await call('retryDestinationNow')).state).toBe('healthy');
  await call('configure', '', { body: { stuckAfterMs: 1000 } });
  await call('send', '?wait=true', { body: 'good' });
  clock.advance(1000);
  await quiet(broker);
  expect(await call('stuck', '?limit=1')).toMatchObject([
    { entity: 'stuck', lastFailure: { code: 'HTTP 400' } },
  ]);
  expect((await call('stats')).crm.stuckEntities).toBe(1);
  expect(await call('purge', '', { body: { state: 'faulted' } })).toEqual(one);
  const copy = { path: tempFolder() };
  await call('backup', '', { body: copy });
  expect((await call('backup', '', { body: copy, status: 409 })).code).toBe('copy_failed');

  await call('runSchedule', '', { named: 'report', status: 202 });
  await call('publish', '', { named: 'news', body: 'x', status: 202 });
  await call('publishJson', '', { named: 'news', body: { body: 'x' }, status: 202 });
  for (const name of ['topics', 'batches', 'cluster', 'machineCounts']) await call(name);
  await call('stream', '', { status: 426 });
  for (const name of ['access', 'health', 'metrics', 'openApi']) await call(name);
  expect((await call('replay', '', { id, status: 409 })).code).toBe('invalid_state');
  expect(await call('replayMatching', '', { body: { entity: 'nobody' } })).toEqual({ count: 0, refused: 0 });
  const pair = [
    { destination: 'crm', body: 1, delayMs: 60_000 },
    { destination: 'crn', body: 2 },
  ];
  expect(await call('sendEach', '', { body: pair })).toMatchObject([
    { state: 'pending' },
    { error: { status: 404 } },
  ]);
  expect(called.size).toBe(routes.length);
});

test.each([
  ['GET', '/nothing', undefined, 404, 'not_found'],
  ['GET', '/messages/nothing', undefined, 404, 'unknown_message'],
  ['GET', '/messages/nothing?wait=true', undefined, 404, 'unknown_message'],
  ['GET', '/messages/%FF', undefined, 400, 'invalid_request'],
  ['GET', '/messages?limit=1001', undefined, 400, 'invalid_option'],
  ['GET', '/messages?since=yesterday', undefined, 400, 'invalid_option'],
  ['GET', '/destinations/__proto__', undefined, 404, 'unknown_destination'],
  ['DELETE', '/destinations/crm/entity', undefined, 400, 'invalid_option'],
  ['POST', '/messages/cancel', '', 400, 'invalid_request'],
  ['POST', '/messages/cancel', '{"destinaton":"crm"}', 400, 'invalid_option'],
  ['POST', '/messages/nothing/retry-now', undefined, 404, 'unknown_message'],
  ['POST', '/messages/retry-now', '{"destinaton":"crm"}', 400, 'invalid_option'],
  ['POST', '/destinations/crn/retry-now', undefined, 404, 'unknown_destination'],
  ['GET', '/stuck?limit=0', undefined, 400, 'invalid_option'],
  ['PATCH', '/destinations/crm', '{"concurrency":0}', 400, 'invalid_option'],
])('%s %s with %j is a problem with our code', async (method, path, body, status, code) => {
  expect(await (await serve()).ask(method, path, body)).toMatchObject(refusal(status, code));
});

test('a wrong method is told the right ones', async () => {
  const answer = await (await serve()).ask('PUT', '/messages');
  expect(answer).toMatchObject(refusal(405, 'method_not_allowed'));
  expect(answer.headers.allow).toBe('POST, GET');
});

test('a filter takes an entity as a number, as a send does', async () => {
  const { broker, post } = await serve();
  await broker.call('crm', 'x', { entity: 4711 });
  const purge = (entity) =>
    post('/messages/purge', `{"entity":${entity}}`, { 'content-type': 'application/json' });
  expect((await purge('9007199254740993')).status).toBe(400);
  expect((await purge(4711)).json).toEqual({ count: 1, refused: 0 });
});
