import { describe, expect, test } from 'vitest';
import { handler, http, soap } from '../../src/index.js';
import { open } from '../support/broker.js';
import { hookedStore } from '../support/hooked-store.js';
import { addressed, BACKOFF_MS, DEADLINE_MS, envelope, kinds, stage } from './stage.js';

describe.each(kinds)('%s', (kind) => {
  test('each message has its own address, the same on every attempt', async () => {
    const s = await stage(kind);
    const { id, job } = await s.start(503);
    await s.advance(BACKOFF_MS);
    const retry = await s.job(2);
    const other = await s.start();

    expect(job.address).toMatch(new RegExp(`^${s.url}/callbacks/${id}/[\\w-]{32}$`));
    expect([retry.address, retry.key]).toEqual([job.address, job.key]);
    expect(other.job.secret).not.toBe(job.secret);
  });

  test('the correlation is on disk before the request leaves', async () => {
    let commitsLeft = Number.POSITIVE_INFINITY;
    const commit = (write) => (commitsLeft-- > 0 ? write() : Promise.reject(new Error('The disk is full.')));
    const s = await stage(kind, {}, { openStore: hookedStore({ commit }) });
    s.broker.on('error', () => {});
    // Only the commit that lets the request leave reaches the disk.
    commitsLeft = 1;
    const { id, job } = await s.start();
    await s.broker.close({ graceMs: 0 });
    commitsLeft = Number.POSITIVE_INFINITY;
    await s.restart();

    expect((await job.complete()).status).toBe(202);
    expect(await s.state(id)).toBe('delivered');
  });

  test('an acknowledged message is awaiting, with its deadline, and is not settled', async () => {
    const s = await stage(kind);
    const { id, job } = await s.start(202);
    const settled = s.broker.settled(id);
    expect(await s.get(id)).toMatchObject({ state: 'awaiting', dueAt: s.clock.now() + DEADLINE_MS });

    await job.complete('all done');
    expect((await settled).reply.text()).toContain('all done');
    expect(await s.states(id)).toEqual(['pending', 'sending', 'awaiting', 'delivered']);
  });

  test('an awaiting message holds its entity, across a restart too, but no slot', async () => {
    const s = await stage(kind, { concurrency: 1 });
    const first = await s.start(202, { entity: 'x' });
    const second = await s.send({ entity: 'x' });
    await s.start(202, { entity: 'y' });
    await s.restart();
    expect((await s.broker.stats()).jobs).toMatchObject({ awaiting: 2, pending: 1, sending: 0 });
    expect(await s.broker.entity('jobs', 'x')).toMatchObject({
      state: 'awaiting',
      head: first.id,
      backlog: 2,
    });

    await first.job.complete();
    expect([await s.state(first.id), await s.state(second)]).toEqual(['delivered', 'sending']);
  });

  test('a rejected request awaits nothing', async () => {
    const s = await stage(kind);
    const { id } = await s.start(400);
    expect(await s.get(id)).toMatchObject({ state: 'faulted', fault: { kind: 'rejected' } });
  });
});

describe('soap', () => {
  test.each([
    ['1.0', 'http://www.w3.org/2005/08/addressing'],
    ['2004/08', 'http://schemas.xmlsoap.org/ws/2004/08/addressing'],
  ])('the request carries the five headers of WS-Addressing %s', async (addressing, namespace) => {
    const s = await stage('soap', { addressing });
    const { id, job } = await s.start();
    const { body } = job.request;

    expect(['Action', 'MessageID', 'To', 'ReplyTo', 'FaultTo'].map((name) => addressed(body, name))).toEqual([
      'urn:jobs:run',
      `urn:uuid:${(await s.get(id)).key}`,
      `${s.service.url}/`,
      job.address,
      job.address,
    ]);
    expect(body).toContain(`<wsa:FaultTo xmlns:wsa="${namespace}">`);
  });

  test.each([
    ['an empty 200', undefined],
    ['an envelope with an empty body', envelope('')],
  ])('%s is an acknowledgement', async (_, body) => {
    const s = await stage('soap');
    const { id, job } = await s.start();
    await job.answer(200, body);
    expect(await s.state(id)).toBe('awaiting');
  });

  test('callback is refused without addressing, which carries the address', () => {
    expect(() => soap({ url: 'http://127.0.0.1', addressing: false, callback: { timeoutMs: 1 } })).toThrow(
      /callback needs addressing/,
    );
  });
});

describe('http', () => {
  test.each([
    [202, 'queued', 'awaiting'],
    [200, undefined, 'awaiting'],
    [204, undefined, 'awaiting'],
    [200, '{"job":7}', 'awaiting'],
    [201, '{"job":7}', 'awaiting'],
  ])('a %i with the body %s leaves the message %s', async (status, body, state) => {
    const s = await stage('http');
    const { id, job } = await s.start();
    await job.answer(status, body);
    expect(await s.state(id)).toBe(state);
  });

  test('classify can call a reply the result itself', async () => {
    const s = await stage('http', { classify: () => 'success' });
    const { id, job } = await s.start();
    await job.answer(200, 'the result');
    expect(await s.state(id)).toBe('delivered');
  });

  test('classify can call any reply an acknowledgement', async () => {
    const s = await stage('http', { classify: () => 'accepted' });
    const { id, job } = await s.start();
    await job.answer(200, '{"job":7}');
    const { state, reply } = await s.get(id);
    expect([state, reply.json()]).toEqual(['awaiting', { job: 7 }]);
  });

  test('the header that carries the address can be renamed', async () => {
    const s = await stage('http', { callback: { header: 'x-notify' } });
    const { headers } = (await s.start()).job.request;
    expect(headers['x-notify']).toContain('/callbacks/');
    expect(headers).not.toHaveProperty('lastword-callback');
  });

  test('callback is refused when the broker has no callbackUrl', async () => {
    const jobs = http({ url: 'http://127.0.0.1', callback: { timeoutMs: 1 } });
    await expect(open({ jobs })).rejects.toMatchObject({
      code: 'invalid_option',
      message: expect.stringContaining('callbackUrl'),
    });
  });
});

describe('handler', () => {
  test('whatever it returns is an acknowledgement', async () => {
    const s = await stage('handler');
    const { id, job } = await s.start();
    await job.answer(200, { job: 7 });
    const { state, reply } = await s.get(id);
    expect([state, reply.json()]).toEqual(['awaiting', { job: 7 }]);
  });

  test('it needs no callbackUrl and no server, and can complete its message before it returns', async () => {
    const addresses = [];
    const run = ({ id, callbackUrl }) => {
      addresses.push(callbackUrl);
      return broker.complete(id, 'done');
    };
    const broker = await open({ jobs: handler(run, { callback: { timeoutMs: DEADLINE_MS } }) });
    expect((await broker.call('jobs', 1)).text()).toBe('done');
    expect(addresses).toEqual([undefined]);
  });
});
