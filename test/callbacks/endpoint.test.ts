import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hookedStore } from '../support/hooked-store.js';
import { kinds, stage } from './stage.js';

const listen = (options) => async (broker) => broker.listen({ port: 0, ...options });

const mount = (options) => async (broker) => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const mounted = await broker.mount({ prefix: '/hooks', ...options });
  server.on('request', mounted.handle);
  return {
    url: `http://127.0.0.1:${server.address().port}/hooks`,
    token: mounted.token,
    close: () => mounted.close(),
  };
};

const alone = {
  'served alone': listen({ only: 'callbacks' }),
  'mounted alone': mount({ only: 'callbacks' }),
};
const ways = { served: listen({}), mounted: mount({}), ...alone };

describe.each(Object.entries(ways))('an endpoint that is %s', (_, serve) => {
  test.each(kinds)(
    'starts a %s destination, which sent nothing before, and takes its callback with no token',
    async (kind) => {
      const s = await stage(kind, {}, { serve: false });
      const id = await s.send();
      expect(await s.get(id)).toMatchObject({ state: 'pending', attempts: [] });
      expect((await s.broker.stats()).jobs.needsEndpoint).toBe(true);

      s.url = (await serve(s.broker)).url;
      const job = await s.job(1);
      await job.answer(202);
      expect((await fetch(job.address, { method: 'POST' })).status).toBe(202);
      expect(await s.state(id)).toBe('delivered');
    },
  );

  test('stops the destination again when it closes', async () => {
    const s = await stage('http', {}, { serve: false });
    await (await serve(s.broker)).close();
    expect(await s.state(await s.send())).toBe('pending');
  });
});

test.each(Object.entries(alone))(
  'an endpoint that is %s has no other route, even with the token',
  async (_, serve) => {
    const s = await stage('http', {}, { serve: false });
    const { url, token } = await serve(s.broker);
    for (const path of ['/messages', '/stats', '/openapi.json']) {
      expect((await fetch(url + path, { headers: { authorization: `Bearer ${token}` } })).status).toBe(404);
    }
  },
);

test('a callback can be a PUT, and have parameters of its own', async () => {
  const s = await stage('http');
  const { job } = await s.start(202);
  const { status, text } = await s.post(`${job.path}?job=7`, 'done', {}, 'PUT');
  expect([status, JSON.parse(text)]).toEqual([202, { state: 'delivered', applied: true }]);
});

test('a SOAP callback is answered with an empty 202', async () => {
  const s = await stage('soap');
  const { job } = await s.start(202);
  expect(await job.complete()).toEqual({ status: 202, text: '' });
});

describe.each(kinds)('%s', (kind) => {
  test('a callback that has been answered survives a crash', async () => {
    const s = await stage(kind);
    const { id, job } = await s.start(202);
    await job.complete();
    await s.crash();
    expect(await s.state(id)).toBe('delivered');
  });

  test('a callback whose outcome does not reach the disk is told to try again', async () => {
    let isFull = false;
    const commit = (write) => (isFull ? Promise.reject(new Error('The disk is full.')) : write());
    const s = await stage(kind, {}, { openStore: hookedStore({ commit }) });
    const { id, job } = await s.start(202);
    s.broker.on('error', () => {});
    isFull = true;
    expect((await job.complete()).status).toBe(503);

    isFull = false;
    await s.restart();
    expect(await s.state(id)).toBe('awaiting');
    expect((await job.complete()).status).toBe(202);
  });

  test("a callback counts during close's grace", async () => {
    const s = await stage(kind);
    const { id, job } = await s.start(202);
    await s.start();
    const closed = s.broker.close({ graceMs: 1000 });
    expect((await job.complete()).status).toBe(202);

    s.clock.advance(1000);
    await closed;
    await s.restart();
    expect(await s.state(id)).toBe('delivered');
  });

  test('close does not wait for a request that its callback has overtaken', async () => {
    const s = await stage(kind);
    const { id, job } = await s.start();
    await job.complete();
    await s.broker.close();
    await s.restart();
    expect(await s.state(id)).toBe('delivered');
  });
});

test('a callback to a callbackUrl that ends in /callbacks is told the mistake', async () => {
  const s = await stage('http');
  const response = await s.post('/callbacks/callbacks/1-id/secret', 'done');
  expect(response.status).toBe(404);
  expect(JSON.stringify(response)).toContain('Leave it off');
});
