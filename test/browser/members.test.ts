import { expect, test } from 'vitest';
import { group, handler, http, reject, retryAfter } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { receiver } from '../support/receiver.js';
import { failed, HOUR, range, sendAndSettle } from '../support/steps.js';
import { button, consoleAt, show, text, texts } from './console.js';

const ANSWERS = { bad: () => reject('No.'), busy: () => retryAfter(HOUR) };
const serveHooks = () => serve({ hooks: group({ resolve: () => handler(({ body }) => ANSWERS[body]?.()) }) });

test("a member's card leads to its dead letters, where one command takes them all and no other's", async () => {
  const { broker, url } = await serveHooks();
  for (const key of ['acme', 'acme', 'acme2']) await sendAndSettle(broker, `hooks/${key}`, 'bad');
  const page = await consoleAt(url, '#/destination?name=hooks/acme');
  await page.locator('.figures a', { hasText: 'faulted' }).click();
  await texts(page, '.causes td.number').toEqual(['2']);
  await button(page.locator('.toolbar'), 'Redrive all').waitFor();
  await button(page.locator('.toolbar'), 'Cancel all').click();
  await texts(page, 'dialog dd').toEqual(['hooks/acme', 'faulted']);
  await button(page, 'Cancel 2 messages').click();
  await text(page, '.notice').toBe('2 messages cancelled.');
  expect((await broker.list({ state: 'faulted' })).items).toMatchObject([{ destination: 'hooks/acme2' }]);
});

test('a mistyped member is not called healthy, and leads to its group', async () => {
  const { broker, url } = await serveHooks();
  await sendAndSettle(broker, 'hooks/acme');
  const page = await consoleAt(url, '#/destination?name=hooks/acne');
  await text(page, '.card-title').toBe('hooks/acne no messages');
  await page.locator('.lead a').click();
  await page.getByRole('link', { name: 'acme', exact: true }).click();
  await text(page, '.card-title').toBe('hooks/acme healthy');
});

test("a group's pause shows as what holds a member up, and no retry is offered against it", async () => {
  const { broker, url } = await serveHooks();
  const { id } = await failed(broker, (await broker.send('hooks/acme', 'busy')).id);
  await broker.destination('hooks').pause();
  const page = await consoleAt(url, `#/message?id=${id}`);
  await texts(page, '.commands button').toEqual(['Cancel']);
  await show(page, '#/messages?destination=hooks/acme&state=retrying');
  await text(page, 'td.note').toMatch(/^retry_after, backoff ends in /);
  await page.getByLabel('Select all on this page').check();
  await texts(page, '.selection button').toEqual(['Cancel 1 selected', 'Clear']);
  await show(page, '#/destination?name=hooks/acme');
  await texts(page, '.hold-ups a').toEqual(['its group is paused', '1 retrying']);
  await texts(page, '.commands button').toEqual([]);
  await page.getByRole('link', { name: 'its group is paused' }).click();
  await button(page, 'resume hooks').waitFor();
  await show(page, '#/destination?name=hooks&health=paused');
  await text(page, '.chip[aria-current=true]').toBe('paused');
  await texts(page, '.members .badge').toEqual(['group paused']);
});

test("a card's count of stuck members leads to all of them", async () => {
  const crm = await receiver(({ url }) => (url === '/calm' ? 200 : 410));
  const resolve = (key) => http({ url: `${crm.url}/${key}` });
  const { broker, url } = await serve({ hooks: group({ resolve, network: 'any' }) });
  await sendAndSettle(broker, 'hooks/calm');
  for (const key of range(1, 25)) await broker.send(`hooks/k${key}`, 'x');
  const page = await consoleAt(url);
  await page.locator('.hold-ups a', { hasText: '25 members stuck' }).click();
  await texts(page, '.members tbody tr').toHaveLength(25);
});

test("a search for a group's name, a member's name or its key offers that destination", async () => {
  const { broker, url } = await serveHooks();
  for (const key of ['株式/会社', '株式/会社2']) await sendAndSettle(broker, `hooks/${key}`);
  const page = await consoleAt(url);
  for (const [query, names] of [
    ['hooks', ['hooks']],
    ['hooks/株式/会社', ['hooks/株式/会社']],
    ['株式/会社', ['hooks/株式/会社']],
    ['株式', []],
  ]) {
    await show(page, `#/search?q=${query}`);
    await text(page, '.empty strong').toContain(`“${query}”`);
    await texts(page, '.lookalike').toEqual(names.map((name) => `Open the destination ${name}`));
  }
});

test("a list and an entity lead to the member's page", async () => {
  const { broker, url } = await serveHooks();
  await sendAndSettle(broker, 'hooks/a&b', {}, { entity: 7 });
  const page = await consoleAt(url);
  for (const view of ['#/messages', '#/entity?key=7']) {
    await show(page, view);
    await text(page, 'h1').not.toContain('Destination');
    await page.getByRole('link', { name: 'hooks/a&b' }).click();
    await text(page, 'h1').toBe('Destination hooks/a&b');
  }
});
