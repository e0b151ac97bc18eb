// What a topic costs: the bytes that one body takes for many subscribers, and the time of `publish`.
// ROWS=folder,postgres chooses the stores.
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { group, handler, openBroker } from 'lastword';
import { postgres } from 'lastword/postgres';
import { execute } from '../test/postgres/servers.js';
import { chosenRows, order, summarise, whole, withFolder } from './harness.js';
import { sizeOfTables, withServer } from './replicas/database.js';

const BODY_BYTES = 10 * 1024;
/** So late that nothing is delivered, and only accepting is measured. */
const LATER = { delayMs: 3_600_000 };
const nothing = handler(() => {});

const membersOf = (count) => Array.from({ length: count }, (_, index) => `hooks/${index}`);

/** Runs `use` with a broker whose topic "all" has so many members of a group as its subscribers. */
async function withTopic(store, count, use) {
  const names = membersOf(count);
  const broker = await openBroker({
    ...store,
    destinations: { hooks: group({ resolve: () => nothing }) },
    topics: { all: { to: () => names } },
  });
  try {
    return await use(broker, names);
  } finally {
    await broker.close();
  }
}

async function timed(call) {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

async function measure(title, withPlace) {
  console.log(`\n${title}`);
  const bytesAfter = (act) =>
    withPlace(async ({ store, size }) => {
      await withTopic(store, 1000, act);
      return size();
    });
  const empty = await bytesAfter(() => {});
  const body = order(0, BODY_BYTES);
  const acts = {
    'publish, 2 bytes': (broker) => broker.publish('all', {}, LATER),
    'publish, 10 KB': (broker) => broker.publish('all', body, LATER),
    'publish, 1 MB': (broker) => broker.publish('all', order(0, 1024 * 1024), LATER),
    'sendMany, 10 KB': (broker, names) =>
      broker.sendMany(names.map((destination) => ({ destination, body, ...LATER }))),
  };
  for (const [name, act] of Object.entries(acts))
    console.log(
      `  ${`${name} to 1,000`.padEnd(32)}${whole((await bytesAfter(act)) - empty).padStart(12)} bytes stored`,
    );

  for (const [count, calls] of [
    [1, 200],
    [20, 100],
    [1000, 15],
    [100_000, 1],
  ]) {
    const times = [];
    await withPlace(({ store }) =>
      withTopic(store, count, async (broker) => {
        while (times.length < calls)
          times.push(await timed(() => broker.publish('all', order(0, BODY_BYTES), LATER)));
      }),
    );
    console.log(
      `  ${`publish, 10 KB to ${whole(count)}`.padEnd(32)}${summarise(times).median.toFixed(1).padStart(12)} ms`,
    );
  }
}

async function sizeOfFolder(path) {
  const files = await Promise.all(
    (await readdir(path, { recursive: true })).map((name) => stat(join(path, name))),
  );
  return files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);
}

async function sizeOfDatabase(url) {
  // The intake's rows have come and gone, and the room that they took is not counted.
  await execute(url, 'vacuum full');
  return sizeOfTables(url);
}

const rows = {
  folder: () =>
    measure('Topics on LevelDB', (use) =>
      withFolder((path) => use({ store: { path }, size: () => sizeOfFolder(path) })),
    ),
  postgres: () =>
    withServer((server) =>
      measure('Topics on PostgreSQL', (use) =>
        server.withStore((url) =>
          use({ store: { store: postgres({ url }) }, size: () => sizeOfDatabase(url) }),
        ),
      ),
    ),
};
for (const row of chosenRows(rows)) await rows[row]();
