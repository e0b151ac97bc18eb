import { expect, test } from 'vitest';
import { toSvg } from '../../machines/diagram/svg.js';
import { machines } from '../../machines/index.js';
import { TOKEN } from '../server/serve.js';
import { open, tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { receiver } from '../support/receiver.js';
import { sendAndSettle } from '../support/steps.js';
import { consoleAt, countOn, pointAway, serveCrm, show, text, texts, visit } from './console.js';

const PERIOD_MS = 500;

test('the counts of all three machines follow the broker', async () => {
  const { broker, url } = await serveCrm();
  const page = await consoleAt(url, '#/machines');
  await text(page, countOn('delivered')).toBe('0');

  await broker.call('crm', {});
  await sendAndSettle(broker, 'crm', { code: 'E1' }, { entity: 'a' });
  await broker.destination('crm').pause();
  await text(page, countOn('delivered')).toBe('1');
  await text(page, countOn('faulted')).toBe('1');
  await text(page, countOn('blocked', 'sequencer')).toBe('1');
  await text(page, countOn('paused', 'destination')).toBe('1');
});

test('the edges that transitions took light up, and go dark when none follow', async () => {
  const clock = new FakeClock();
  const { broker, url } = await serveCrm({ clock });
  const page = await consoleAt(url, '#/machines');
  await broker.call('crm', {}, { entity: 'a' });

  clock.advance(PERIOD_MS);
  await texts(page, '.statechart:has(#message-arrow) .label.lit text').toEqual([
    'dispatch',
    'succeed',
    'complete',
  ]);
  await texts(page, '.statechart:has(#sequencer-arrow) .label.lit text').toEqual(
    expect.arrayContaining(['review', '[else]', 'grant', 'finish', '[empty]']),
  );
  clock.advance(PERIOD_MS);
  await texts(page, '.lit').toEqual([]);
});

test('a click on a state lists its messages, and the list stays live', async () => {
  const { broker, url } = await serveCrm();
  await broker.call('crm', {});
  const first = await sendAndSettle(broker, 'crm', { code: 'E1' });
  const page = await consoleAt(url, '#/machines');

  await page.locator('[data-state=faulted]').click();
  await pointAway(page);
  await texts(page, 'tbody a.id').toEqual([first.id]);
  const second = await sendAndSettle(broker, 'crm', { code: 'E1' });
  await texts(page, 'tbody a.id').toEqual([second.id, first.id]);
});

test('a click on a sequencer state says what it lists, until the filter is changed', async () => {
  const { broker, url } = await serveCrm();
  const held = await sendAndSettle(broker, 'crm', { code: 'E1' }, { entity: 'a' });
  const unordered = await sendAndSettle(broker, 'crm', { code: 'E1' });
  const page = await consoleAt(url, '#/machines');

  await page.locator('[data-state=blocked]').click();
  await texts(page, 'tbody a.id').toEqual([unordered.id, held.id]);
  await text(page, '.lead').toContain('all faulted messages, not only those whose sequencer is blocked');
  await page.getByRole('link', { name: 'pending' }).click();
  await texts(page, '.lead').toEqual([]);
});

test('while the broker is away the page says so and no edge is lit, and it resumes after the restart', async () => {
  const [path, clock] = [tempFolder(), new FakeClock()];
  const { broker, url, port, destinations } = await serveCrm({ path, clock });
  const page = await consoleAt(url, '#/machines');
  await broker.call('crm', {});
  clock.advance(PERIOD_MS);
  await texts(page, '.lit').not.toEqual([]);

  await broker.close();
  await text(page, '[role=alert]').toContain('The broker cannot be reached');
  await text(page, '.connection').toBe('Offline');
  await texts(page, '.lit').toEqual([]);
  await text(page, countOn('delivered')).toBe('1');

  const restarted = await open(destinations, { path });
  await restarted.listen({ port, token: TOKEN });
  await text(page, '.connection').toBe('Live');
  await restarted.call('crm', {});
  await text(page, countOn('delivered')).toBe('2');
  await texts(page, '[role=alert]').toEqual([]);
});

/** Runs in the page. Labels are measured as the browser sets them, not as the layout expects. */
function measure(svg) {
  const boxes = [...svg.querySelectorAll('g:not(.state):has(> text), .state')].map((element) => {
    const parts = [...element.querySelectorAll('text, .state > rect')].map((part) => part.getBBox());
    return {
      name: [...element.querySelectorAll('text')].map((line) => line.textContent).join(' '),
      left: Math.min(...parts.map(({ x }) => x)),
      right: Math.max(...parts.map(({ x, width }) => x + width)),
      top: Math.min(...parts.map(({ y }) => y)),
      bottom: Math.max(...parts.map(({ y, height }) => y + height)),
    };
  });
  const overlaps = boxes.flatMap((a, index) =>
    boxes
      .slice(index + 1)
      .filter((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
      .map((b) => `${a.name} and ${b.name}`),
  );
  return { hasLabels: boxes.length > svg.querySelectorAll('.state').length, overlaps };
}

test.each(Object.keys(machines))(
  'no label of the %s chart overlaps another or a state, live or exported',
  async (name) => {
    const { url } = await serveCrm();
    const page = await consoleAt(url, '#/machines');
    const live = await page.locator(`.statechart:has(#${name}-arrow)`).evaluate(measure);
    expect(live).toEqual({ hasLabels: true, overlaps: [] });

    const file = await receiver(() => ({
      headers: { 'content-type': 'image/svg+xml' },
      body: toSvg(machines[name]),
    }));
    const exported = await (await visit(file.url)).locator('svg').evaluate(measure);
    expect(exported).toEqual({ hasLabels: true, overlaps: [] });
  },
);

test('folded edges show while their state is pointed at or has the focus, live and exported', async () => {
  const { url } = await serveCrm();
  const file = await receiver(() => ({
    headers: { 'content-type': 'image/svg+xml' },
    body: toSvg(machines.message),
  }));
  const live = await consoleAt(url, '#/machines');
  for (const page of [live, await visit(file.url)]) {
    await page.bringToFront();
    const state = (name) => page.locator('.state', { has: page.getByText(name, { exact: true }) }).first();
    const unfolded = () => texts(page, 'g.folded:visible text');
    await state('cancelled').hover();
    await unfolded().toEqual(Array(5).fill('cancel'));
    await pointAway(page);
    await unfolded().toEqual([]);
    await state('superseded').focus();
    await page.keyboard.press('Tab');
    await unfolded().toEqual(Array(5).fill('cancel'));
  }
  await live.getByLabel('Show all edges').check();
  await expect.poll(() => live.locator('g.folded:visible').count()).toBe(16);
});

test('a folded edge shows while it is lit, and in the path of a message that took it', async () => {
  const clock = new FakeClock();
  const { broker, url } = await serveCrm({ clock });
  const page = await consoleAt(url, '#/machines');
  const { id } = await broker.send('crm', {}, { delayMs: 60_000 });
  await broker.cancel(id);
  clock.advance(PERIOD_MS);
  await texts(page, 'g.folded:visible text').toEqual(['cancel']);
  clock.advance(PERIOD_MS);
  await texts(page, 'g.folded:visible text').toEqual([]);

  await show(page, `#/message?id=${id}`);
  await texts(page, 'g.folded:visible text').toEqual(['cancel']);
});
