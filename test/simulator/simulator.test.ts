import { expect, test } from 'vitest';
import { LevelStore } from '../../src/store/level/level-store.js';
import { tempFolder } from '../support/broker.js';
import { range } from '../support/steps.js';
import { indexed } from './checkers/history.js';
import { RETRY_AFTER_MS } from './scenario.js';
import { runSeed } from './seed.js';
import { newStore } from './stores.js';
import { traceOf } from './trace.js';

async function passingHistory(seed, surroundings = {}) {
  const { history, failure } = await runSeed(seed, surroundings);
  if (failure) expect.fail(failure);
  return history;
}

function* casesIn({ stream, arrivals, requests, effects, callbacks, sends, orders, stored, ...rest }) {
  for (const { from, event, to } of stream) yield* [event, `${from} ${event} ${to}`];
  for (const { reason } of stream) if (reason) yield* reason.split(': ');
  for (const { kind, lands } of rest.faults) yield `${kind} that ${lands ? 'lands' : 'is lost'}`;
  for (const { type, by, acknowledged } of orders) if (acknowledged) yield by ? `${type} by ${by}` : type;
  for (const hold of stream.filter(({ reason }) => reason === 'throttled')) {
    const next = stream
      .slice(hold.seq)
      .find(({ to, destination }) => to === 'sending' && destination === hold.destination);
    if (next?.latest < hold.earliest + RETRY_AFTER_MS) yield 'lifted hold';
  }
  for (const { destination } of arrivals.values()) yield destination;
  if (rest.batches.some(([{ acknowledged }]) => acknowledged)) yield 'batch';
  const successors = stream.filter(({ event }) => event === 'supersede');
  if (
    successors.some((a) =>
      successors.some(
        (b) => a.reason === b.reason && a.sealed < b.sealed && arrivals.get(b.id).landed < a.sealed,
      ),
    )
  )
    yield 'supersession over several commits';
  if (rest.revivals > 0) yield 'revival';
  if (rest.followed.some(({ gapFrom }) => gapFrom)) yield 'gap';
  if (callbacks.some(({ receipt }) => receipt?.applied === false)) yield 'ignored callback';
  if (effects.some(({ isLate }) => isLate)) yield 'late request';
  if (requests.some(({ isFenced }) => isFenced)) yield 'fenced request';
  if (sends.some(({ duplicate }) => duplicate)) yield 'duplicate send';
  if ([...arrivals.values()].some(({ n }) => sends[n] && !sends[n].id)) yield 'unacknowledged message';
  if (stored.length < arrivals.size) yield 'removed message';
}

function* listCasesIn({ requests, strandings, messages, starts, opens, lifeAt }) {
  for (const { id, isEarly, sending, began } of requests) {
    if (isEarly) yield sending ? 'request that leaves early' : 'request that is never recorded';
    if (!sending && requests.some((other) => other.id === id && other.began > began))
      yield 'attempt number used again';
  }
  for (const { id, decided } of strandings) {
    const isNewProcess = starts.some((tick) => opens[lifeAt(decided)].tick < tick && tick < decided);
    yield `${isNewProcess ? 'crash' : 'failed commit'} with a list`;
    if (!requests.some((request) => request.id === id && request.began < decided))
      yield 'listed, but had not left';
    yield `listed at a crash, and ${messages.get(id).state}`;
  }
}

function* outageCasesIn({ stream, arrivals, requests, played, faults, starts }) {
  for (const { trouble, isOutage } of requests)
    if (trouble) yield `${isOutage ? 'outage' : 'poison'} ${trouble}`;
  for (const { type } of played) if (type === 'jump' || type === 'pause') yield `${type} in an outage run`;
  for (const { to, reason, attempt, destination } of stream) {
    if (to === 'delivered' && attempt > 40) yield 'delivered after more than 40 attempts';
    if (to === 'faulted' && reason.startsWith('exhausted')) yield 'exhausted by default';
    if (/HTTP 40[34]/.test(reason)) yield `denied and ${to}`;
    if (to === 'superseded' && destination === 'pager') yield 'replaced alert';
  }
  const alerts = [...arrivals.values()].filter(({ destination }) => destination === 'pager');
  for (const { body, entity, landed } of alerts) {
    yield `${body.type} ${['entity', 'id', 'destination'].find((field) => field in body)}`;
    const end = alerts.find((other) => other.entity === entity && other.landed > landed)?.landed;
    const isMeanwhile = (tick) => body.type === 'stuck' && landed < tick && tick < end;
    if (starts.some(isMeanwhile)) yield 'alert across a restart';
    for (const { kind, tick } of faults) if (isMeanwhile(tick)) yield `alert across a ${kind} at a commit`;
  }
}

test('every promise holds in runs that reach the hard cases', { timeout: 300_000 }, async () => {
  const seen = new Set();
  // The last two supersede a message that a crash has found listed, which few seeds do.
  for (const seed of [...range(1, 250), 378, 593]) {
    const history = await passingHistory(seed);
    for (const each of history.settings.alerts ? outageCasesIn(history) : casesIn(history)) seen.add(each);
    for (const each of listCasesIn(indexed(history))) seen.add(each);
  }

  const hardCases = [
    ...['supersede', 'overtake', 'timeout', 'crash', 'closed', 'throttled'],
    ...['rejected', 'exhausted', 'outcome_unknown', 'expired'],
    ...['cancel', 'redrive', 'pause', 'resume', 'configure', 'purge', 'forget'],
    ...['cancelAll', 'redriveAll', 'batch', 'supersession over several commits'],
    ...['crash that lands', 'crash that is lost', 'failure that lands', 'failure that is lost', 'revival'],
    ...[
      'late request',
      'fenced request',
      'duplicate send',
      'unacknowledged message',
      'removed message',
      'gap',
    ],
    ...['sending', 'awaiting', 'retrying', 'faulted'].map((from) => `${from} complete delivered`),
    ...['faulted', 'retrying', 'superseded'].map((to) => `awaiting timeOut ${to}`),
    ...['awaiting refuse faulted', 'awaiting cancel cancelled', 'sending cancel cancelled'],
    ...['request that leaves early', 'request that is never recorded', 'attempt number used again'],
    ...['crash with a list', 'failed commit with a list', 'listed, but had not left'],
    ...['delivered', 'superseded'].map((state) => `listed at a crash, and ${state}`),
    ...['ignored callback', 'cancels', 'reports'],
    ...['retryNow by destination', 'retryNow by id', 'retryNow by filter', 'lifted hold'],
    ...['unreachable', 'timeout', 'throttled', 401, 403, 404, 500, 502, 503].map((each) => `outage ${each}`),
    ...['timeout', 400, 404, 500, 502].map((each) => `poison ${each}`),
    ...['jump in an outage run', 'pause in an outage run', 'denied and faulted', 'denied and retrying'],
    ...['delivered after more than 40 attempts', 'exhausted by default', 'replaced alert'],
    ...['entity', 'id', 'destination'].flatMap((each) => [`stuck ${each}`, `unstuck ${each}`]),
    ...['a restart', 'a crash at a commit', 'a failure at a commit'].map((each) => `alert across ${each}`),
  ];
  expect(hardCases.filter((each) => !seen.has(each))).toEqual([]);
});

test('a seed always gives the same run, and another seed another', { timeout: 60_000 }, async () => {
  const traces = async () => {
    const all = [];
    for (const seed of range(1, 15)) all.push(traceOf(await passingHistory(seed)).join('\n'));
    return all;
  };
  const first = await traces();
  expect(await traces()).toEqual(first);
  expect(new Set(first).size).toBe(first.length);
});

test.each(range(1, 8))(
  'seed %i runs on LevelDB exactly as it does in memory',
  { timeout: 60_000 },
  async (seed) => {
    const path = tempFolder();
    const onLevelDb = await passingHistory(seed, { openStore: () => LevelStore.open(path) });
    const inMemory = await passingHistory(seed, { openStore: newStore({ store: 'level' }) });
    expect(traceOf(onLevelDb)).toEqual(traceOf(inMemory));
  },
);

test('a failure names the promise, the seed and the command that replays it', async () => {
  const { failure } = await runSeed(7, { openStore: () => Promise.reject(new Error('No disk.')) });
  expect(failure).toMatch(/^Seed 7 failed\.\nBroken: no call hangs.*No disk.*npm run simulate -- 1 7$/s);
});
