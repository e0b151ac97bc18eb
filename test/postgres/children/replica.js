// One replica under load. It prints what it is told, stops sending on SIGUSR2, and closes on SIGTERM.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { http, openBroker } from 'lastword';
import { postgres } from 'lastword/postgres';
import pg from 'pg';
import { input, print } from '../../host/children/io.js';

const { name: sender, brokerUrl, appUrl, destinations, after } = input;
const CALL_INTERVAL_MS = 40;
const MAX_OPEN_CALLS = 100;
const ENTITIES = 32;

/** All processes of a machine share this clock. */
const now = () => Number(process.hrtime.bigint() / 1000n);
const ignore = () => {};

const broker = await openBroker({
  store: postgres({ url: brokerUrl }),
  destinations: Object.fromEntries(
    Object.entries(destinations).map(([name, options]) => [name, http({ ...options, headers: { sender } })]),
  ),
});
broker.on('error', ({ code }) => print({ type: 'error', code }));
broker.on('recovered', () => print({ type: 'recovered' }));
// The receiver fails on purpose, and anything on stderr fails the test.
broker.on('warning', ignore);

const pool = new pg.Pool({ connectionString: appUrl, max: 2 });
pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));

let count = 0;

/** All replicas write to the same entities. Each body says what the checker needs in order to place it. */
function message(destination, facts) {
  const body = { destination, entity: `e${randomInt(ENTITIES)}`, sender, number: ++count, calledAt: now() };
  // Many versions are older than one that has been sent already.
  if (destinations[destination].version) body.version = now() - randomInt(1_000_000);
  return { destination, body: { ...body, ...facts } };
}

/** Resolves with the receipts, or with nothing if the broker has refused. */
async function send(messages, options) {
  const [{ destination, body }] = messages;
  try {
    if (messages.length > 1) return await broker.sendMany(messages, options);
    return [await broker.send(destination, body, options)];
  } catch ({ code, message }) {
    // An error of the app's own transaction is passed on as its driver gave it.
    if (!options?.transaction) print({ type: 'refused', code, message });
  }
}

function report(type, messages, receipts = []) {
  for (const [index, { id }] of receipts.entries())
    print({ type, message: { ...messages[index].body, id, acknowledgedAt: now() } });
}

async function sendDirectly(names) {
  const messages = names.map((name) => message(name));
  report('acknowledged', messages, await send(messages));
}

async function sendInTransaction(names) {
  const isRolledBack = randomInt(4) === 0;
  const transaction = await pool.connect();
  try {
    await transaction.query('begin');
    const messages = names.map((name) => message(name, { isTransactional: true, isRolledBack }));
    const receipts = await send(messages, { transaction });
    await transaction.query(receipts && !isRolledBack ? 'commit' : 'rollback');
    report(isRolledBack ? 'rolledBack' : 'acknowledged', messages, receipts);
    transaction.release();
  } catch (error) {
    transaction.release(error);
  }
}

const calls = new Set();
const load = setInterval(() => {
  if (calls.size >= MAX_OPEN_CALLS) return;
  // Each partition gets the same share.
  const all = Object.entries(destinations).flatMap(([name, { partitions = 1 }]) =>
    Array(partitions).fill(name),
  );
  const names = Array.from({ length: randomInt(6) === 0 ? 3 : 1 }, () => all[randomInt(all.length)]);
  // The app's own connections fail too, and then nothing has been promised.
  const call = randomInt(5) === 0 ? sendInTransaction(names).catch(ignore) : sendDirectly(names);
  calls.add(call);
  call.then(() => calls.delete(call));
}, CALL_INTERVAL_MS);

/** Reads the stream, and after a failure goes on where it was. */
async function follow(seq) {
  try {
    for await (const transition of broker.transitions({ after: seq })) {
      print({ type: 'transition', transition });
      seq = transition.seq;
    }
  } catch (error) {
    if (error.code !== 'store_failed') throw error;
    setTimeout(follow, 100, seq);
  }
}
void follow(after);

process.on('SIGUSR2', async () => {
  clearInterval(load);
  await Promise.all(calls);
  print({ type: 'quiet' });
});
const terminated = once(process, 'SIGTERM');
print({ type: 'open' });

await terminated;
clearInterval(load);
await Promise.all([broker.close(), ...calls]);
await pool.end();
