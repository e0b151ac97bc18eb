import { context, createTraceState, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AlwaysOffSampler } from '@opentelemetry/sdk-trace-node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { batchHandler, group, handler, http, reject, retryAfter, soap } from '../../src/index.js';
import { result } from '../soap/service.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { linksOf, parentOf, spanIdOf, startSdk, traceIdOf, traceparentOf } from '../support/sdk.js';
import { manual, openTimed } from '../support/steps.js';

const ok = () => handler(() => {});
const remoteSpan = (digit) => ({ traceId: digit.repeat(32), spanId: digit.repeat(16) });
const header = (digit) => `00-${digit.repeat(32)}-${digit.repeat(16)}-01`;

async function clientOf(broker) {
  const { url, token } = await broker.listen({ port: 0 });
  const client = connect({ url, token });
  onTestFinished(() => client.close());
  return { client, url, token };
}

describe('a send', () => {
  test('is a span under its caller’s, and each attempt is a span under that', async () => {
    const sdk = startSdk();
    const crm = await receiver(() => (crm.requests.length === 1 ? 503 : 200));
    const broker = await open({ crm: http({ url: crm.url, retry: { delayMs: 0 } }) });
    const caller = await sdk.inTrace(() => broker.send('crm', 'x', { entity: 'a', version: 3 }));
    const { id } = caller.result;
    const [[send], attempts] = [await sdk.named('send crm'), await sdk.named('process crm', 2)];

    const common = {
      'messaging.system': 'lastword',
      'messaging.destination.name': 'crm',
      'messaging.message.id': id,
      'messaging.message.body.size': 1,
      'messaging.lastword.entity': 'a',
      'messaging.lastword.version': '3',
    };
    expect([send.kind, parentOf(send)]).toEqual([SpanKind.PRODUCER, caller.spanId]);
    expect(send.attributes).toEqual({
      ...common,
      'messaging.operation.name': 'send',
      'messaging.operation.type': 'send',
    });
    expect(attempts.map((each) => [each.kind, traceIdOf(each), parentOf(each), each.status.code])).toEqual([
      [SpanKind.CONSUMER, caller.traceId, spanIdOf(send), SpanStatusCode.ERROR],
      [SpanKind.CONSUMER, caller.traceId, spanIdOf(send), SpanStatusCode.UNSET],
    ]);
    expect(attempts[0].attributes).toEqual({
      ...common,
      'messaging.operation.name': 'process',
      'messaging.operation.type': 'process',
      'messaging.lastword.attempt': 1,
      'messaging.lastword.outcome': 'transient',
      'error.type': 'HTTP 503',
      'http.request.method': 'POST',
      'http.response.status_code': 503,
      'server.address': '127.0.0.1',
      'server.port': Number(new URL(crm.url).port),
    });
    expect(crm.requests.map(({ headers }) => headers.traceparent)).toEqual(attempts.map(traceparentOf));
    expect(await broker.settled(id)).toMatchObject({ traceId: caller.traceId, headers: {} });
  });

  test('keeps its trace across a restart', async () => {
    const [sdk, path] = [startSdk(), tempFolder()];
    const first = await open({ crm: ok() }, { path });
    await first.destination('crm').pause();
    await sdk.inTrace(() => first.send('crm', 'x'));
    await first.close();
    await (await open({ crm: ok() }, { path })).destination('crm').resume();
    const [[send], [attempt]] = [await sdk.named('send crm'), await sdk.named('process crm')];
    expect([traceIdOf(attempt), parentOf(attempt)]).toEqual([traceIdOf(send), spanIdOf(send)]);
  });

  test('keeps its own trace among others in one commit, also if its member has to be resolved', async () => {
    const sdk = startSdk();
    const whoAmI = handler(() => trace.getActiveSpan().spanContext());
    const broker = await open({ crm: whoAmI, hooks: group({ resolve: async () => whoAmI }) });
    const names = ['crm', 'hooks/a', 'hooks/a', 'crm', 'hooks/b'];
    const calls = await Promise.all(names.map((name) => sdk.inTrace(() => broker.call(name, 'x'))));
    const inside = calls.map(({ result }) => result.json());
    const attempts = [...(await sdk.named('process crm', 2)), ...(await sdk.named('process hooks/{key}', 3))];
    expect(inside.map(({ traceId }) => traceId)).toEqual(calls.map(({ traceId }) => traceId));
    expect(inside.map(({ spanId }) => spanId).sort()).toEqual(attempts.map(spanIdOf).sort());
  });

  test('that is repeated from another trace is a duplicate, and leaves the message in the first', async () => {
    const sdk = startSdk();
    const broker = await open({ crm: ok() });
    const { client } = await clientOf(broker);
    const send = (through) => sdk.inTrace(() => through.send('crm', 'x', { idempotencyKey: 'k' }));
    const [first, ...repeats] = [await send(broker), await send(broker), await send(client)];
    const { id } = first.result;
    expect(repeats.map(({ result }) => result)).toMatchObject(Array(2).fill({ id, duplicate: true }));
    expect((await broker.get(id)).traceId).toBe(first.traceId);
    expect((await sdk.named('send crm', 3))[1].attributes).toMatchObject({
      'messaging.message.id': id,
      'messaging.lastword.duplicate': true,
    });
  });

  test('that is refused ends its span with the code', async () => {
    const sdk = startSdk();
    const broker = await open({ crm: ok() });
    await broker.send('crm', 'x', { idempotencyKey: 'k' });
    await expect(broker.send('crm', 'y', { idempotencyKey: 'k' })).rejects.toThrow();
    expect((await sdk.named('send crm', 2))[1].attributes['error.type']).toBe('idempotency_conflict');
  });

  test('to a topic is one span, with every subscriber’s attempt under it', async () => {
    const sdk = startSdk();
    const topics = { orders: { to: { crm: {}, search: { map: async () => 'y' } } } };
    const broker = await open({ crm: ok(), search: ok() }, { topics });
    const caller = await sdk.inTrace(() => broker.publish('orders', 'x'));
    const [publish] = await sdk.named('publish orders');
    expect([parentOf(publish), publish.attributes['messaging.batch.message_count']]).toEqual([
      caller.spanId,
      2,
    ]);
    for (const name of ['crm', 'search'])
      expect((await sdk.named(`process ${name}`)).map(parentOf)).toEqual([spanIdOf(publish)]);
  });

  test('of a schedule starts a trace', async () => {
    const sdk = startSdk();
    const schedules = { tick: { cron: '* * * * *', destination: 'crm', body: 'x' } };
    const { broker, clock } = await openTimed({ crm: ok() }, { schedules });
    await broker.schedules();
    clock.advance(60_000);
    const [[send], [attempt]] = [await sdk.named('send crm'), await sdk.named('process crm')];
    expect([parentOf(send), parentOf(attempt)]).toEqual([undefined, spanIdOf(send)]);
  });

  test.each([false, true])('of a client continues its trace (undici instrumented: %s)', async (undici) => {
    const sdk = startSdk({ undici });
    const broker = await open({ crm: ok() }, { topics: { orders: { to: { crm: {} } } } });
    const { client } = await clientOf(broker);
    const callers = [
      await sdk.inTrace(() => client.send('crm', 'x')),
      await sdk.inTrace(() => client.publish('orders', 'x')),
    ];
    const sends = [...(await sdk.named('send crm')), ...(await sdk.named('publish orders'))];
    expect(sends.map(parentOf)).toEqual(callers.map(({ spanId }) => spanId));
    expect((await sdk.named('process crm', 2)).map(parentOf).sort()).toEqual(sends.map(spanIdOf).sort());
  });

  test('over HTTP continues its traceparent, and never the trace in which the server was started', async () => {
    const sdk = startSdk();
    const broker = await open({ crm: ok() });
    const { url, token } = (await sdk.inTrace(() => clientOf(broker))).result;
    for (const own of [{ traceparent: header('a') }, {}, { traceparent: `${header('a')}0` }]) {
      const headers = { authorization: `Bearer ${token}`, ...own };
      await fetch(`${url}/destinations/crm/messages`, { method: 'POST', headers, body: 'x' });
    }
    expect((await sdk.named('send crm', 3)).map(parentOf)).toEqual(['a'.repeat(16), undefined, undefined]);
  });

  test('of messages that name their own traces leaves each in its own', async () => {
    const sdk = startSdk();
    const broker = await open({ crm: ok() });
    const items = [{ traceparent: header('a') }, { traceparent: header('b') }, undefined];
    const caller = await sdk.inTrace(() =>
      broker.sendMany(items.map((headers) => ({ destination: 'crm', body: 'x', headers }))),
    );
    const traceIds = [remoteSpan('a').traceId, remoteSpan('b').traceId, caller.traceId];
    expect((await sdk.named('process crm', 3)).map(traceIdOf).sort()).toEqual(traceIds.sort());
    expect(linksOf((await sdk.named('send crm'))[0])).toEqual([
      remoteSpan('a').spanId,
      remoteSpan('b').spanId,
    ]);
  });
});

describe.each([
  ['http', (options) => http(options), 'x'],
  ['soap', (options) => soap(options), '<Order xmlns="urn:shop"/>'],
])('a request of %s()', (_, make, body) => {
  test.each([false, true])('has one traceparent and no baggage (undici instrumented: %s)', async (undici) => {
    const sdk = startSdk({ undici });
    const crm = await receiver(() => result());
    const headers = { TraceParent: header('a'), tracestate: 'other=1' };
    const broker = await open({ crm: make({ url: crm.url, headers }) });
    const baggage = propagation.createBaggage({ user: { value: 'ada' } });
    await context.with(propagation.setBaggage(context.active(), baggage), () =>
      sdk.inTrace(() => broker.call('crm', body, { headers: { traceparent: header('b') } })),
    );
    const [attempt] = await sdk.named('process crm');
    const { traceparent, tracestate, baggage: leaked } = crm.requests[0].headers;
    expect([traceparent, tracestate, leaked]).toEqual([traceparentOf(attempt), undefined, undefined]);
    expect(traceIdOf(attempt)).toBe(remoteSpan('b').traceId);
  });

  test('leaves no body and no secret in any span', async () => {
    const sdk = startSdk({ undici: true });
    const crm = await receiver(({ url }) =>
      url.startsWith('/token')
        ? { headers: { 'content-type': 'application/json' }, body: '{"access_token":"hush-1"}' }
        : { status: 400, body: 'hush-2' },
    );
    const auth = {
      type: 'oauth2',
      tokenUrl: `${crm.url}/token?k=hush-3`,
      clientId: 'shop',
      clientSecret: 'hush-4',
    };
    const broker = await open({ crm: make({ url: `${crm.url}/hush-5?token=hush-6`, auth }) });
    await broker.send('crm', body.replace(/x$|shop/, 'hush-7'));
    await sdk.named('process crm');
    await fetch(`${crm.url}/the-apps-own`).then((response) => response.text());
    await sdk.named('GET');
    expect(crm.requests).toHaveLength(3);
    const recorded = sdk.spans.map(({ name, attributes, status, events }) => [
      name,
      attributes,
      status,
      events,
    ]);
    expect(JSON.stringify(recorded)).not.toContain('hush');
  });
});

test('tracestate goes on to a destination, but not to a group’s member', async () => {
  startSdk();
  const { url, requests } = await receiver();
  const broker = await open({
    crm: http({ url }),
    hooks: group({ resolve: () => http({ url }), network: 'any' }),
  });
  for (const name of ['crm', 'hooks/acme'])
    await broker.call(name, 'x', { headers: { traceparent: header('a'), tracestate: 'vendor=1' } });
  expect(requests.map(({ headers }) => [headers.traceparent.slice(3, 35), headers.tracestate])).toEqual([
    ['a'.repeat(32), 'vendor=1'],
    ['a'.repeat(32), undefined],
  ]);
});

test('a trace that is not sampled stays so, and still reaches the receiver', async () => {
  const sdk = startSdk({ sampler: new AlwaysOffSampler(), undici: true });
  const { url, requests } = await receiver();
  const broker = await open({ crm: http({ url }) });
  const { traceId } = await sdk.inTrace(() => broker.call('crm', 'x'));
  expect(requests[0].headers.traceparent).toMatch(new RegExp(`^00-${traceId}-\\w{16}-00$`));
  expect(sdk.spans).toEqual([]);
});

test('a dead letter’s report, a redrive and a replay are in the trace of the send', async () => {
  const sdk = startSdk();
  const crm = handler(({ attempt, id }) => (attempt === 1 && id === first ? reject('No.') : 'ok'), {
    deadLetter: 'graveyard',
  });
  const broker = await open({ crm, graveyard: ok() });
  await broker.destination('crm').pause();
  const caller = await sdk.inTrace(() => broker.send('crm', 'x'));
  const first = caller.result.id;
  await broker.destination('crm').resume();
  await broker.settled(first);
  await sdk.inTrace(() => broker.redrive(first));
  await broker.settled(first);
  await sdk.inTrace(() => broker.replay(first));
  const attempts = [...(await sdk.named('process crm', 3)), ...(await sdk.named('process graveyard'))];
  expect(attempts.map(traceIdOf)).toEqual(Array(4).fill(caller.traceId));
  expect(attempts[2].attributes['messaging.lastword.replay_of']).toBe(first);
});

describe('an attempt’s span ends', () => {
  test.each([
    ['timeout', ({ clock }) => clock.advance(1000)],
    ['cancelled', ({ broker }, id) => broker.cancel(id)],
    ['closed', ({ broker }) => broker.close({ graceMs: 0 })],
  ])('as %s, though its handler goes on', async (code, end) => {
    const sdk = startSdk();
    const crm = manual();
    const stage = await openTimed({ crm: handler(crm.run, { timeoutMs: 1000 }) });
    const { id } = await stage.broker.send('crm', 'x');
    await crm.call(1);
    await end(stage, id);
    expect((await sdk.named('process crm'))[0].attributes['error.type']).toBe(code);
  });

  test('with no error if the handler only asks to be called later', async () => {
    const sdk = startSdk();
    await (await open({ crm: handler(() => retryAfter(60_000)) })).send('crm', 'x');
    expect((await sdk.named('process crm'))[0].status.code).toBe(SpanStatusCode.UNSET);
  });
});

describe('a batch', () => {
  async function sendTogether(broker, sends) {
    await broker.destination('crm').pause();
    for (const send of sends) await send();
    await broker.destination('crm').resume();
  }

  test('has a span that links to its messages, whose attempts link back', async () => {
    const sdk = startSdk({ undici: true });
    const crm = await receiver();
    const batch = { max: 3, results: () => ['success', 'rejected', 'success'] };
    const broker = await open({ crm: http({ url: crm.url, batch }) });
    const send = () => sdk.inTrace(() => broker.send('crm', {}));
    await sendTogether(broker, [send, send, send]);
    const [sends, spans] = [await sdk.named('send crm', 3), await sdk.named('process crm', 4)];
    const whole = spans.pop();

    expect(whole.attributes['messaging.batch.message_count']).toBe(3);
    expect([parentOf(whole), linksOf(whole)]).toEqual([undefined, sends.map(spanIdOf)]);
    expect(crm.requests.map(({ headers }) => headers.traceparent)).toEqual([traceparentOf(whole)]);
    const attempts = sends.map((each) => spans.find((span) => parentOf(span) === spanIdOf(each)));
    expect(attempts.map((span) => [linksOf(span), span.attributes['messaging.lastword.outcome']])).toEqual(
      ['success', 'rejected', 'success'].map((outcome) => [[spanIdOf(whole)], outcome]),
    );
  });

  test('handler runs inside that span', async () => {
    const sdk = startSdk();
    let active: unknown;
    const crm = batchHandler(() => {
      active = trace.getActiveSpan();
    });
    await (await open({ crm })).call('crm', {});
    expect((await sdk.named('process crm', 2))[1]).toBe(active);
  });

  test('takes messages of several traces without an SDK too, and then names none of them', async () => {
    const crm = await receiver();
    const broker = await open({ crm: http({ url: crm.url, batch: { max: 2 } }) });
    const send = (digit) => () => broker.send('crm', {}, { headers: { traceparent: header(digit) } });
    await sendTogether(broker, [send('a'), send('b')]);
    await broker.idle();
    expect(crm.requests.map(({ body, headers }) => [body, headers.traceparent])).toEqual([
      ['[{},{}]', undefined],
    ]);
  });
});

test.each(['onStart', 'onEnd'])('a span processor whose %s throws harms no message', async (hook) => {
  const fail = () => {
    throw new Error('The processor is broken.');
  };
  startSdk({ processors: [{ onStart() {}, onEnd() {}, [hook]: fail }] });
  const broker = await open({ crm: http({ url: (await receiver()).url }) });
  const { id } = await broker.send('crm', 'x');
  expect(await broker.settled(id)).toMatchObject({ state: 'delivered', attempts: [{ number: 1 }] });
});

test('a broker without an SDK passes on the trace that was stored, and a member gets no tracestate', async () => {
  const sdk = startSdk();
  const { url, request, requests } = await receiver();
  const broker = await open({
    crm: http({ url }),
    search: http({ url, batch: { max: 2 } }),
    hooks: group({ resolve: () => http({ url }), network: 'any' }),
  });
  const names = ['crm', 'search', 'hooks'];
  for (const name of names) await broker.destination(name).pause();
  const caller = { ...remoteSpan('a'), traceFlags: 1, traceState: createTraceState('vendor=1') };
  await context.with(trace.setSpanContext(context.active(), caller), () =>
    broker.sendMany(['crm', 'search', 'search', 'hooks/a'].map((destination) => ({ destination, body: {} }))),
  );
  const [send] = await sdk.named('send');
  trace.disable();
  for (const [index, name] of names.entries()) {
    await broker.destination(name).resume();
    await request(index + 1);
  }
  expect(requests.map(({ headers }) => [headers.traceparent, headers.tracestate])).toEqual([
    [traceparentOf(send), 'vendor=1'],
    [traceparentOf(send), 'vendor=1'],
    [traceparentOf(send), undefined],
  ]);
});

test('without an SDK nothing is stored or sent, and one that starts later is used', async () => {
  const { url, requests } = await receiver();
  const broker = await open({ crm: http({ url }) });
  const { id } = await broker.send('crm', 'x');
  expect((await broker.settled(id)).traceId).toBeUndefined();
  const sdk = startSdk();
  await broker.call('crm', 'x');
  const [attempt] = await sdk.named('process crm');
  expect(requests.map(({ headers }) => headers.traceparent)).toEqual([undefined, traceparentOf(attempt)]);
});
