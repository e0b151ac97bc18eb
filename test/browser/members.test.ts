import { expect, test } from 'vitest';
import { group, handler, reject, retryAfter } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { failed, HOUR, sendAndSettle } from '../support/steps.js';
import { button, consoleAt, show, text, texts } from './console.js';

const ANSWERS = { bad: () => reject('No.'), busy: () => retryAfter(HOUR) };
const serveHooks = () => serve({ hooks: group({ resolve: () => handler(({ body }) => ANSWERS[body]?.()) }) });

test("a member's card leads to its dead letters, where one command takes them all and no other's", async () => {
  const { broker, url } = await serveHooks();
  for (const key of ['acme', 'acme', 'acme2']) await sendAndSettle(broker, `hooks/${key}`, 'bad');
  const page = await consoleAt(url, '#/destination?name=hooks/acme');
  await page.locator('.figures a', { hasText: 'faulted' }).click();
  await button(page, 'Redrive all').waitFor();
  await button(page, 'Cancel all').click();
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
  await show(page, '#/destination?name=hooks/acme');
  await texts(page, '.hold-ups a').toEqual(['its group is paused', '1 retrying']);
  await texts(page, '.commands button').toEqual([]);
  await page.getByRole('link', { name: 'its group is paused' }).click();
  await button(page, 'resume hooks').waitFor();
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
