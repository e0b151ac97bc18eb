import { hostname } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { batchHandler, group, handler, openBroker } from '../../src/index.js';
import { postgres } from '../../src/postgres/index.js';
import { startPostgres } from '../postgres/servers.js';
import { serve, sink, TOKEN } from '../server/serve.js';
import { manualBatches, sendEntities } from '../support/batches.js';
import { range } from '../support/steps.js';
import { button, consoleAt, show, text, texts } from './console.js';

const follow = (page, name) => page.getByRole('link', { name, exact: true }).click();

test('a topic shows its subscribers with their health, and only what was published to it', async () => {
  const topics = {
    orders: { to: { crm: {}, erp: { when: () => true, map: () => 1 } } },
    events: { to: () => ['crm'] },
  };
  const { broker, url } = await serve(sink(), { topics });
  await broker.destination('erp').pause();
  const [order, event] = [await broker.publish('orders', {}), await broker.publish('events', {})];
  await broker.call('crm', {});
  const page = await consoleAt(url);
  const ids = async () => (await page.locator('tbody a.id').allTextContents()).sort();

  await follow(page, 'Topics');
  await text(page, '.scroll tbody tr').toMatch(/^crmallhealthy.*\nerpsome, mappedpaused/);
  await expect.poll(ids).toEqual([order.crm.id, order.erp.id].sort());
  await follow(page, 'events');
  await text(page, '.empty').toBe('A function chooses them for each message');
  await expect.poll(ids).toEqual([event.crm.id]);
});

test('a broker without topics or replicas has no tabs for them', async () => {
  const page = await consoleAt((await serve()).url);
  await button(page, 'pause crm').waitFor();
  await texts(page, 'nav a').toEqual(['Overview', 'Machines', 'Messages', 'Dead letters']);
  await show(page, '#/replicas');
  await text(page, '.empty').toContain('This broker runs on a folder');
});

test("a group's members are paged, searched and filtered, and one is paused from its page", async () => {
  const down = () => Promise.reject(new Error('No database'));
  const resolve = (key) => handler(key === 'k150' ? down : () => {}, { retry: { delayMs: 600_000 } });
  const { broker, url } = await serve({ hooks: group({ resolve }) });
  const keys = range(100, 159).map((each) => `k${each}`);
  await broker.sendMany(keys.map((key) => ({ destination: `hooks/${key}`, body: {} })));
  const page = await consoleAt(url);
  const members = () => texts(page, '.members td:first-child');
  await text(page, '.hold-ups').toContain('1 member failing');

  await follow(page, 'Members');
  await members().toEqual(keys.slice(0, 50));
  await follow(page, 'Next page');
  await members().toEqual(keys.slice(50));
  await page.getByLabel('Key begins with').pressSequentially('k15');
  await expect.poll(() => page.url()).toMatch(/\?name=hooks&prefix=k15$/);
  await members().toEqual(keys.slice(50));
  await follow(page, 'failing');
  await text(page, '.members tbody').toMatch(/^k150failing.*No database$/);

  await follow(page, 'k150');
  await button(page, 'pause hooks/k150').click();
  await text(page, '.card-title .badge').toBe('paused');
  expect(broker.destination('hooks').state).toBe('healthy');

  await broker.destination('hooks').pause();
  await show(page, '#/destination?name=hooks&prefix=k100');
  await texts(page, '.members .badge').toEqual(['group paused']);
  await follow(page, 'k100');
  await text(page, '.card-title').toBe('hooks/k100 group paused');
});

test("a destination's page shows its batch limits, and a batch for as long as it is in flight", async () => {
  const receiver = manualBatches();
  const { broker, url } = await serve({
    index: batchHandler(receiver.run, { max: 12, waitMs: 60_000, timeoutMs: 600_000 }),
  });
  const page = await consoleAt(url);
  await follow(page, 'Details');
  await text(page, '.facts').toContain('Most messages12Most bytes1,048,576Wait to fill1m');

  await sendEntities(broker, 12);
  await text(page, '.inline-list').toBe('e0e1e2e3e4e5e6e7e8e9and 2 others');
  (await receiver.call()).resolve();
  await text(page, '.empty').toBe('No batch is in flight');
});

test('replicas are shown with their partitions, and so are partitions that nobody delivers for', async () => {
  const database = await startPostgres();
  onTestFinished(database.stop);
  const join = async (options) => {
    const destinations = { crm: handler(() => {}, { partitions: 2 }) };
    const broker = await openBroker({ store: postgres({ url: database.url }), destinations, ...options });
    onTestFinished(() => broker.close({ graceMs: 0 }));
    return broker;
  };
  const [worker, viewer] = [await join(), await join({ deliver: false })];
  const page = await consoleAt((await viewer.listen({ port: 0, token: TOKEN })).url);
  const name = `${hostname()}, pid ${process.pid}`;

  await follow(page, 'Replicas');
  await texts(page, 'tbody tr').toEqual([
    `${name}delivers 2crm 1/2crm 2/2`,
    `${name}only sends and looks answered this page0`,
  ]);
  await text(page, '.verdict').toBe('2 replicas. Every partition has an owner.');
  await worker.close();
  await text(page, '.verdict').toBe('1 replica. Nobody delivers for 2 of 2 partitions.');
  await follow(page, 'Overview');
  await text(page, '.cards h2').toBe('crm no replica delivers');

  const json = { code: 'store_failed', detail: 'It broke.' };
  await page.route('**/machines', (route) => route.fulfill({ status: 503, json }));
  await text(page, '.banner').toMatch(
    /^The process that serves this page .* Other replicas may still be working/,
  );
});
