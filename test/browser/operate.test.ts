import { expect, test } from 'vitest';
import { sendAndSettle } from '../support/steps.js';
import { button, consoleAt, pointAway, serveCrm, text, texts } from './console.js';

/** Three dead letters of one cause, and a fourth of another. */
async function deadLetters() {
  const { broker, url, crm } = await serveCrm();
  const ids = [];
  for (const code of ['E1', 'E1', 'E1', 'E2']) ids.push((await sendAndSettle(broker, 'crm', { code })).id);
  crm.isMended = true;
  const page = await consoleAt(url, '#/dead-letters');
  const states = () => Promise.all(ids.map(async (id) => (await broker.get(id)).state));
  return { page, ids, states, row: (hasText) => page.locator('tr', { hasText }) };
}

const commands = [
  { verb: 'Redrive', state: 'delivered', done: 'redriven' },
  { verb: 'Cancel', state: 'cancelled', done: 'cancelled' },
];

test.each(commands)('one dead letter is $done, after a confirmation', async ({ verb, state, done }) => {
  const { page, ids, states, row } = await deadLetters();
  await button(row(ids[1]), verb).click();
  await text(page, 'dialog').toContain(ids[1]);
  expect(await states()).toEqual(Array(4).fill('faulted'));

  await button(page, `${verb} 1 message`).click();
  await text(page, '.notice').toBe(`1 message ${done}.`);
  await expect.poll(states).toEqual(['faulted', state, 'faulted', 'faulted']);
  await pointAway(page);
  await texts(page, 'tbody a.id').toEqual([ids[3], ids[2], ids[0]]);
});

test.each(commands)(
  'all of one cause are $done, and going back does nothing',
  async ({ verb, state, done }) => {
    const { page, ids, states, row } = await deadLetters();
    await button(row('E2'), `${verb} all`).click();
    await button(page, 'Go back').click();
    await button(row('E1'), `${verb} all`).click();
    await button(page, `${verb} 3 messages`).click();

    await text(page, '.notice').toBe(`3 messages ${done}.`);
    await expect.poll(states).toEqual([state, state, state, 'faulted']);
    await pointAway(page);
    await texts(page, 'tbody a.id').toEqual([ids[3]]);
  },
);

test('a confirmation keeps to its message when another takes its place on the page', async () => {
  const { broker, url } = await serveCrm();
  await sendAndSettle(broker, 'crm', { code: 'E1' }, { entity: 'a', version: 1 });
  const page = await consoleAt(url, '#/entity?key=a');
  await button(page, 'Cancel').click();
  const { id } = await sendAndSettle(broker, 'crm', { code: 'E1' }, { entity: 'a', version: 2 });
  await text(page, '.answer p').toContain('Version 2');

  await button(page, 'Cancel 1 message').click();
  await text(page, '.notice.failed').toContain('superseded');
  expect((await broker.get(id)).state).toBe('faulted');
});

test('a destination is paused and resumed from its card', async () => {
  const { broker, url } = await serveCrm();
  const page = await consoleAt(url);
  await button(page, 'pause crm').click();
  await text(page, '.cards .badge').toBe('paused');
  const { id, state } = await broker.send('crm', {});
  expect(state).toBe('pending');
  await texts(page, '.figures a').toContain('1backlog');

  await button(page, 'resume crm').click();
  expect((await broker.settled(id)).state).toBe('delivered');
  await text(page, '.cards .badge').toBe('healthy');
  await texts(page, '.figures a').toContain('1delivered');
});

test('the keyboard alone changes views, finds an entity, backs out of a question and redrives', async () => {
  const { broker, url, crm } = await serveCrm();
  await sendAndSettle(broker, 'crm', { code: 'E1' }, { entity: '1234' });
  crm.isMended = true;
  const page = await consoleAt(url);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  for (const [key, title] of [
    ['2', 'Machines'],
    ['3', 'Messages'],
    ['4', 'Dead letters'],
    ['1', 'Destinations'],
  ]) {
    await press(key);
    await text(page, 'h1').toBe(title);
  }
  await press('/', 'Escape', '2');
  await text(page, 'h1').toBe('Machines');

  // Digits that are typed into the search box change no view.
  await press('/', ...'1234', 'Enter');
  await text(page, '.answer p').toContain('The receiver rejected it');
  await button(page, 'Redrive').waitFor();
  await press('Tab', 'Tab', 'Tab', 'Enter');
  await text(page, 'dialog :focus').toBe('Go back');
  await press('Escape');
  await text(page, ':focus').toBe('Redrive');
  await press('Enter');
  await text(page, 'dialog :focus').toBe('Go back');
  await press('Tab', 'Enter');
  await text(page, '.answer p').toContain('Delivered');
});
