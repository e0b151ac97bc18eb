import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { READ_TOKEN, sink, TOKEN } from '../server/serve.js';
import { open } from '../support/broker.js';
import { sendAndSettle } from '../support/steps.js';
import { button, consoleAt, countOn, serveCrm, show, text, texts, visit } from './console.js';

async function signIn(page, token) {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
}

test('a wrong token is refused and the right one opens the console, until signing out', async () => {
  const page = await visit((await serveCrm()).url);
  await signIn(page, 'wrong');
  await text(page, '[role=alert]').toBe('The broker did not accept that token.');
  await signIn(page, TOKEN);
  await text(page, 'h1').toBe('Destinations');
  await page.reload();
  await text(page, 'h1').toBe('Destinations');

  await button(page, 'Sign out').click();
  await page.reload();
  await texts(page, 'button').toEqual(['Open the console']);
});

test('a read-only token shows the broker, and offers no command', async () => {
  const { broker, url } = await serveCrm();
  const { id } = await broker.settled((await broker.send('crm', { code: 'E1' }, { entity: 'a' })).id);
  const page = await visit(url);
  await signIn(page, READ_TOKEN);
  await text(page, '.top').toContain('Read only');
  for (const [fragment, loaded] of [
    ['#/', '.figures'],
    ['#/destination?name=crm', '.facts'],
    ['#/dead-letters', 'tbody a.id'],
    ['#/entity?key=a', '.timeline'],
    [`#/message?id=${id}`, '.steps'],
  ]) {
    await show(page, fragment);
    await page.locator(loaded).waitFor();
    await texts(page, 'main button:not(.chip, :text-is("Download"))').toEqual([]);
  }
});

test('an address with a token signs in a page that is already open, and the token leaves the address', async () => {
  const { url } = await serveCrm();
  const page = await visit(url);
  await page.getByLabel('Token').waitFor();
  await show(page, `#token=${TOKEN}`);
  await page.locator('.connection.on').waitFor();
  expect(page.url()).toBe(`${url}/`);
});

test('a link opens the same view for someone else, once they have signed in', async () => {
  const { broker, url } = await serveCrm();
  const entity = 'a/b?c=d&e #%ü';
  await broker.call('crm', {}, { entity });
  const mine = await consoleAt(url, '#/messages');
  await mine.getByRole('link', { name: entity }).click();
  await text(mine, 'h1').toBe(`Entity ${entity}`);

  expect(mine.url()).not.toContain(TOKEN);
  const theirs = await visit(mine.url());
  await signIn(theirs, READ_TOKEN);
  await text(theirs, '.answer p').toContain('Delivered');
  await expect.poll(() => theirs.title()).toBe(`${entity} · Lastword`);
});

test('it works under a mount prefix, asked for without the last slash', async () => {
  const broker = await open(sink());
  const api = await broker.mount({ prefix: '/ops/broker', token: TOKEN });
  const server = createServer(api.handle).on('upgrade', api.upgrade);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());

  const page = await visit(`http://127.0.0.1:${server.address().port}/ops/broker#token=${TOKEN}`);
  await texts(page, '.cards h2').toEqual(['crm healthy', 'erp healthy']);
  await page.getByRole('link', { name: 'Machines' }).click();
  await broker.call('crm', {});
  await text(page, countOn('delivered')).toBe('1');
});

test('the content policy stops an inline script, and these tests would hear of it', async () => {
  const page = await consoleAt((await serveCrm()).url);
  await page.evaluate(() =>
    document.head.append(Object.assign(document.createElement('script'), { text: 'window.ran = true' })),
  );
  await expect.poll(() => page.problems.splice(0)).toEqual(['It broke script-src-elem']);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test('the theme follows the system until another is chosen, which is remembered', async () => {
  const page = await consoleAt((await serveCrm()).url, '#/', { colorScheme: 'dark' });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background()).toBe('rgb(14, 17, 24)');
  await button(page, 'Theme').click();
  await page.reload();
  await expect.poll(background).toBe('rgb(245, 246, 250)');
});

test('on a narrow screen no view and no table scrolls sideways', async () => {
  const { broker, url } = await serveCrm();
  const entity = 'e'.repeat(300);
  const { id } = await sendAndSettle(broker, 'crm', { code: 'E'.repeat(80) }, { entity });
  const page = await consoleAt(url, '#/', { viewport: { width: 390, height: 800 } });

  for (const [fragment, last] of [
    ['#/', 'tbody'],
    ['#/machines', '.count'],
    ['#/messages', 'tbody'],
    [`#/message?id=${id}`, '.steps'],
    [`#/entity?key=${entity}`, '.timeline'],
    ['#/dead-letters', 'tbody a.id'],
  ]) {
    await show(page, fragment);
    await page.locator(last).first().waitFor();
    const tooWide = await page
      .locator('html, .panel, .scroll:has(table)')
      .evaluateAll((all) =>
        all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent),
      );
    expect(tooWide, fragment).toEqual([]);
  }
});
