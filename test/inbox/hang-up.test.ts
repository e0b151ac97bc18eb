import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import express from 'express';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { folderInbox } from '../../src/inbox/open.js';
import { LevelDatabase } from '../../src/store/level/level-database.js';
import { tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { inboxIn, serve, slowEffect } from '../support/inbox.js';
import { DAY, inTurn } from '../support/steps.js';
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

const GRACE_MS = 5 * 60_000;

/** Serves `listener` behind an inbox on a fake clock. */
async function timedService(wrap, listener, onInterrupted = () => 'refuse') {
  const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warnings.mockRestore());
  const clock = new FakeClock();
  const inbox = folderInbox(await LevelDatabase.open(tempFolder()), clock, {
    retentionMs: 7 * DAY,
    onInterrupted,
  });
  onTestFinished(async () => {
    const closed = inbox.close({ graceMs: 0 });
    clock.advance(0);
    await closed;
  });
  const erp = await serve(wrap(inbox, listener));
  return {
    ...erp,
    /** Sends the key again, and lets `ms` pass once the request has arrived. */
    async retry(ms = 0) {
      const reply = post(erp.url, keyed('k'));
      await once(erp.server, 'request');
      clock.advance(ms);
      return { reply };
    },
  };
}

const byNode = (inbox, listener) => inbox.node(listener);
const byExpress = (inbox, listener) => express().use(inbox.express(), listener);

test('a listener that has not returned is waited for, however long ago its sender hung up', async () => {
  const slow = slowEffect();
  const listener = vi.fn(async (_request, response) => response.end(await slow.run()));
  const erp = await timedService(byNode, listener, () => 'run');
  await hangUp(erp, keyed('k'), slow.started);
  const { reply } = await erp.retry(DAY);
  slow.end.open('late');
  expect((await reply).text).toBe('late');
  expect(listener).toHaveBeenCalledOnce();
});

const senders = {
  pipe: (source, response) => void Readable.from(source).pipe(response),
  'a pipe that ends the response on close': (source, response) =>
    void Readable.from(source).pipe(response.on('close', () => response.end())),
  pipeline: (source, response) => pipeline(Readable.from(source), response),
  'a pipeline from a generator': pipeline,
  'a pipeline after writeHead': (source, response) =>
    pipeline(Readable.from(source), response.writeHead(200)),
  'a pipeline whose error is caught': (source, response) =>
    pipeline(Readable.from(source), response).catch(() => {}),
};

describe.each([
  ['node:http', byNode],
  ['Express', byExpress],
])('under %s', (_, wrap) => {
  test.each(Object.keys(senders).flatMap((name) => ['before', 'during'].map((when) => [name, when])))(
    'a response by %s whose sender hangs up %s it counts as interrupted',
    async (name, when) => {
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
      const erp = await timedService(wrap, listener);
      await hangUp(erp, keyed('k'), slow.started);
      slow.end.open();
      const { reply } = await erp.retry(GRACE_MS);
      expect((await reply).text).toContain('outcome_unknown');
      expect(listener).toHaveBeenCalledOnce();
    },
  );

  /** It returns at once, and answers from a callback. */
  const answersLater = (slow) =>
    vi.fn((_request, response) => void slow.run().then(() => response.end('late')));

  test('a response that ends within five minutes of the hang-up is saved, and the retry waits for it', async () => {
    const slow = slowEffect();
    const listener = answersLater(slow);
    const erp = await timedService(wrap, listener, () => 'run');
    await hangUp(erp, keyed('k'), slow.started);
    const { reply } = await erp.retry(GRACE_MS - 1);
    slow.end.open();
    expect((await reply).text).toBe('late');
    expect(listener).toHaveBeenCalledOnce();
  });

  test('a response that is still open after five minutes is interrupted, and frees its entity', async () => {
    const slow = slowEffect();
    const listener = answersLater(slow);
    const erp = await timedService(wrap, listener);
    const fenced = (key, sequence) => keyed(key, { 'lastword-entity': 'x', 'lastword-sequence': sequence });
    await hangUp(erp, fenced('k', 1), slow.started);
    const { reply } = await erp.retry(GRACE_MS);
    expect((await reply).text).toContain('outcome_unknown');
    expect(listener).toHaveBeenCalledOnce();

    listener.mockImplementation((_request, response) => response.end('next'));
    expect((await post(erp.url, fenced('next', 2))).text).toBe('next');
  });

  test('a response has no time limit while its sender waits', async () => {
    const slow = slowEffect();
    const erp = await timedService(wrap, answersLater(slow));
    const first = post(erp.url, keyed('k'));
    await slow.started;
    const { reply } = await erp.retry(DAY);
    slow.end.open();
    expect([(await first).text, (await reply).text]).toEqual(['late', 'late']);
  });

  test.each([
    ['throws', 'outcome_unknown', () => Promise.reject(new Error('Failed'))],
    ['destroys the response', 'outcome_unknown', (response) => response.destroy()],
    ['answers 500', 'outcome_unknown', (response) => response.writeHead(500).end()],
    ['answers 503', 'ran again', (response) => response.writeHead(503).end()],
  ])('if a handler %s after the hang-up, the retry gets "%s"', async (_, expected, fail) => {
    const slow = slowEffect();
    const listener = vi
      .fn((_request, response) => response.end('ran again'))
      .mockImplementationOnce((_request, response) => slow.run().then(() => fail(response)));
    const erp = await timedService(wrap, listener);
    await hangUp(erp, keyed('k'), slow.started);
    slow.end.open();
    expect((await post(erp.url, keyed('k'))).text).toContain(expected);
  });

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
