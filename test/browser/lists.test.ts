import { expect, test } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { sendAndSettle, sendNumbers } from '../support/steps.js';
import { consoleAt, serveCrm, show, text, texts } from './console.js';

test('Previous goes back page by page, also after a reload', async () => {
  const { broker, url } = await serveCrm();
  const ids = (await sendNumbers(broker, 'crm', 102, (entity) => ({ entity }))).reverse();
  const page = await consoleAt(url, '#/messages');
  const turn = async (name, start) => {
    await page.getByRole('link', { name }).click();
    await texts(page, 'tbody a.id').toEqual(ids.slice(start, start + 50));
  };
  await turn('Next page', 50);
  await turn('Next page', 100);
  await page.reload();
  await turn('Previous page', 50);
  await turn('Previous page', 0);
  await texts(page, '.pager a').toEqual(['Next page']);
});

test('an entity that is typed is marked as not applied, until it is applied or dropped', async () => {
  const { broker, url } = await serveCrm();
  const { id } = await sendAndSettle(broker, 'crm', {}, { entity: 'a' });
  const other = await sendAndSettle(broker, 'crm', {}, { entity: 'b' });
  const page = await consoleAt(url, '#/messages');
  const box = page.getByPlaceholder('Any entity');

  await box.fill('a');
  await text(page, '.filters').toContain('Not applied yet');
  await page.getByRole('link', { name: 'delivered' }).click();
  await texts(page, 'tbody a.id').toEqual([id]);
  await text(page, '.filters').not.toContain('Not applied yet');

  await box.fill('b');
  await page.keyboard.press('Escape');
  await expect.poll(() => box.inputValue()).toBe('a');
  await box.fill('b');
  await page.keyboard.press('Tab');
  await texts(page, 'tbody a.id').toEqual([other.id]);

  await box.fill('c');
  await show(page, '#/dead-letters');
  await text(page, '.empty').toContain('There are no dead letters');
  expect(page.url()).toContain('#/dead-letters');
});

test('a destination that only the address names shows as the filter', async () => {
  const { url } = await serveCrm();
  const page = await consoleAt(url, '#/messages?destination=gone');
  await expect.poll(() => page.getByLabel('Destination').inputValue()).toBe('gone');
});

test('long names push no column and no button out of the window', async () => {
  const long = 'W'.repeat(90);
  const { broker, url } = await serve({ [long]: handler(() => reject(long.repeat(9), { code: long })) });
  await sendAndSettle(broker, long, {}, { entity: long.repeat(9), version: '1'.repeat(15) });
  const page = await consoleAt(url);
  const outside = () =>
    [...document.querySelectorAll('main :is(td, select, dd, button)')]
      .filter(
        (each) =>
          each.getBoundingClientRect().right > each.closest('.panel, main').getBoundingClientRect().right,
      )
      .map((each) => each.textContent);

  for (const fragment of [
    '#/messages',
    '#/dead-letters',
    `#/dead-letters?destination=${long}&code=${long}`,
  ]) {
    await show(page, fragment);
    await text(page, 'h1').toBe(fragment === '#/messages' ? 'Messages' : 'Dead letters');
    await page.locator('tbody a.id').waitFor();
    for (const width of [1360, 1160, 800, 360]) {
      await page.setViewportSize({ width, height: 900 });
      expect(await page.evaluate(outside)).toEqual([]);
      expect(await page.evaluate(() => document.querySelector('main').scrollWidth)).toBeLessThanOrEqual(
        width,
      );
    }
  }
});

test('the longest state fits its column', async () => {
  const { broker, url } = await serveCrm();
  for (const version of [2, 1]) await sendAndSettle(broker, 'crm', {}, { entity: 'a', version });
  const page = await consoleAt(url, '#/messages');
  const cell = page.locator('td:has(.tone-superseded)');
  const clipped = (td) =>
    [td, td.firstElementChild].filter((each) => each.scrollWidth > each.clientWidth).length;
  expect(await cell.evaluate(clipped)).toBe(0);
});
