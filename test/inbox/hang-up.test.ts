import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import express from 'express';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { inboxIn, serve, slowEffect } from '../support/inbox.js';
import { inTurn } from '../support/steps.js';
import { bodyOf, keyed, post, service, start, wrappers } from './wrappers.js';

/** Sends a request, and hangs up once it has arrived and `moment` has come. Resolves when the server knows. */
async function hangUp({ server, url }, headers, moment, send = start) {
  const outgoing = send(url, headers).on('error', () => {});
  const [[, response]] = await Promise.all([once(server, 'request'), moment]);
  outgoing.destroy();
  await once(response, 'close');
}

describe.each(Object.entries(wrappers))('%s', (_, wrap) => {
  test('a handler whose sender hangs up runs on, and the retry gets its response', async () => {
    const slow = slowEffect();
    const erp = await service(wrap, { answer: slow.run });
    await hangUp(erp, keyed('k'), slow.started);
    const retry = post(erp.url, keyed('k'));
    await once(erp.server, 'request');
    slow.end.open();
    expect((await retry).text).toBe('run 1');
  });

  test('a sender that hangs up while waiting for its entity blocks neither its retry nor the entity', async () => {
    const slow = slowEffect();
    const erp = await service(wrap, { answer: inTurn(slow.run, {}) });
    const fenced = (key, sequence) => keyed(key, { 'lastword-entity': 'x', 'lastword-sequence': sequence });
    const first = post(erp.url, fenced('a', 1));
    await slow.started;
    await hangUp(erp, fenced('b', 2));
    slow.end.open();
    await first;
    expect((await post(erp.url, fenced('b', 3))).text).toBe('run 2');
    expect(erp.bodies.map(String)).toEqual(['order', 'order']);
  });
});

test('a request that is cut short runs nothing, and leaves its key free', async () => {
  const erp = await service(wrappers['node:http']);
  await hangUp(erp, keyed('k', { 'content-length': 5 }), undefined, (url, headers) => {
    const outgoing = request(url, { method: 'POST', headers });
    outgoing.write('or');
    return outgoing;
  });
  expect((await post(erp.url, keyed('k'))).text).toBe('run 1');
  expect(erp.bodies.map(String)).toEqual(['order']);
});

test('a listener that reads the body only after the hang-up still gets it', async () => {
  const slow = slowEffect();
  const listener = vi.fn(async (request, response) => {
    await slow.run();
    response.end(await bodyOf(request));
  });
  const erp = await serve((await inboxIn()).node(listener));
  await hangUp(erp, keyed('k'), slow.started);
  slow.end.open();
  expect((await post(erp.url, keyed('k'))).text).toBe('order');
  expect(listener).toHaveBeenCalledOnce();
});

test("a route's refusal of a body that Express dropped at the hang-up is not saved", async () => {
  const slow = slowEffect();
  const app = express().use(
    (await inboxIn()).express(),
    (_request, _response, next) => slow.run().then(() => next()),
    express.text({ type: () => true }),
    ({ body }, response) => response.status(body ? 200 : 400).send(body),
  );
  const erp = await serve(app);
  await hangUp(erp, keyed('k'), slow.started);
  slow.end.open();
  expect(await post(erp.url, keyed('k'))).toMatchObject({ status: 200, text: 'order' });
});

const senders = {
  pipe: (source, response) => void Readable.from(source).pipe(response),
  pipeline: (source, response) => pipeline(Readable.from(source), response),
  'a pipeline from a generator': pipeline,
  'a pipeline after writeHead': (source, response) =>
    pipeline(Readable.from(source), response.writeHead(200)),
  'a pipeline whose error is caught': (source, response) =>
    pipeline(Readable.from(source), response).catch(() => {}),
};

describe.each([
  ['node:http', (inbox, listener) => inbox.node(listener)],
  ['Express', (inbox, listener) => express().use(inbox.express(), listener)],
])('under %s', (_, wrap) => {
  test.each(Object.keys(senders).flatMap((name) => ['before', 'during'].map((when) => [name, when])))(
    'a response by %s whose sender hangs up %s it counts as interrupted',
    async (name, when) => {
      const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
      onTestFinished(() => warnings.mockRestore());
      const slow = slowEffect();
      async function* report() {
        yield 'first half';
        await slow.run();
        yield 'second half';
      }
      const listener = vi.fn(async (_request, response) => {
        if (when === 'before') await slow.run();
        await senders[name](report(), response);
      });
      const erp = await serve(wrap(await inboxIn(), listener));
      await hangUp(erp, keyed('k'), slow.started);
      slow.end.open();
      expect((await post(erp.url, keyed('k'))).text).toContain('outcome_unknown');
      expect(listener).toHaveBeenCalledOnce();
    },
  );

  test('a handler that looks whether its sender has gone, and carries on, has its response saved', async () => {
    const slow = slowEffect();
    const listener = async (_request, response) => {
      await slow.run();
      response.end(`gone: ${response.closed || response.destroyed}`);
    };
    const erp = await serve(wrap(await inboxIn(), listener));
    await hangUp(erp, keyed('k'), slow.started);
    slow.end.open();
    expect((await post(erp.url, keyed('k'))).text).toBe('gone: true');
  });
});
