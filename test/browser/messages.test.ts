import { expect, test } from 'vitest';
import { handler, http, reject } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { receiver } from '../support/receiver.js';
import { failed, HOUR, inTurn, sendAndSettle, sendNumbers } from '../support/steps.js';
import { button, consoleAt, serveCrm, show, text, texts } from './console.js';

async function find(page, query) {
  await page.getByLabel('Find an entity').fill(query);
  await page.keyboard.press('Enter');
}

test('a list has the note that the command prints, and bytes that end badly are not shown as text', async () => {
  const { broker, url } = await serveCrm();
  const { id } = await sendAndSettle(broker, 'crm', new Uint8Array([0x61, 0xff]));
  await sendAndSettle(broker, 'crm', { code: 'E1' });
  const page = await consoleAt(url, '#/messages');
  await texts(page, '.note').toEqual(['rejected (E1): No such customer.', '']);
  await page.getByRole('link', { name: id }).click();
  await text(page, '.columns pre').toContain('61ff');
});

test('a search for an entity says why it has not arrived, and lists its versions in arrival order', async () => {
  const crm = await receiver(() => 503);
  const { broker, url } = await serve({ crm: http({ url: crm.url, retry: { delayMs: 600_000 } }) });
  for (const version of [1, 3])
    await failed(broker, (await broker.send('crm', {}, { entity: 4711, version })).id);
  await broker.send('crm', {}, { entity: 4711, version: 2 });
  const page = await consoleAt(url);

  await find(page, '4711');
  await text(page, '.answer p').toMatch(
    /^Version 3: Attempt 1 failed \(HTTP 503\)\. The next attempt is in \d+m \d+s\.$/,
  );
  await texts(page, '.timeline .version').toEqual(['Version 1', 'Version 3', 'Version 2']);
  await texts(page, '.timeline .badge').toEqual(['superseded', 'retrying', 'superseded']);
  await texts(page, '.timeline li:has(strong) .version').toEqual(['Version 3']);
  await text(page, '.timeline li:has(strong) .end').toMatch(/^accepted /);

  await broker.destination('crm').pause();
  await text(page, '.answer p').toContain('Its destination is paused.');
});

test('the answer is about a delayed version, not the one delivered before it', async () => {
  const { broker, url } = await serveCrm();
  await broker.call('crm', {}, { entity: 'a', version: 1 });
  await broker.send('crm', {}, { entity: 'a', version: 2, delayMs: HOUR });
  const page = await consoleAt(url, '#/entity?key=a');
  await text(page, '.answer p').toContain('Version 2: Not sent yet. It is delayed');
});

test('an entity whose only message was cancelled is still found', async () => {
  const { broker, url } = await serveCrm();
  await broker.cancel((await broker.send('crm', {}, { entity: 'a', version: 1, delayMs: HOUR })).id);
  const page = await consoleAt(url);
  await find(page, 'a');
  await text(page, '.answer p').toContain('Version 1: Cancelled');
});

test('a search finds a message by its id, and says when nothing matches', async () => {
  const { broker, url } = await serveCrm();
  const { id } = await sendAndSettle(broker, 'crm', {});
  const page = await consoleAt(url);
  await find(page, id);
  await text(page, 'h1').toBe(`Message ${id} delivered`);
  await find(page, 'nobody');
  await text(page, '.empty strong').toBe('No message id or entity is exactly “nobody”');
});

test('a message shows each attempt, its body and reply, and its path step by step', async () => {
  const crm = await receiver(inTurn({ status: 503, body: 'Back soon' }, { status: 201, body: 'Saved' }));
  const { broker, url } = await serve({ crm: http({ url: crm.url, retry: { delayMs: 1 } }) });
  const { id } = await sendAndSettle(broker, 'crm', '{"id":12345678901234567890}');
  const page = await consoleAt(url, `#/message?id=${id}`);

  const [time, took] = [expect.any(String), expect.stringMatching(/^\d/)];
  await texts(page, 'tbody td').toEqual([
    ...['1', time, 'transient', '503', took, 'Back soon'],
    ...['2', time, 'success', '201', took, ''],
  ]);
  await texts(page, 'pre').toEqual(['{\n  "id": 12345678901234567890\n}', 'Saved']);
  await texts(page, '.steps button').toEqual(['pending', 'sending', 'retrying', 'sending', 'delivered']);
  await text(page, '.state.active .name').toBe('delivered');
  await button(page, 'retrying').click();
  await text(page, '.state.active .name').toBe('retrying');
  await text(page, '.label.lit text').toBe('fail');
});

test('of many attempts the last ten are shown, and the rest on request', async () => {
  const crm = await receiver(() => 503);
  const retry = { attempts: 12, delayMs: 1, maxDelayMs: 1 };
  const { broker, url } = await serve({ crm: http({ url: crm.url, retry }) });
  const page = await consoleAt(url, `#/message?id=${(await sendAndSettle(broker, 'crm')).id}`);
  await text(page, 'tbody tr:first-child td:first-child').toBe('3');
  await button(page, 'Show all 12 attempts').click();
  await texts(page, 'tbody tr').toHaveLength(12);
});

test('XML is indented without a change to its text, and bytes are shown in hex', async () => {
  const { broker, url } = await serveCrm();
  const xml = await broker.send('crm', '<a><b></b><c><![CDATA[<x><y>]]></c><d><e/></d></a>');
  const bytes = await broker.send('crm', Uint8Array.of(0, 1, 254, 255));
  const page = await consoleAt(url, `#/message?id=${xml.id}`);
  await texts(page, 'pre').toContain(
    '<a>\n  <b></b>\n  <c><![CDATA[<x><y>]]></c>\n  <d>\n    <e/>\n  </d>\n</a>',
  );
  await show(page, `#/message?id=${bytes.id}`);
  await text(page, 'pre').toContain('0001 feff');
});

test('the list pages, and filters by entity', async () => {
  const { broker, url } = await serveCrm();
  const ids = await sendNumbers(broker, 'crm', 52, (entity) => ({ entity }));
  const page = await consoleAt(url, '#/messages');
  await texts(page, 'tbody a.id').toEqual(ids.slice(2).reverse());
  await page.getByRole('link', { name: 'Next page' }).click();
  await texts(page, 'tbody a.id').toEqual([ids[1], ids[0]]);
  await page.getByPlaceholder('Any entity').fill('7');
  await page.keyboard.press('Enter');
  await texts(page, 'tbody a.id').toEqual([ids[7]]);
});

test('a body, an entity and a fault that hold markup show as text in every view', async () => {
  const markup = (name) => `<script>window.ran='${name}'</script><img src=x>`;
  const [body, entity, reason, code] = ['body', 'entity', 'reason', 'code'].map(markup);
  const { broker, url } = await serve({ crm: handler(() => reject(reason, { code })) });
  const { id } = await sendAndSettle(broker, 'crm', `Note: ${body}`, { entity });
  const page = await consoleAt(url);

  for (const [fragment, shown] of [
    [`#/message?id=${id}`, [body, entity, reason, code]],
    ['#/', ['Blocked entities', entity]],
    ['#/messages', [entity, reason]],
    ['#/dead-letters', ['By cause', entity, reason, code]],
    [`#/search?${new URLSearchParams({ q: entity })}`, ['holds the entity', entity, reason]],
  ]) {
    await show(page, fragment);
    for (const each of shown) await text(page, 'main').toContain(each);
    expect(await page.locator('main script, main img').count()).toBe(0);
  }
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});
