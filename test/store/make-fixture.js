// Writes the fixtures of the present store format: npx tsc && node test/store/make-fixture.js
// They stand for stores that users have, so once a format is released its fixtures are never made again.
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { folderInbox } from '../../dist/src/inbox/open.js';
import { handler, http, reject, retryAfter, soap } from '../../dist/src/index.js';
import { RawBody } from '../../dist/src/model/payload.js';
import { openIn } from '../../dist/src/open.js';
import { STORE_FORMAT } from '../../dist/src/store/level/format.js';
import { LevelDatabase } from '../../dist/src/store/level/level-database.js';
import { LevelStore } from '../../dist/src/store/level/level-store.js';
import { fixturesOf, LARGE, plain, schedules } from './fixture.js';

const { STORE, INBOX, CONTENTS } = fixturesOf(STORE_FORMAT);
if (existsSync(STORE))
  throw new Error(`${STORE} exists. If its format has not been released, remove it first.`);

const HOUR = 3_600_000;
const scratch = mkdtempSync(join(tmpdir(), 'lastword-fixture-'));
const never = () => new Promise(() => {});

let now = Date.UTC(2027, 0, 1);
let setBackMs = 0;
const timers = new Set();
const clock = {
  now: () => now - setBackMs,
  monotonic: () => now,
  random: () => 0,
  nextTurn: () => setImmediate(),
  setTimer(delayMs, fire) {
    const timer = { at: now + delayMs, fire };
    timers.add(timer);
    return () => void timers.delete(timer);
  },
};

function advance(ms) {
  now += ms;
  for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.fire();
}

/** Copies an open store, as a crash would leave it, without the files that tell of this machine. */
function keep(folder, target) {
  rmSync(target, { recursive: true, force: true });
  for (const file of readdirSync(folder, { recursive: true }))
    if (/\b(\d+\.(log|ldb)|MANIFEST-\d+|CURRENT|COMMITTED)$/.test(file))
      cpSync(join(folder, file), join(target, file));
}

const envelope = (body) =>
  `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Body>${body}</s:Body></s:Envelope>`;
const FAULT = envelope(
  '<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>Locked</s:Value></s:Subcode></s:Code>' +
    '<s:Reason><s:Text>No.</s:Text></s:Reason><s:Detail><by>audit</by></s:Detail></s:Fault>',
);
const MULTIPART = `--b\r\nContent-Type: text/xml\r\n\r\n${envelope('<ok/>')}\r\n--b\r\nContent-ID: <invoice>\r\nContent-Type: application/pdf\r\n\r\n%PDF\r\n--b--\r\n`;

const server = createServer(async (request, response) => {
  const body = await text(request);
  response.sendDate = false;
  if (body === 'lost') response.destroy();
  else if (body === 'slow down') response.writeHead(408, { 'retry-after': 36_000 }).end('Too soon.');
  else if (body === 'busy') response.writeHead(503, { 'retry-after': 36_000 }).end();
  else if (body.includes('<refuse/>')) response.writeHead(400).end(FAULT);
  else response.writeHead(200, { 'content-type': 'multipart/related; boundary=b' }).end(MULTIPART);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${server.address().port}`;

let failures = 0;
const answers = {
  refuse: () => reject('No.', { code: 'E42', detail: { field: 'id' } }),
  'third time': () => (++failures < 3 ? retryAfter(1000) : 'lucky'),
  broken: () => Promise.reject(new Error('It broke.')),
  hang: never,
  [LARGE]: () => LARGE.toUpperCase(),
};
const run = ({ body }) => (answers[body] ?? (() => ({ ok: true })))();
const slowly = { delayMs: 10 * HOUR, maxDelayMs: 10 * HOUR };
const destinations = {
  crm: handler(run, { retry: { delayMs: 1000, factor: 1 } }),
  once: handler(run, { retry: false, deadLetter: 'paused' }),
  paused: handler(run),
  jobs: handler(run, { callback: { timeoutMs: 3 * HOUR } }),
  web: http({ url, fence: true, settleMs: 10 * HOUR, retry: slowly }),
  unsafe: http({ url, idempotent: false }),
  erp: soap({ url }),
  rush: handler(run, { concurrency: 1, fence: true }),
};

const path = join(scratch, 'store');
const open = () => openIn({ clock, openStore: LevelStore.open }, { path, destinations, schedules });
let broker = await open();
const ids = {};

async function reach(name, state, count = 1) {
  let seen = 0;
  for await (const _ of broker.transitions({ after: 0, id: ids[name], state })) if (++seen === count) return;
}

async function send(name, state, destination, body, options) {
  advance(1);
  ids[name] = (await broker.send(destination, body, options)).id;
  await reach(name, state);
}

await broker.destination('paused').pause();
await send('purged', 'delivered', 'crm', 'purged', { entity: 'purged', idempotencyKey: 'purged' });
await broker.purge({ destination: 'crm', entity: 'purged' });
await send('text', 'delivered', 'crm', 'Grüße', { idempotencyKey: 'kept', headers: { 'x-tenant': 'north' } });
await send('json', 'delivered', 'crm', { id: 1, lines: [null] }, { entity: 'order', version: 5 });
await send('bytes', 'delivered', 'crm', Uint8Array.of(0, 9, 10, 255));
await send(
  'document',
  'delivered',
  'crm',
  new RawBody(Buffer.from('<a>é</a>', 'latin1'), 'text/xml; charset=iso-8859-1'),
);
await send('large', 'delivered', 'crm', LARGE);
await send('attachments', 'delivered', 'erp', '<fetch/>');
await send('followOn', 'delivered', 'crm', 'follow-on', { relatesTo: ids.json });
await send('superseded', 'superseded', 'crm', 'old', { entity: 'order', version: 4 });
await send('patch', 'delivered', 'crm', 'patch', { entity: 'order', version: 7, partial: true });
await send('out_of_order', 'faulted', 'crm', 'late patch', { entity: 'order', version: 6, partial: true });
await send('rejected', 'faulted', 'erp', '<refuse/>');
await send('exhausted', 'faulted', 'once', 'broken');
await send('outcome_unknown', 'faulted', 'unsafe', 'lost');
await send('expired', 'pending', 'paused', 'stale', { expiresAt: now + HOUR });
await send('callback_timeout', 'awaiting', 'jobs', 'silent');
await send('calledBack', 'awaiting', 'jobs', 'job', { entity: 'job', version: 1 });
await broker.complete(ids.calledBack, 'done');
await send('cancelled', 'pending', 'paused', 'unwanted');
await broker.cancel(ids.cancelled);
await send('attempts', 'retrying', 'crm', 'third time');
advance(1000);
await reach('attempts', 'retrying', 2);
advance(1000);
await reach('attempts', 'delivered');
await send('redriven', 'faulted', 'crm', 'refuse', { entity: 'blocked' });
await broker.redrive(ids.redriven);
await reach('redriven', 'faulted', 2);
await send('blocked', 'pending', 'crm', 'behind', { entity: 'blocked', partial: true });
await send('beforeForget', 'delivered', 'crm', 'high', { entity: 'forgotten', version: 999 });
await broker.forget('crm', 'forgotten');
await send('afterForget', 'delivered', 'crm', 'low', {
  entity: 'forgotten',
  version: '2027-01-01T00:00:00Z',
});

// Reopening moves all of that from the log into a table. The schedule misses two ticks, and sends the third.
await broker.close({ graceMs: 0 });
advance(3.5 * HOUR);
broker = await open();
await reach('expired', 'faulted');
await reach('callback_timeout', 'faulted');
while ((await broker.schedules())[0].lastRun?.state !== 'delivered');

// From here on, steady time and the wall clock differ.
setBackMs = 60_000;
advance(60_000);
await send('dated', 'pending', 'crm', 'dated', { at: clock.now() + 1000 * HOUR });
const neighbours = await broker.sendMany(
  ['first', 'second'].map((body) => ({ destination: 'paused', body, entity: 'line', partial: true })),
);
[ids.first, ids.second] = neighbours.map(({ id }) => id);
await send('delayed', 'pending', 'crm', 'delayed', { delayMs: 5 * HOUR, expiresAt: now + 100 * HOUR });
await send('awaiting', 'awaiting', 'jobs', 'next job', { entity: 'job', version: 2 });
await send('settling', 'retrying', 'web', 'lost', { entity: 'settling', version: 1 });
await send('retryAfter', 'retrying', 'web', 'slow down', { entity: 'asked', version: 1 });
await send('held', 'retrying', 'web', 'busy');
// After two quick answers, the message behind the one that hangs has a note that it may leave.
const rush = await broker.sendMany(
  ['quick', 'quick too', 'hang', 'noted'].map((body) => ({
    destination: 'rush',
    body,
    entity: body,
    version: 2,
  })),
);
[ids.beforeNoted, ids.noted] = rush.slice(2).map(({ id }) => id);
await reach('beforeNoted', 'sending');
await send('sending', 'sending', 'crm', 'hang', { entity: 'flying', version: 1 });

const { items } = await broker.list({ order: 'oldest' });
const messages = await Promise.all(items.map(({ id }) => broker.get(id)));
const entities = await Promise.all(
  items.filter(({ entity }) => entity).map(({ destination, entity }) => broker.entity(destination, entity)),
);
const transitions = [];
for await (const transition of broker.transitions({ after: 0 })) {
  transitions.push(transition);
  if (transition.id === ids.sending && transition.to === 'sending') break;
}
const contents = {
  now: clock.now(),
  stuck: await broker.stuck(),
  ids,
  messages,
  entities,
  schedules: await broker.schedules(),
  transitions,
};
keep(path, STORE);
writeFileSync(
  CONTENTS,
  `${JSON.stringify(plain(contents)).replace(/(?<=[[,])\{"(id|seq|destination)":/g, '\n$&')}\n`,
);
await broker.close({ graceMs: 0 });
server.close().closeAllConnections();

const inboxPath = join(scratch, 'inbox');
const inbox = folderInbox(await LevelDatabase.open(inboxPath), clock, { retentionMs: 24 * HOUR });
await inbox.once('done', () => ({ order: 1 }), { payload: 'order', fence: { entity: 'order', sequence: 5 } });
await inbox.once('done', () => 'scoped', { scope: 'north' });
await new Promise((started) => void inbox.once('cut off', () => never(started())));
keep(inboxPath, INBOX);

rmSync(scratch, { recursive: true });
// The effect that was cut off would hold the inbox open.
process.exit();
