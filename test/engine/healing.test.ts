import { describe, expect, test } from 'vitest';
import { http, soap } from '../../src/index.js';
import { envelope } from '../callbacks/stage.js';
import { receiver } from '../support/receiver.js';
import { forBad, MINUTE, withService } from '../support/service.js';
import { failed, HOUR, inTurn, openTimed, SECOND } from '../support/steps.js';

describe('the breaker', () => {
  test('counts entities, not versions of one', async () => {
    const s = await withService(forBad(500));
    for (let version = 1; version <= 30; version++) await s.send('bad', { version }).then(() => s.advance(0));
    expect([s.service.requests.length, (await s.stats()).state]).toEqual([30, 'healthy']);
  });

  test.each([500, 403, 404])(
    'lets five untried messages a second go while the answer is %i',
    async (status) => {
      const s = await withService(() => status, { concurrency: 1 });
      await s.sendMany(200);
      await s.advance(0);
      expect(s.service.requests).toHaveLength(20);
      await s.advance(10 * SECOND);
      const tried = new Set(s.service.requests.map(({ entity }) => entity));
      expect(tried.size).toBeGreaterThanOrEqual(70);
      expect(s.service.requests.length).toBeLessThan(75);
    },
  );

  test.each(['unreachable', 401, 407, 429, 502, 503])(
    'only probes while the answer is %s',
    async (status) => {
      const s = await withService(() => status, { concurrency: 1 });
      await s.sendMany(200);
      await s.advance(10 * MINUTE);
      // After 1, 2, 4, 8 and 16 s, and then every 30 s.
      expect(s.service.requests).toHaveLength(20 + 5 + 18);
    },
  );

  test('goes back to probes when the answers stop', async () => {
    const s = await withService(() => 500, { concurrency: 1 });
    await s.sendMany(500);
    await s.advance(SECOND);
    s.service.answer = () => 'unreachable';
    s.service.requests.length = 0;
    await s.advance(MINUTE);
    expect(s.service.requests.length).toBeLessThan(8);
  });

  test('does not keep a good message that has failed behind many bad ones', async () => {
    const s = await withService(() => 500);
    await s.sendMany(100, 'bad');
    const id = await s.send('good');
    await s.advance(MINUTE);
    s.service.answer = forBad(500);
    await s.advance(2 * MINUTE);
    expect(await s.state(id)).toBe('delivered');
  });

  test.each([502, 401])(
    'is not kept open by one entity that gets %i and is updated often',
    async (status) => {
      const s = await withService(() => 'unreachable');
      await s.sendMany(30);
      await s.advance(MINUTE);
      s.service.answer = forBad(status);
      for (let version = 1; version <= 30; version++)
        await s.send('bad', { version }).then(() => s.advance(5 * SECOND));
      expect((await s.stats()).delivered).toBe(30);
    },
  );

  test('makes no trials of messages that an error would fault', async () => {
    const s = await withService(() => 500, { idempotent: false, concurrency: 1 });
    await s.sendMany(500);
    await s.advance(MINUTE);
    expect((await s.stats()).faulted).toBe(20 + 5);
  });

  test.each([
    [502, 10, {}],
    [502, 60, {}],
    [502, 10, { retry: { attempts: 100 } }],
    ['unreachable', 10, {}],
  ])(
    'gives not every probe to an entity that gets %s and is updated every %i s, with %j',
    async (status, seconds, options) => {
      const s = await withService(() => 503, { breaker: { failures: 2 }, settleMs: 0, ...options });
      const id = await s.send('good');
      await s.send('bad');
      await s.advance(2 * MINUTE);
      for (let ms = 0; ms < 11 * MINUTE; ms += seconds * SECOND) {
        await s.send('bad');
        s.service.answer = forBad(status);
        await s.advance(seconds * SECOND);
      }
      expect(await s.state(id)).toBe('delivered');
    },
  );

  test('tries the new version of an entity that has failed, though the user has fixed the attempts', async () => {
    const s = await withService(() => 500, { retry: { attempts: 10 } });
    await s.sendMany(100);
    await s.advance(2 * MINUTE);
    const id = await s.send('50');
    await s.advance(SECOND);
    expect((await s.bed.broker.get(id)).attempts).toHaveLength(1);
  });

  test('spends attempts that the user has fixed only on probes', async () => {
    const s = await withService(() => 500, { retry: { attempts: 3 } });
    await s.sendMany(100);
    await s.advance(5 * MINUTE);
    expect(await s.stats()).toMatchObject({ retrying: 100, faulted: 0 });
  });
});

describe('refusals', () => {
  test.each([401, 407])('a spell of %i faults nothing', async (status) => {
    const s = await withService(() => status);
    await s.sendMany(100);
    await s.advance(3 * SECOND);
    s.service.answer = () => 200;
    await s.advance(MINUTE);
    expect(await s.stats()).toMatchObject({ delivered: 100, faulted: 0 });
  });

  test.each([403, 404])('a lone %i faults at once', async (status) => {
    const s = await withService(forBad(status));
    const id = await s.send('bad');
    expect((await s.bed.broker.settled(id)).fault).toMatchObject({
      kind: 'rejected',
      code: `HTTP ${status}`,
    });
  });

  test.each([403, 404])(
    'a run of %i opens the breaker, and then faults no more, across restarts',
    async (status) => {
      const s = await withService(() => status);
      await s.sendMany(100);
      await s.advance(10 * SECOND);
      await s.bed.restart();
      await s.advance(MINUTE);
      expect(await s.stats()).toMatchObject({ faulted: 19, retrying: 81, health: 'failing' });
      s.service.answer = () => 200;
      await s.advance(2 * MINUTE);
      expect(await s.stats()).toMatchObject({ faulted: 19, delivered: 81, state: 'healthy' });
    },
  );

  test('neither a resume nor a rejection among them lets a run of 404 fault more', async () => {
    const s = await withService(({ entity }) => (entity === '50' ? 400 : 404));
    await s.sendMany(200);
    await s.advance(MINUTE);
    await s.bed.broker.destination('crm').pause();
    await s.bed.broker.destination('crm').resume();
    await s.advance(MINUTE);
    expect((await s.stats()).faulted).toBe(19 + 1);
  });

  test('a 404 that classify calls a rejection always faults', async () => {
    const crm = await receiver(() => 404);
    const { broker } = await openTimed({ crm: http({ url: crm.url, classify: () => 'rejected' }) });
    await broker.sendMany(Array.from({ length: 40 }, () => ({ destination: 'crm', body: 'x' })));
    await broker.idle();
    expect((await broker.stats()).crm).toMatchObject({ faulted: 40, state: 'healthy' });
  });

  test.each([
    [401, 's:Client'],
    [500, 'wsse:FailedAuthentication'],
  ])('a SOAP fault with %i and %s is about the credentials too', async (status, code) => {
    const fault = envelope(`<s:Fault><faultcode>${code}</faultcode><faultstring>No.</faultstring></s:Fault>`);
    const answer = (status, body) => (_request, response) => void response.writeHead(status).end(body);
    const erp = await receiver(inTurn(answer(status, fault), answer(200, envelope('<ok/>'))));
    const { broker, advance } = await openTimed({ erp: soap({ url: erp.url }) });
    const { id } = await failed(broker, (await broker.send('erp', '<save/>')).id);
    await advance(SECOND);
    expect((await broker.settled(id)).state).toBe('delivered');
  });
});

describe('attempts', () => {
  test.each([500, 503, 'unreachable'])('are not used up by eight hours of %s', async (status) => {
    const s = await withService(() => 200);
    await s.work(1);
    s.service.answer = () => status;
    await s.sendMany(3);
    await s.advance(4 * HOUR);
    await s.bed.restart();
    await s.advance(4 * HOUR);
    s.service.answer = () => 200;
    await s.advance(10 * MINUTE);
    expect(await s.stats()).toMatchObject({ delivered: 4, faulted: 0 });
  });

  test('nor by one more failure as the receiver comes back', async () => {
    const s = await withService(() => 500, { retry: { maxDelayMs: MINUTE } });
    const id = await s.send('bad');
    await s.advance(HOUR);
    s.service.answer = forBad(500);
    await s.work(1);
    s.service.answer = () => 200;
    await s.work(1);
    expect(await s.state(id)).toBe('delivered');
  });

  test('run out after forty for a message that fails while others are taken', async () => {
    const s = await withService(forBad(500), { retry: { maxDelayMs: MINUTE } });
    const id = await s.send('bad');
    await s.work(40);
    expect(await s.bed.broker.get(id)).toMatchObject({
      fault: { kind: 'exhausted' },
      attempts: { length: 40 },
    });
  });

  test.each([401, 429])('but not over %i, which is never about the message', async (status) => {
    const s = await withService(forBad(status), { retry: { maxDelayMs: MINUTE } });
    const id = await s.send('bad');
    await s.work(50);
    expect(await s.state(id)).toBe('retrying');
  });

  test.each([
    [{ retry: { attempts: 40 } }, {}, 'exhausted'],
    [{}, { lifeMs: HOUR }, 'expired'],
    [{ dedupeWindowMs: HOUR }, {}, 'outcome_unknown'],
  ])('in an outage, %j and %j are kept to', async (options, { lifeMs }, kind) => {
    const s = await withService(() => 500, options);
    const id = await s.send('x', { expiresAt: lifeMs && s.bed.now() + lifeMs });
    await s.advance(6 * HOUR);
    expect((await s.bed.broker.get(id)).fault.kind).toBe(kind);
  });
});
