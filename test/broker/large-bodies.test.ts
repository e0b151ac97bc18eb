import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { handler } from '../../src/index.js';
import { openTestbed } from '../../src/testing/index.js';
import { expectRefusal, paused } from '../input/submit.js';
import { open } from '../support/broker.js';
import { slowClock } from '../support/slices.js';

const order = (id, items = 0) => `<order>${'<item/>'.repeat(items)}<id>${id}</id></order>`;
const large = (id) => order(id, 50_000);
const accepted = (broker) =>
  broker.list({ order: 'oldest' }).then(({ items }) => items.map(({ entity }) => entity));

slowClock();

test('a large body lets the event loop run while it is read, and a small one is read at once', async () => {
  const broker = await paused({ entity: 'id' });
  const events = [];
  broker.on('transition', ({ entity }) => events.push(entity));
  let turns = 0;
  const count = () => {
    turns++;
    if (events.length === 0) setImmediate(count);
  };
  count();
  await broker.send('crm', large('A'));
  expect(turns).toBeGreaterThan(10);

  const entity = vi.fn(() => 'B');
  const other = await paused({ entity });
  const sent = other.send('crm', order('B'));
  expect(entity).toHaveBeenCalledOnce();
  await sent;
});

test('sends arrive in the order of their calls, whatever their sizes, and a refusal holds up none', async () => {
  const broker = await paused({ entity: 'id' });
  const [, , refused] = await Promise.allSettled([
    broker.send('crm', large('A')),
    broker.send('crm', order('B')),
    broker.sendMany([order('X'), large('Y').slice(0, -1)].map((body) => ({ destination: 'crm', body }))),
    broker.sendMany([large('C'), order('D')].map((body) => ({ destination: 'crm', body }))),
    broker.send('crm', { id: 'E' }),
  ]);
  expect(refused.reason).toMatchObject({ code: 'invalid_body', index: 1 });
  expect(await accepted(broker)).toEqual([...'ABCDE']);
});

test('a send to another destination waits neither for a large body nor for a query behind it', async () => {
  const broker = await open({
    crm: handler(() => {}, { entity: 'id' }),
    erp: handler(() => {}, { entity: 'id' }),
  });
  const batch = ['erp', 'crm'].map((destination) => ({ destination, body: order(destination) }));
  await Promise.all([
    broker.send('crm', large('A')),
    broker.stats(),
    broker.send('erp', order('B')),
    broker.sendMany(batch),
    broker.send('erp', order('C')),
  ]);
  expect(await accepted(broker)).toEqual(['B', 'A', 'erp', 'crm', 'C']);
});

test('what a sender changes once send has returned changes nothing', async () => {
  const broker = await paused({ entity: 'id' });
  const [bytes, value, version] = [Buffer.from(large('A')), { id: 'B' }, new Date(0)];
  const receipts = Promise.all([broker.send('crm', bytes), broker.send('crm', value, { version })]);
  bytes.fill(0);
  value.id = 'changed';
  version.setFullYear(2000);
  const [first, second] = await Promise.all((await receipts).map(({ id }) => broker.get(id)));
  expect([first.entity, first.body.toString()]).toEqual(['A', large('A')]);
  expect(second).toMatchObject({ entity: 'B', body: { id: 'B' }, version: expect.stringMatching(/^1970/) });
});

test("a schedule's large body is sent at its tick, which the testbed waits for", async () => {
  const delivered = [];
  const { advance, close } = await openTestbed({
    destinations: { crm: handler(({ entity }) => delivered.push(entity), { entity: 'id' }) },
    schedules: { hourly: { cron: '0 * * * *', destination: 'crm', body: () => order('A', 500_000) } },
  });
  onTestFinished(close);
  await advance(60 * 60_000);
  expect(delivered).toEqual(['A']);
});

describe('a command does not overtake a send that is still being read:', () => {
  test('stats and cancel', async () => {
    const broker = await paused({ entity: 'id' });
    const [, { crm }, { count }] = await Promise.all([
      broker.send('crm', large('A')),
      broker.stats(),
      broker.cancel({ state: 'pending' }),
    ]);
    expect([crm.pending, count]).toEqual([1, 1]);
  });

  test('idle', async () => {
    const delivered = [];
    const broker = await open({ crm: handler(({ entity }) => delivered.push(entity), { entity: 'id' }) });
    void broker.send('crm', large('A'));
    await broker.idle();
    expect(delivered).toEqual(['A']);
  });

  test('forget, which later sends do not overtake either', async () => {
    const broker = await paused({ entity: 'id' });
    const [first, , second] = await Promise.all([
      broker.send('crm', large('A'), { version: 9 }),
      broker.forget('crm', 'A'),
      broker.send('crm', order('A'), { version: 1 }),
    ]);
    expect((await broker.get(first.id)).state).toBe('superseded');
    expect((await broker.get(second.id)).state).toBe('pending');
  });

  test('close, after which a send is refused', async () => {
    const broker = await paused({ entity: 'id' });
    const [before, closed] = [broker.send('crm', large('A')), broker.close()];
    await expectRefusal(broker.send('crm', order('B')), 'broker_closed');
    expect((await before).state).toBe('pending');
    await closed;
  });
});
