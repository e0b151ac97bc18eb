import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { handler, http, reject } from '../../src/index.js';
import { freePort } from '../postgres/processes.js';
import { serve, sink, TOKEN } from '../server/serve.js';
import { tempFolder } from '../support/broker.js';
import { hookedStore } from '../support/hooked-store.js';
import { range, sendAndSettle } from '../support/steps.js';
import { button, consoleAt, pointAway, show, text, texts } from './console.js';

const NAMES = '.cards h2 a';
const many = (count) => Object.fromEntries(range(1, count).map((each) => [`d${each}`, handler(() => {})]));

test('a destination whose receiver is down comes first, and says that it is failing and why', async () => {
  const crm = http({ url: `http://127.0.0.1:${await freePort()}`, retry: { delayMs: 600_000 } });
  const { broker, url } = await serve({ erp: handler(() => {}), crm });
  const page = await consoleAt(url);
  await text(page, '.verdict').toBe('All 2 destinations are healthy.');

  for (const entity of range(1, 8)) await broker.send('crm', {}, { entity });
  await texts(page, '.cards h2').toEqual(['crm failing', 'erp healthy']);
  await text(page, '.verdict').toBe('1 of 2 destinations needs attention: crm (failing).');
  await text(page, '.failure.problem').toContain('ECONNREFUSED');
  await texts(page, '.hold-ups').toEqual(['8 retrying', 'nothing']);
  await text(page, 'figcaption').toContain('8 failed');

  await button(page, 'retry crm now').click();
  await text(page, 'figcaption').toContain('16 failed');
});

test('dead letters, and an entity that is stuck while others arrive, are not called healthy', async () => {
  const run = ({ body }) => (body.isBad ? reject('No such customer.') : undefined);
  const { broker, url } = await serve({ crm: handler(run), erp: handler(run) });
  await sendAndSettle(broker, 'crm', { isBad: true });
  await sendAndSettle(broker, 'erp', { isBad: true }, { entity: 'order-7' });
  await broker.call('erp', {});
  const page = await consoleAt(url);
  await texts(page, '.cards h2').toEqual(['crm 1 dead letter', 'erp 1 blocked']);

  broker.destination('erp').configure({ stuckAfterMs: 1000 });
  await texts(page, '.cards h2').toEqual(['erp 1 stuck', 'crm 1 dead letter']);
  await text(page, '.panel:has(h2:text-is("Stuck")) tbody').toMatch(/order-7.*No such customer/);
});

test('a card does not say that nothing is held up, while a request hangs and another waits for its slot', async () => {
  const crm = handler((_, { signal }) => once(signal, 'abort'), { concurrency: 1, timeoutMs: 600_000 });
  const { broker, url } = await serve({ crm });
  await broker.sendMany(Array(2).fill({ destination: 'crm', body: {} }));
  await texts(await consoleAt(url), '.hold-ups a').toEqual(['1 pending', '1 sending']);
});

test('a view says so when its first load hangs', async () => {
  const page = await consoleAt((await serve()).url);
  await page.route('**/faults', () => {});
  await show(page, '#/dead-letters');
  await text(page, '.banner').toContain('The broker is slow to answer.');
});

test('cards are filtered by name and by trouble, and the filter is in the address', async () => {
  const { broker, url } = await serve(many(12));
  await broker.destination('d11').pause();
  const page = await consoleAt(url);
  await page.getByLabel('Filter by name').pressSequentially('D1');
  await texts(page, NAMES).toEqual(['d11', 'd1', 'd10', 'd12']);
  await page.getByRole('link', { name: 'troubled' }).click();
  await texts(page, NAMES).toEqual(['d11']);
  await page.reload();
  await texts(page, NAMES).toEqual(['d11']);
  expect(await page.getByLabel('Filter by name').inputValue()).toBe('D1');
});

test('no card and no button moves while the pointer is over them', async () => {
  const { broker, url } = await serve({ ...many(4), last: handler(() => reject('No. '.repeat(200))) });
  const page = await consoleAt(url);
  const places = () =>
    page
      .locator('.cards')
      .evaluate((grid) =>
        [...grid.querySelectorAll('.toggle')].map((each) => [
          each.ariaLabel,
          each.offsetLeft,
          each.offsetTop - grid.offsetTop,
        ]),
      );
  await button(page, 'pause d1').hover();
  const before = await places();

  await sendAndSettle(broker, 'last', {});
  await text(page, '.cards h2').toContain('last 1 dead letter');
  expect(await places()).toEqual(before);
  await pointAway(page);
  await texts(page, NAMES).toEqual(['last', 'd1', 'd2', 'd3', 'd4']);
});

test('a store that cannot be written gets a banner with the cause, until it works again', async () => {
  let isFull = false;
  const commit = (write) => (isFull ? Promise.reject(new Error('No space left on device')) : write());
  const { broker, url } = await serve(sink(), { openStore: hookedStore({ commit }) });
  broker.on('error', () => {});
  const page = await consoleAt(url);
  await page.locator('.cards').waitFor();

  isFull = true;
  await expect(broker.send('crm', {})).rejects.toMatchObject({ code: 'store_failed' });
  await text(page, '.banner').toMatch(
    /^The process that serves this page has stopped.*No space left on device/,
  );
  await text(page, '.banner').not.toContain('replicas');
  await text(page, '.connection').toBe('Stopped');
  await page.locator('main.outdated .cards').waitFor();

  isFull = false;
  await expect.poll(() => page.locator('.connection').textContent(), { timeout: 45_000 }).toBe('Live');
  await texts(page, '.banner').toEqual([]);
});

test('a disk that hangs does not look live, although the stream goes on', async () => {
  let disk = Promise.resolve();
  let release = () => {};
  const { broker, url } = await serve(sink(), {
    openStore: hookedStore({ commit: (write) => disk.then(write) }),
  });
  onTestFinished(() => release());
  const page = await consoleAt(url);
  disk = new Promise((resolve) => {
    release = resolve;
  });
  const sent = broker.send('crm', {});
  await text(page, '.connection').toBe('Not answering');
  release();
  await sent;
  await text(page, '.connection').toBe('Live');
});

test('a frozen broker stops looking live, and is live again once it thaws', async () => {
  const script = `
    import { openBroker } from 'lastword';
    const broker = await openBroker({ path: process.argv[1], destinations: {} });
    console.log((await broker.listen({ port: 0, token: '${TOKEN}' })).url);`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script, tempFolder()]);
  const exited = once(child, 'exit');
  onTestFinished(async () => void (child.kill('SIGKILL') && (await exited)));
  const page = await consoleAt(String((await once(child.stdout, 'data'))[0]).trim());

  child.kill('SIGSTOP');
  await text(page, '.banner').toContain('The broker is not answering.');
  await text(page, '.connection').toBe('Not answering');
  child.kill('SIGCONT');
  await text(page, '.connection').toBe('Live');
});

test.each([
  ['#/', '**/activity', '.cards'],
  ['#/messages', '**/messages?*', 'tbody'],
  ['#/dead-letters', '**/faults', '.panel'],
])('%s says so when a refresh fails or hangs, and keeps what it had', async (fragment, request, content) => {
  const { broker, url } = await serve();
  await broker.call('crm', {});
  const page = await consoleAt(url, fragment);
  await page.locator(content).first().waitFor();

  const json = { code: 'internal_error', detail: 'It broke.' };
  await page.route(request, (route) => route.fulfill({ status: 500, json }));
  await text(page, '.banner').toBe('Part of this page is out of date. It broke.');
  expect(await page.locator(content).count()).toBeGreaterThan(0);
  if (fragment === '#/') {
    await page.route(request, () => {});
    await text(page, '.banner').toContain('The broker is slow to answer.');
  }
  await show(page, '#/machines');
  await texts(page, '.banner').toEqual([]);
});

test.each([1360, 390])('the banner stays in sight far down a page that is %i wide', async (width) => {
  const { broker, url } = await serve(many(20));
  const page = await consoleAt(url, '#/', { viewport: { width, height: 700 } });
  await page.getByText('There are no schedules').scrollIntoViewIfNeeded();
  await broker.close();
  await text(page, '.banner').toContain('The broker cannot be reached.');
  const { y } = await page.locator('.banner').boundingBox();
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(700);
  expect(y).toBeGreaterThanOrEqual(0);
  expect(y).toBeLessThan(150);
});
