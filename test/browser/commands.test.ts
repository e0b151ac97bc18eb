import { expect, test } from 'vitest';
import { handler, reject, retryAfter } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { open, tempFolder } from '../support/broker.js';
import { sendAndSettle } from '../support/steps.js';
import { button, consoleAt, pointAway, show, text, texts } from './console.js';

const HOUR = 3_600_000;

/** Its `crm` rejects a body with a `reason`, always under one code, and puts off the first attempt of one that is `busy`. */
async function serveSoapLike(settings = {}) {
  const received = [];
  const answer = ({ body, attempt }) => {
    if (body.reason) return reject(body.reason, { code: 'soap:Server' });
    if (body.busy && attempt === 1) return retryAfter(HOUR);
    received.push(body);
  };
  const served = await serve({ crm: handler(answer) }, settings);
  const { broker } = served;
  const fault = async (reason, options = {}) => (await sendAndSettle(broker, 'crm', { reason }, options)).id;
  const statesOf = (ids) => Promise.all(ids.map(async (id) => (await broker.get(id)).state));
  return { ...served, received, fault, statesOf };
}

const cause = (page, hasText) => page.locator('.causes tr', { hasText });

test('"Cancel all" names one of two causes with the same code, and spares what faults after it has asked', async () => {
  const { url, fault, statesOf } = await serveSoapLike();
  const ids = [await fault('Order 1 is locked'), await fault('Order 2 is locked'), await fault('No credit')];
  const page = await consoleAt(url, '#/dead-letters');
  await texts(page, '.causes .note').toEqual(['Order # is locked', 'No credit']);

  await button(cause(page, 'is locked'), 'Cancel all').click();
  await texts(page, 'dialog dd').toEqual([
    'crm',
    'It was rejected',
    'soap:Server',
    'Order # is locked (# stands for any word with a digit)',
  ]);
  ids.push(await fault('Order 3 is locked'));
  await button(page, 'Cancel 2 messages').click();
  await text(page, '.notice').toBe('2 messages cancelled.');
  expect(await statesOf(ids)).toEqual(['cancelled', 'cancelled', 'faulted', 'faulted']);
});

test('a group that is too large to name by ids is bounded by its newest message', async () => {
  const { broker, url, fault } = await serveSoapLike();
  await broker.sendMany(Array(501).fill({ destination: 'crm', body: { reason: 'No credit' } }));
  await broker.idle();
  const page = await consoleAt(url, '#/dead-letters');
  await button(page, 'Cancel all').click();
  await text(page, 'dialog').toContain('Accepted until');
  const late = await fault('No credit');
  await button(page, 'Cancel 501 messages').click();
  await text(page, '.notice').toBe('501 messages cancelled.');
  expect((await broker.list({ state: 'faulted' })).items).toMatchObject([{ id: late }]);
});

test('rows keep their places under the pointer, and catch up when it leaves', async () => {
  const { broker, url, fault } = await serveSoapLike();
  const [first, second] = [await fault('No credit'), await fault('No stock')];
  const page = await consoleAt(url, '#/dead-letters');
  const target = button(cause(page, 'No stock'), 'Cancel all');
  await target.hover();
  const place = await target.boundingBox();

  const later = [await fault('No stock'), await fault('No address')];
  await broker.cancel(first);
  await texts(page, '.held-note').toEqual([
    '1 new, 1 out of date. The list is held while you point at it.',
    '2 new, 1 out of date. The list is held while you point at it.',
  ]);
  expect(await target.boundingBox()).toEqual(place);
  await texts(page, '.causes td.number').toEqual(['0', '2']);
  await texts(page, 'tbody a.id').toEqual([second, first]);
  await texts(page, '.gone button:visible').toEqual([]);

  await pointAway(page);
  await texts(page, '.causes .note').toEqual(['No stock', 'No address']);
  await texts(page, 'tbody a.id').toEqual([later[1], later[0], second]);
});

test('a link to a group that has been emptied says so, and shows no other', async () => {
  const { broker, url, fault } = await serveSoapLike();
  const [id] = [await fault('No credit'), await fault('No stock')];
  const page = await consoleAt(url, '#/dead-letters');
  await cause(page, 'No credit').getByRole('link').click();
  await pointAway(page);
  await texts(page, 'tbody a.id').toEqual([id]);

  await broker.cancel(id);
  await page.reload();
  await texts(page, '.empty strong').toEqual(['No such dead letters are left']);
  await text(page, 'main').toContain('No credit');
  await texts(page, 'main button, tbody tr').toEqual([]);
});

test('a command for selected rows takes those alone, and releases none of them on the way', async () => {
  const { broker, url, fault, statesOf, received } = await serveSoapLike();
  const ids = [await fault('No credit', { entity: 'a' }), await fault('No credit')];
  ids.push((await broker.send('crm', {}, { entity: 'a', partial: true })).id);
  const page = await consoleAt(url, '#/messages');
  await page.getByLabel('Select all on this page').check();
  await page.getByLabel(`Select ${ids[1]}`).uncheck();
  await texts(page, '.selection button').toEqual(['Redrive 1 selected', 'Cancel 2 selected', 'Clear']);

  await button(page, 'Cancel 2 selected').click();
  await button(page, 'Cancel 2 messages').click();
  await text(page, '.notice').toBe('2 messages cancelled.');
  expect(await statesOf(ids)).toEqual(['cancelled', 'faulted', 'cancelled']);
  expect(received).toEqual([]);
  await texts(page, '.selection').toEqual([]);
});

test('a single cancel says what it releases', async () => {
  const { broker, url, fault } = await serveSoapLike();
  const head = await fault('No credit', { entity: 'a', version: 1 });
  const { id: second } = await broker.send('crm', {}, { entity: 'a', version: 2, partial: true });
  await broker.send('crm', {}, { entity: 'a', version: 3, partial: true });
  await broker.send('crm', {}, { entity: 'a', version: 4, partial: true, delayMs: HOUR });
  const alone = await fault('No credit', { entity: 'b' });
  const page = await consoleAt(url);

  for (const [id, effect] of [
    [head, 'releases 2 later messages of the entity, to be sent without it: version 2, version 3.'],
    [second, 'releases nothing now'],
    [alone, 'holds up no other message'],
  ]) {
    await show(page, `#/message?id=${id}`);
    await text(page, 'h1').toContain(id);
    await button(page, 'Cancel').click();
    await text(page, 'dialog').toContain(effect);
    await button(page, 'Go back').click();
  }
});

test('no Redrive is offered for what came out of order, or whose destination is gone', async () => {
  const path = tempFolder();
  const before = await open({ old: handler(() => reject('No.')) }, { path });
  const orphan = await sendAndSettle(before, 'old', {}, { entity: 'a' });
  await before.close();
  const { broker, url } = await serveSoapLike({ path });
  await broker.call('crm', {}, { entity: 'a', version: 2, partial: true });
  const late = await sendAndSettle(broker, 'crm', {}, { entity: 'a', version: 1, partial: true });
  expect(late.fault.kind).toBe('out_of_order');

  const page = await consoleAt(url, '#/dead-letters');
  await texts(page, 'main button').toEqual(['Cancel all', 'Cancel all', 'Cancel', 'Cancel']);
  await page.getByLabel('Select all on this page').check();
  await texts(page, '.selection button').toEqual(['Cancel 2 selected', 'Clear']);
  for (const { id } of [late, orphan]) {
    await show(page, `#/message?id=${id}`);
    await text(page, 'h1').toContain(id);
    await texts(page, '.commands button').toEqual(['Cancel']);
  }
});

test('the second click of a double-click neither resumes nor confirms', async () => {
  const { broker, url, fault } = await serveSoapLike();
  const id = await fault('No credit');
  const page = await consoleAt(url);
  const commands = [];
  page.on(
    'request',
    (request) => request.method() === 'POST' && commands.push(request.url().split('/').at(-1)),
  );
  // However late it comes, and whatever is in the first one's place by then.
  const secondClickOn = async (target) => {
    await target.click({ trial: true });
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  };

  await button(page, 'pause crm').dblclick();
  await secondClickOn(button(page, 'resume crm'));
  await show(page, `#/message?id=${id}`);
  await button(page, 'Cancel').click();
  await secondClickOn(button(page, 'Cancel 1 message'));
  await button(page, 'Go back').click();
  expect(commands).toEqual(['pause']);
  expect((await broker.stats()).crm).toMatchObject({ state: 'paused', faulted: 1 });
});

test('a message is retried now from its page, and a filter from its list', async () => {
  const { broker, url, statesOf } = await serveSoapLike();
  const ids = [];
  for (const entity of 'abc') ids.push((await broker.send('crm', { busy: true }, { entity })).id);
  await expect.poll(() => statesOf(ids)).toEqual(Array(3).fill('retrying'));
  const page = await consoleAt(url, `#/message?id=${ids[0]}`);
  await button(page, 'Retry now').click();
  await expect.poll(() => statesOf(ids)).toEqual(['delivered', 'retrying', 'retrying']);

  await show(page, '#/messages?state=retrying&entity=b');
  await button(page, 'Retry all now').click();
  await button(page, 'Retry 1 message').click();
  await expect.poll(() => statesOf(ids)).toEqual(['delivered', 'delivered', 'retrying']);
});

test('a message is replayed if it is current, and a filter replays only what is', async () => {
  const { broker, url, received } = await serveSoapLike();
  const old = await sendAndSettle(broker, 'crm', { n: 1 }, { entity: 'a' });
  const current = await sendAndSettle(broker, 'crm', { n: 2 }, { entity: 'a' });
  const page = await consoleAt(url, `#/message?id=${old.id}`);
  await texts(page, '.answer .commands').toEqual(['']);
  await show(page, `#/message?id=${current.id}`);
  await button(page, 'Replay').click();
  await button(page, 'Replay 1 message').click();
  await expect.poll(() => received.length).toBe(3);
  await broker.idle();

  await show(page, '#/messages?destination=crm&state=delivered&within=1h');
  await button(page, 'Replay all').click();
  await text(page, 'dialog').toContain('Accepted since');
  await button(page, 'Replay up to 3 messages').click();
  await text(page, 'body').toContain('1 message replayed. 2 others could not be.');
  await broker.idle();
  expect(received.map(({ n }) => n)).toEqual([1, 2, 2, 2]);
});

test('of ticked rows, Replay takes only those that are still current', async () => {
  const { broker, url, received, fault } = await serveSoapLike();
  const deliver = async (n, entity) => (await sendAndSettle(broker, 'crm', { n }, { entity })).id;
  const old = await deliver(1, 'a');
  await deliver(2, 'a');
  await deliver(3, 'b');
  await fault('No credit', { entity: 'b' });
  await deliver(4);
  const page = await consoleAt(url, '#/messages?state=delivered');
  await page.getByLabel(`Select ${old}`).check();
  await text(page, '.selection p').toMatch(/^1 cannot be replayed/);
  await texts(page, '.selection button').toEqual(['Clear']);

  await page.getByLabel('Select all on this page').check();
  await button(page, 'Replay 2 selected').click();
  await button(page, 'Replay 2 messages').click();
  await text(page, '.notice').toBe('2 messages replayed.');
  await broker.idle();
  expect(received.map(({ n }) => n).sort()).toEqual([1, 2, 2, 3, 4, 4]);
});

test('Back withdraws a confirmation', async () => {
  const { url, fault, statesOf } = await serveSoapLike();
  const id = await fault('No credit');
  const page = await consoleAt(url);
  await page.getByRole('link', { name: 'Dead letters' }).click();
  await button(page, 'Cancel all').click();
  await page.locator('dialog').waitFor();
  await page.goBack();
  await texts(page, 'dialog').toEqual([]);
  await button(page, 'pause crm').click();
  await text(page, '.notice').toBe('crm is paused.');
  expect(await statesOf([id])).toEqual(['faulted']);
});
