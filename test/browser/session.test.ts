import { expect, test } from 'vitest';
import { group, handler, reject } from '../../src/index.js';
import { accept, serve, TOKEN } from '../server/serve.js';
import { sendAndSettle } from '../support/steps.js';
import { button, consoleAt, show, text, texts, visit } from './console.js';

async function anotherTab(page, address) {
  const tab = await page.context().newPage();
  await tab.goto(address);
  return tab;
}

test('signing out ends the other tabs too, even one that is elsewhere at the time', async () => {
  const { url } = await serve();
  const page = await consoleAt(url);
  const [open, away] = [
    await anotherTab(page, `${url}/#token=${TOKEN}`),
    await anotherTab(page, `${url}/#token=${TOKEN}`),
  ];
  for (const tab of [open, away]) await tab.locator('.connection.on').waitFor();
  await away.goto(`${url}/health`);

  await button(page, 'Sign out').click();
  await away.goBack();
  for (const tab of [page, open, away]) {
    await texts(tab, 'button').toEqual(['Open the console']);
    await tab.reload();
    await texts(tab, 'button').toEqual(['Open the console']);
  }
  await show(open, `#token=${TOKEN}`);
  await open.locator('.connection.on').waitFor();
  await open.reload();
  await open.locator('.connection.on').waitFor();
});

test.each([false, true])(
  'a link with an old token leaves a good one in place (remembered: %s)',
  async (isRemembered) => {
    const { url } = await serve();
    const page = await visit(url);
    await page.getByLabel('Remember it on this device').setChecked(isRemembered);
    await page.getByLabel('Token').fill(TOKEN);
    await page.getByLabel('Token').press('Enter');
    await page.locator('.connection.on').waitFor();

    const tab = isRemembered ? await anotherTab(page, `${url}/#token=old`) : page;
    if (!isRemembered) await show(tab, '#token=old');
    await text(tab, '.notice').toContain('You are signed in with the one that was saved.');
    await tab.reload();
    await text(tab, 'h1').toBe('Destinations');
  },
);

test('Back returns to where a list was scrolled, and a link starts at the top', async () => {
  const { broker, url } = await serve();
  await accept(broker, 50);
  const page = await consoleAt(url, '#/messages', { viewport: { width: 1360, height: 500 } });
  const position = () => page.evaluate(() => Math.round(scrollY));
  const last = page.locator('tbody a.id').last();
  await last.scrollIntoViewIfNeeded();
  const before = await position();
  expect(before).toBeGreaterThan(1000);

  await last.click();
  await page.locator('.steps').waitFor();
  expect(await position()).toBe(0);
  await page.goBack();
  await expect.poll(position).toBe(before);
});

test('long names push nothing off the screen, in any view and at any width', async () => {
  const [name, hooks, topic, entity] = ['d', 'g', 't', 'e'].map((letter) => letter.repeat(200));
  const refusing = handler(() => reject('r'.repeat(500), { code: 'c'.repeat(100) }), { stuckAfterMs: 1000 });
  const { broker, url } = await serve(
    { [name]: refusing, [hooks]: group({ resolve: () => refusing }) },
    {
      topics: { [topic]: { to: { [name]: {}, [`${hooks}/${entity}`]: {} } } },
      schedules: { [topic]: { cron: '0 0 1 1 *', destination: name, body: 'x' } },
    },
  );
  const { id } = await sendAndSettle(broker, name, {}, { entity });
  await broker.publish(topic, {}, { entity });
  const page = await consoleAt(url);
  const overflowing = () =>
    page
      .locator('html, .panel, .scroll:has(table), .notices, .notice')
      .evaluateAll((all) =>
        all
          .filter((each) => each.scrollWidth > each.clientWidth)
          .map((each) => each.textContent.slice(0, 40)),
      );

  await button(page, `pause ${hooks}`).click();
  await page.locator('.notice').waitFor();
  for (const [fragment, last] of [
    ['#/', 'h2:text-is("Stuck")'],
    [`#/destination?name=${hooks}`, '.members tbody'],
    ['#/topics', '.fitted'],
    ['#/messages', '.fitted'],
    [`#/message?id=${id}`, '.steps'],
    [`#/entity?key=${entity}`, '.timeline'],
    ['#/dead-letters', 'tbody a.id'],
  ]) {
    await show(page, fragment);
    await page.locator(last).first().waitFor();
    for (const width of [390, 720, 900, 1150, 1360]) {
      await page.setViewportSize({ width, height: 900 });
      expect.soft(await overflowing(), `${fragment.slice(0, 20)} at ${width}`).toEqual([]);
    }
  }
});
