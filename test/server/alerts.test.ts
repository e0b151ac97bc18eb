import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { forBad, MINUTE, withService } from '../support/service.js';
import { caller, TOKEN } from './serve.js';

const HOUR = 60 * MINUTE;
const STUCK_ENTITY = 'lastword_stuck_entities > 0';
const STUCK_DESTINATION = 'lastword_destination_stuck == 1';

/** The rules of the manual's alert table that compare one series with a number. */
const rules = [
  ...readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8').matchAll(
    /^\| `((lastword_\w+)(?:\{(.+?)\})? (>|==) (\d+))`/gm,
  ),
].map(([, text, name, label = '', operator, bound]) => ({
  text,
  name,
  label,
  operator,
  bound: Number(bound),
}));

async function scrape(broker) {
  const server = await broker.listen({ port: 0, token: TOKEN });
  const { text } = await caller(server.url).get('/metrics');
  await server.close();
  return [...text.matchAll(/^(\w+)\{(destination="crm".*)\} (\S+)$/gm)].map(([, name, labels, value]) => ({
    name,
    labels,
    value: Number(value),
  }));
}

async function firing(broker) {
  const samples = await scrape(broker);
  const fires = ({ name, label, operator, bound }) => {
    const series = samples.filter((each) => each.name === name && each.labels.includes(label));
    expect(series, name).toHaveLength(1);
    return operator === '>' ? series[0].value > bound : series[0].value === bound;
  };
  return rules.filter(fires).map(({ text }) => text);
}

test.each([
  ['alone', () => {}],
  ['while others arrive', (send) => send('good')],
])(
  'an order that fails for three days %s, as updates replace it, trips an alert throughout',
  async (_, others) => {
    const { bed, service, send, advance } = await withService(forBad(500), {
      retry: { delayMs: 10 * MINUTE },
    });
    expect(await firing(bed.broker)).toEqual([]);
    for (let hour = 0; hour < 72; hour++) {
      await send('bad', { version: hour });
      await advance(MINUTE);
      await others(send);
      await advance(HOUR - MINUTE);
      if (hour === 36) await bed.restart();
      expect(await firing(bed.broker), `hour ${hour}`).toContain(STUCK_ENTITY);
    }
    service.answer = () => 200;
    await advance(HOUR);
    expect(await firing(bed.broker)).toEqual([]);
  },
  60_000,
);

test.each([['unreachable'], [401], [[429, { 'retry-after': '7200' }]]])(
  'an outage of %j trips the alert for the destination, until it is over',
  async (answer) => {
    const { bed, service, sendMany, advance } = await withService(() => answer);
    await sendMany(30);
    await advance(16 * MINUTE);
    expect(await firing(bed.broker)).toContain(STUCK_DESTINATION);
    service.answer = () => 200;
    await advance(3 * HOUR);
    expect(await firing(bed.broker)).toEqual([]);
  },
);

test('a destination that was left paused is not stuck, and has an alert of its own', async () => {
  const { bed, send, advance } = await withService(() => 200);
  await bed.broker.destination('crm').pause();
  await send('a');
  await advance(HOUR);
  expect(await firing(bed.broker)).toEqual(['lastword_destination_health{health="paused"} == 1']);
});

test('the times of the last failure and success are there once they have come, and no label names an entity or a cause', async () => {
  const { bed, send, advance } = await withService(forBad(500), { retry: { delayMs: HOUR } });
  const times = async () =>
    (await scrape(bed.broker))
      .filter(({ name }) => name.includes('_last_'))
      .map(({ name, value }) => [name, value]);
  expect(await times()).toEqual([]);
  const start = bed.now();
  for (const entity of ['good', 'bad']) {
    await send(entity);
    await advance(MINUTE);
  }
  expect(await times()).toEqual([
    ['lastword_last_failure_timestamp_seconds', (start + MINUTE) / 1000],
    ['lastword_last_success_timestamp_seconds', start / 1000],
  ]);
  const samples = await scrape(bed.broker);
  expect(samples.filter(({ name, value }) => name.endsWith('_health') && value === 1)).toMatchObject([
    { labels: 'destination="crm",health="failing"' },
  ]);
  expect(samples.map(({ labels }) => labels).join()).not.toMatch(/bad|HTTP/);
});
