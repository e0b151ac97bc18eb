// What one small destination pays for its neighbours: each operation alone, beside many destinations, beside a
// large blocked backlog, and beside a large history. The brokers take turns, so that noise falls on all alike.
import assert from 'node:assert/strict';
import { handler, reject } from 'lastword';
import { compare, order, scaled, whole, withBroker } from './harness.js';

const OTHER_DESTINATIONS = scaled(1000);
const DELIVERED_AT_EACH = 10;
const BLOCKED_ENTITIES = scaled(2000);
const PATCHES_EACH = 100;

/** The small destination has a full page of delivered messages, and a few dead letters with a patch behind each. */
const PAGE = 100;
const DEAD_LETTERS = 5;
const PURGED = 3;

const BATCH = 1000;
const ROUNDS = 25;
const PURGE_ROUNDS = 7;

const times = (length, make) => Array.from({ length }, (_, index) => make(index)).flat();
const destination = () => handler(({ body }) => (body.isRefused ? reject('Refused') : undefined));

const good = (destination, entity) => ({ destination, entity, body: order(0, 200) });
const refused = (destination, entity) => ({ destination, entity, body: { isRefused: true } });
const patch = (destination, entity) => ({ ...good(destination, entity), partial: true });

async function fill(broker, messages) {
  for (let first = 0; first < messages.length; first += BATCH) {
    await broker.sendMany(messages.slice(first, first + BATCH));
  }
  await broker.idle();
}

async function block(broker, name, entities, patchesEach) {
  await fill(
    broker,
    times(entities, (index) => refused(name, `blocked-${index}`)),
  );
  await fill(
    broker,
    times(entities * patchesEach, (index) => patch(name, `blocked-${index % entities}`)),
  );
}

const others = times(OTHER_DESTINATIONS, (index) => `other-${index}`);
const historyOf = (name) => [
  ...times(DELIVERED_AT_EACH, (index) => good(name, `other-${index}`)),
  refused(name, 'refused'),
];

const settings = [
  { label: 'alone', names: [], addNeighbours() {} },
  {
    label: `${whole(OTHER_DESTINATIONS)} destinations`,
    names: others,
    addNeighbours: (broker) => fill(broker, others.flatMap(historyOf)),
  },
  {
    label: `${whole(BLOCKED_ENTITIES * PATCHES_EACH)} blocked`,
    names: ['large'],
    addNeighbours: (broker) => block(broker, 'large', BLOCKED_ENTITIES, PATCHES_EACH),
  },
  // As many bytes with nothing waiting, which tells the cost of a backlog from that of the store's size.
  {
    label: `${whole(BLOCKED_ENTITIES * PATCHES_EACH)} delivered`,
    names: ['large'],
    addNeighbours: (broker) =>
      fill(
        broker,
        times(BLOCKED_ENTITIES * PATCHES_EACH, (index) => good('large', `done-${index}`)),
      ),
  },
];

/** Opens and fills a broker for each setting, and gives `use` all of them by label. */
function withBrokers([setting, ...rest], use, brokers = {}) {
  if (!setting) return use(brokers);
  const destinations = Object.fromEntries(['small', ...setting.names].map((name) => [name, destination()]));
  return withBroker({ destinations }, async (broker) => {
    await fill(
      broker,
      times(PAGE, (index) => good('small', `order-${index}`)),
    );
    await block(broker, 'small', DEAD_LETTERS, 1);
    // The neighbours come last, so a search from the newest message meets them first.
    await setting.addNeighbours(broker);
    return withBrokers(rest, use, { ...brokers, [setting.label]: broker });
  });
}

const list = (filter, count) => ({
  run: async (broker) => assert.equal((await broker.list(filter)).items.length, count),
});

const purge = (filter) => ({
  rounds: PURGE_ROUNDS,
  prepare: (broker) =>
    fill(
      broker,
      times(PURGED, () => patch('small', 'purged')),
    ),
  run: async (broker) => assert.equal((await broker.purge({ ...filter, entity: 'purged' })).count, PURGED),
});

const operations = {
  list: list({}, PAGE),
  'list by destination': list({ destination: 'small' }, PAGE),
  'list delivered': list({ state: 'delivered' }, PAGE),
  'list pending, by destination': list({ destination: 'small', state: 'pending' }, DEAD_LETTERS),
  'list faulted, by destination': list({ destination: 'small', state: 'faulted' }, DEAD_LETTERS),
  'list by entity': list({ entity: 'order-7' }, 1),
  'list by entity and destination': list({ destination: 'small', entity: 'order-7' }, 1),
  idle: { run: (broker) => broker.idle() },
  // These add messages, so they come after the lists.
  call: { run: (broker) => broker.call('small', order(0, 200)) },
  'purge by entity': purge({}),
  'purge by entity and destination': purge({ destination: 'small' }),
};

async function timeMs(broker, { prepare, run }) {
  await prepare?.(broker);
  const start = performance.now();
  await run(broker);
  return performance.now() - start;
}

const printRow = (name, cells) =>
  console.log(`  ${name.padEnd(32)}${cells.map((cell) => cell.padStart(22)).join('')}`);

// The dead letters are made on purpose, and each destination would warn of its first.
process.removeAllListeners('warning');

await withBrokers(settings, async (brokers) => {
  console.log('\nMedian milliseconds beside other work, and as a multiple of the time alone');
  printRow('', Object.keys(brokers));
  for (const [name, operation] of Object.entries(operations)) {
    const trials = Object.entries(brokers).map(([label, broker]) => [label, () => timeMs(broker, operation)]);
    const results = await compare(Object.fromEntries(trials), operation.rounds ?? ROUNDS);
    const [alone, ...beside] = Object.values(results).map(({ median }) => median);
    const withRatio = (ms) => `${ms.toFixed(3)}${`${(ms / alone).toFixed(1)}×`.padStart(9)}`;
    printRow(name, [alone.toFixed(3), ...beside.map(withRatio)]);
  }
});
