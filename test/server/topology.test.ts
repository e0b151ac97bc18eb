import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { batchHandler, group, handler } from '../../src/index.js';
import { manualBatches, sendEntities } from '../support/batches.js';
import { DAY } from '../support/steps.js';
import { READ_TOKEN, serve, sink } from './serve.js';

async function served(destinations, settings = {}) {
  const { broker, url } = await serve(destinations, settings);
  const client = connect({ url, token: READ_TOKEN });
  onTestFinished(() => client.close());
  return { broker, client };
}

const topics = {
  orders: { to: { crm: {}, erp: { when: () => true, map: () => 'mapped' } } },
  'é\0': { to: () => ['crm'] },
};

test('topics are listed with their subscribers, unless a function chooses those', async () => {
  const { client } = await served(sink(), { topics });
  expect(await client.topics()).toEqual([
    {
      name: 'orders',
      subscribers: [
        { name: 'crm', hasWhen: false, hasMap: false },
        { name: 'erp', hasWhen: true, hasMap: true },
      ],
    },
    { name: 'é\0' },
  ]);
});

test('messages are listed by topic, also with other filters, in pages and after a purge', async () => {
  const { broker, client } = await served(sink(), { topics });
  const first = await broker.publish('orders', 'x', { entity: 'a' });
  await broker.call('crm', 'sent', { entity: 'a' });
  const other = await broker.publish('é\0', 'x');
  await broker.idle();
  const delayed = await broker.publish('orders', 'x', { delayMs: DAY });
  const ids = async (filter) =>
    (await client.list({ topic: 'orders', ...filter })).items.map(({ id }) => id).sort();
  const idsOf = (...all) => all.flatMap((receipts) => Object.values(receipts).map(({ id }) => id)).sort();

  expect(await ids()).toEqual(idsOf(first, delayed));
  expect(await ids({ topic: 'é\0' })).toEqual(idsOf(other));
  expect(await ids({ topic: 'unknown' })).toEqual([]);
  expect(await ids({ state: 'pending' })).toEqual(idsOf(delayed));
  expect(await ids({ entity: 'a' })).toEqual(idsOf(first));
  expect(await ids({ destination: 'crm', state: 'delivered' })).toEqual([first.crm.id]);
  const page = await client.list({ topic: 'orders', limit: 3 });
  const rest = await ids({ cursor: page.cursor });
  expect([...page.items.map(({ id }) => id), ...rest].sort()).toEqual(idsOf(first, delayed));

  await broker.purge({ entity: 'a' });
  expect(await ids()).toEqual(idsOf(delayed));
});

test('a destination tells its batch limits, and each batch for as long as it is in flight', async () => {
  const receiver = manualBatches();
  const { broker, client } = await served({
    index: batchHandler(receiver.run, { max: 12 }),
    crm: handler(() => {}),
  });
  const limits = { max: 12, maxBytes: 1024 * 1024, waitMs: 0 };
  await broker.destination('index').pause();
  const ids = await sendEntities(broker, 12);
  await broker.destination('index').resume();
  const call = await receiver.call();

  const messages = ids.slice(0, 10).map((id, index) => ({ id, entity: `e${index}` }));
  const [{ startedAt }] = (await broker.get(ids[0])).attempts;
  expect(await client.destination('index').batches()).toEqual({
    limits,
    inFlight: [{ id: expect.any(String), destination: 'index', startedAt, size: 12, bytes: 14, messages }],
  });
  call.resolve();
  await broker.idle();
  expect(await client.destination('index').batches()).toEqual({ limits, inFlight: [] });
  expect(await client.destination('crm').batches()).toEqual({ inFlight: [] });
});

test("a group has its members' batches, and a member only its own", async () => {
  const receiver = manualBatches();
  const { broker, client } = await served({ hooks: group({ resolve: () => batchHandler(receiver.run) }) });
  for (const key of ['a', 'b']) await broker.send(`hooks/${key}`, 'x');
  await receiver.call(2);
  const owners = async (name) =>
    (await client.destination(name).batches()).inFlight.map(({ destination }) => destination).sort();
  expect(await owners('hooks')).toEqual(['hooks/a', 'hooks/b']);
  expect(await owners('hooks/b')).toEqual(['hooks/b']);
  expect(await owners('hooks/idle')).toEqual([]);
  for (const call of receiver.calls) call.resolve();
});

test("the machines' counts can be had without a WebSocket", async () => {
  const { broker, client } = await served(sink());
  await broker.call('crm', 'x');
  expect(await client.machineCounts()).toMatchObject({
    message: { delivered: 1 },
    destination: { healthy: 2 },
  });
});
