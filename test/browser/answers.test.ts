import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { batchHandler, group, handler, http, soap } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { envelope } from '../soap/service.js';
import { receiver } from '../support/receiver.js';
import { failed, HOUR, inTurn, sendAndSettle, sendNumbers } from '../support/steps.js';
import { button, consoleAt, serveCrm, show, text, texts } from './console.js';

const messageAt = (id) => `#/message?id=${id}`;

async function find(page, query) {
  await page.getByLabel('Find an entity').fill(query);
  await page.keyboard.press('Enter');
}

async function download(page, panel) {
  const [file] = await Promise.all([page.waitForEvent('download'), button(panel, 'Download').click()]);
  return [file.suggestedFilename(), await readFile(await file.path())];
}

describe('a search', () => {
  test('never says that a message was not sent, when it was erased or has no entity', async () => {
    const { broker, url } = await serveCrm();
    const { id } = await sendAndSettle(broker, 'crm', {}, { entity: 'a', version: 3 });
    await broker.purge({ entity: 'a' });
    await sendAndSettle(broker, 'crm', { order: 4711 });
    const page = await consoleAt(url);
    for (const query of [id, '4711']) {
      await find(page, query);
      await text(page, '.empty strong').toBe(`No message id or entity is exactly “${query}”`);
      await text(page, '.caveats').toMatch(/may have been sent.*past retention.*without an entity/);
    }
    await find(page, 'a');
    await text(page, '.answer p').toBe('Version 3: It was sent, and is past retention or has been purged.');
  });

  test('finds a key that ends in a space, offers it to one who leaves that out, and forgives a stray one', async () => {
    const { broker, url } = await serveCrm();
    for (const entity of ['4711 ', '4712']) await sendAndSettle(broker, 'crm', {}, { entity });
    const page = await consoleAt(url);
    await find(page, '4711 ');
    await text(page, 'h1').toBe('Entity "4711 "');
    await find(page, ' 4712 ');
    await text(page, 'h1').toBe('Entity 4712');
    await find(page, '4711');
    await page.locator('.lookalike').click();
    await text(page, 'h1').toBe('Entity "4711 "');
    await text(page, '.answer p').toContain('Delivered');
  });

  test("finds an entity at a group's members", async () => {
    const { broker, url } = await serve({ hooks: group({ resolve: () => handler(() => {}) }) });
    for (const key of ['a', 'b']) await sendAndSettle(broker, `hooks/${key}`, {}, { entity: 7 });
    const page = await consoleAt(url);
    await find(page, '7');
    await texts(page, 'main h2').toEqual(['hooks/b idle', 'hooks/a idle']);
  });
});

describe("an entity's headline", () => {
  test('is about its newest version, and not a late patch', async () => {
    const { broker, url } = await serveCrm();
    await sendAndSettle(broker, 'crm', {}, { entity: 'a', version: 10, partial: true });
    await sendAndSettle(broker, 'crm', {}, { entity: 'a', version: 9, partial: true });
    const page = await consoleAt(url, '#/entity?key=a');
    await texts(page, '.timeline .badge').toEqual(['delivered', 'faulted']);
    await text(page, '.answer p').toMatch(/^Version 10: Delivered [^\n]*$/);
  });

  test('says when it is about a replay', async () => {
    const { broker, url } = await serveCrm();
    const { id } = await sendAndSettle(broker, 'crm', {}, { entity: 'a', version: 3 });
    await broker.destination('crm').pause();
    await broker.replay(id);
    const page = await consoleAt(url, '#/entity?key=a');
    await text(page, '.answer p').toMatch(/^Version 3 \(a replay\): Not sent yet/);
    await text(page, '.timeline li:last-child').toContain('pendingreplay');
  });

  test('is followed by the older version that holds it up', async () => {
    const { broker, url } = await serveCrm();
    await sendAndSettle(broker, 'crm', { code: 'E1' }, { entity: 'a', version: 1 });
    await broker.send('crm', {}, { entity: 'a', version: 2, partial: true });
    await texts(await consoleAt(url, '#/entity?key=a'), '.answer p').toEqual([
      'Version 2: Not sent yet. Version 1 is faulted, and holds the entity.',
      expect.stringMatching(/^Version 1: The receiver rejected it/),
    ]);
  });
});

test('a message names what really holds it', async () => {
  const answers = { '/down': 503, '/busy': { status: 409, headers: { 'retry-after': '3000' } } };
  const crm = await receiver(({ url }) => answers[url] ?? 200);
  const { broker, url } = await serve({
    down: http({ url: `${crm.url}/down`, retry: { delayMs: 3 * HOUR, maxDelayMs: 3 * HOUR, jitter: 0 } }),
    busy: http({ url: `${crm.url}/busy` }),
    limited: http({ url: crm.url, rateLimit: { max: 1, perMs: HOUR } }),
    keyed: http({ url: `${crm.url}/{entity}` }),
  });
  const send = async (to, options) => (await broker.send(to, {}, options)).id;
  const expiring = await failed(broker, await send('down', { expiresAt: Date.now() + HOUR }));
  await failed(broker, await send('busy', { entity: 'a' }));
  await sendAndSettle(broker, 'limited');
  const page = await consoleAt(url, '#/messages?destination=down');
  await text(page, '.note').toMatch(/^HTTP 503, expires in/);

  for (const [id, answer] of [
    [expiring.id, /Its backoff ends in 3h\. It expires in [^.]+, before it can be sent\.$/],
    [await send('busy', { entity: 'a' }), /^Not sent yet\. A Retry-After holds it for another \d+m/],
    [await send('limited'), /^Not sent yet\. The rate limit is used up/],
    [await send('keyed'), /^It could not be sent .*\(invalid_url\)/],
  ]) {
    await show(page, messageAt(id));
    await text(page, '.answer p').toMatch(answer);
    await text(page, '.answer, .panel > header').not.toMatch(/next attempt|receiver/i);
  }
});

test("after a redrive, the first attempt shows its SOAP fault's code, text and detail", async () => {
  const fault = envelope(
    '<Fault xmlns="http://schemas.xmlsoap.org/soap/envelope/"><faultcode>Server</faultcode><faultstring>No credit</faultstring><detail><limit>5</limit></detail></Fault>',
    `<Padding xmlns="urn:x">${'x'.repeat(600)}</Padding>`,
  );
  const crm = await receiver(inTurn({ status: 500, body: fault }, { body: envelope('<Saved/>') }));
  const { broker, url } = await serve({ crm: soap({ url: crm.url }) });
  const { id } = await sendAndSettle(broker, 'crm', '<Order/>');
  await broker.redrive(id);
  await broker.settled(id);
  const page = await consoleAt(url, messageAt(id));
  await text(page, 'tbody tr:first-child .cause').toBe('Server: No credit');
  await text(page, 'tbody tr:first-child').toContain('Detail: {"limit":"5"}');
});

describe('a body or a reply', () => {
  test('is laid out only if it really is JSON or XML', async () => {
    const { broker, url } = await serveCrm();
    const page = await consoleAt(url);
    const plain = { headers: { 'content-type': 'text/plain' } };
    for (const [body, shown, options] of [
      [{ name: 'M\uFFFDller' }, '{\n  "name": "M\uFFFDller"\n}'],
      ['[INFO] started, {port:80}', '[INFO] started, {port:80}'],
      ['[1,2]', '[1,2]', plain],
      ['<ann> hello <bob> hi', '<ann> hello <bob> hi'],
    ]) {
      await show(page, messageAt((await sendAndSettle(broker, 'crm', body, options)).id));
      await text(page, '.columns .panel:first-child pre').toBe(shown);
    }
  });

  test('is downloaded whole and exactly, and never as a page', async () => {
    const html = `<html><script>window.ran = true</script>${'ü'.repeat(70_000)}</html>`;
    const bytes = Buffer.from(Array.from({ length: 100_000 }, (_, index) => index % 256));
    const crm = await receiver(() => ({ headers: { 'content-type': 'text/html' }, body: html }));
    const { broker, url } = await serve({ crm: http({ url: crm.url }) });
    const { id } = await sendAndSettle(broker, 'crm', bytes);
    const page = await consoleAt(url, messageAt(id));
    await texts(page, '.about .muted').toEqual(Array(2).fill(expect.stringContaining('the start is shown')));

    for (const [index, name, content] of [
      [0, `${id}-body.bin`, bytes],
      [1, `${id}-reply.txt`, Buffer.from(html)],
    ]) {
      expect(await download(page, page.locator('.columns .panel').nth(index))).toEqual([name, content]);
    }
    expect([page.context().pages().length, await page.evaluate(() => window.ran)]).toEqual([1, undefined]);
  });

  test('has its SOAP attachments, each of which is downloaded exactly', async () => {
    const scan = Buffer.from(Array.from({ length: 10_000 }, (_, index) => index % 256));
    const letter = Buffer.from('<h1>請求書</h1>');
    const parts = [
      ['root', 'text/xml', Buffer.from(envelope('<Saved/>'))],
      ['../scan@crm', 'application/pdf', scan],
      ['letter@crm', 'text/html', letter],
    ].flatMap(([id, type, bytes]) => [
      `--part\r\nContent-ID: <${id}>\r\nContent-Type: ${type}\r\n\r\n`,
      bytes,
      '\r\n',
    ]);
    const crm = await receiver(() => ({
      headers: { 'content-type': 'multipart/related; boundary=part; type="text/xml"' },
      body: Buffer.concat([...parts, '--part--'].map((each) => Buffer.from(each))),
    }));
    const { broker, url } = await serve({ crm: soap({ url: crm.url }) });
    const { id } = await sendAndSettle(broker, 'crm', '<Order/>');
    const page = await consoleAt(url, messageAt(id));

    for (const [title, name, content] of [
      ['Attachment ../scan@crm', `${id}-attachment-1.bin`, scan],
      ['Attachment letter@crm', `${id}-attachment-2.txt`, letter],
    ]) {
      expect(await download(page, page.locator('.panel', { hasText: title }))).toEqual([name, content]);
    }
  });

  test('has its headers, without secrets', async () => {
    const headers = { 'x-request-id': 'r1', 'x-refresh-token': 'hush1', 'set-cookie': 'id=hush2' };
    const crm = await receiver(() => ({ headers, body: 'Saved' }));
    const { broker, url } = await serve({ crm: http({ url: crm.url, headers: { authorization: 'hush3' } }) });
    const { id } = await sendAndSettle(broker, 'crm', {}, { headers: { 'x-tenant': '7', 'x-jwt': 'hush4' } });
    const page = await consoleAt(url, messageAt(id));
    await texts(page, '.headers div').toEqual(
      expect.arrayContaining(['x-tenant7', 'x-jwt(hidden)', 'x-request-idr1']),
    );
    expect(await page.content()).not.toContain('hush');
  });
});

test('an attempt lists the other messages of its batch, and counts those that are gone', async () => {
  const { broker, url } = await serve({ crm: batchHandler(() => {}) });
  const ids = await sendNumbers(broker, 'crm', 4, (entity) => ({ entity }));
  await broker.idle();
  await broker.purge({ entity: 3 });
  const page = await consoleAt(url, messageAt(ids[1]));
  await page.getByText('In a batch of 4').click();
  await texts(page, '.batch li').toEqual([
    `${ids[0]} entity 0`,
    `${ids[2]} entity 2`,
    expect.stringMatching(/^1 other not found/),
  ]);
});

test('a message names its topic, and what it replays', async () => {
  const { broker, url } = await serveCrm({ topics: { orders: { to: { crm: {} } } } });
  const { id } = await broker.settled((await broker.publish('orders', {})).crm.id);
  await broker.replay(id);
  const page = await consoleAt(url, messageAt((await broker.list()).items[0].id));
  await page.getByRole('link', { name: id }).click();
  await text(page, 'h1').toContain(id);
  await text(page, '.facts').toContain('Topicorders');
});

test('a message names its trace', async () => {
  const { broker, url } = await serveCrm();
  const trace = 'c0ffee01'.repeat(4);
  const headers = { traceparent: `00-${trace}-${'a1'.repeat(8)}-01` };
  const { id } = await sendAndSettle(broker, 'crm', {}, { headers });
  await text(await consoleAt(url, messageAt(id)), '.facts').toContain(`Trace${trace}`);
});
