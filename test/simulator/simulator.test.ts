import { expect, test } from 'vitest';
import { LevelStore } from '../../src/store/level-store.js';
import { tempFolder } from '../support/broker.js';
import { range } from '../support/steps.js';
import { runSeed } from './seed.js';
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
  for (const { type, acknowledged } of orders) if (acknowledged) yield type;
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

test('every promise holds in runs that reach the hard cases', { timeout: 120_000 }, async () => {
  const seen = new Set();
  for (const seed of range(1, 200)) for (const each of casesIn(await passingHistory(seed))) seen.add(each);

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
    ...['ignored callback', 'cancels', 'reports'],
  ];
  expect(hardCases.filter((each) => !seen.has(each))).toEqual([]);
});

test('a seed always gives the same run, and another seed another', async () => {
  const traces = async () => {
    const all = [];
    for (const seed of range(1, 15)) all.push(traceOf(await passingHistory(seed)).join('\n'));
    return all;
  };
  const first = await traces();
  expect(await traces()).toEqual(first);
  expect(new Set(first).size).toBe(first.length);
});

test.each(range(1, 8))('seed %i runs on LevelDB exactly as it does in memory', async (seed) => {
  const path = tempFolder();
  const onLevelDb = await passingHistory(seed, { openStore: () => LevelStore.open(path) });
  expect(traceOf(onLevelDb)).toEqual(traceOf(await passingHistory(seed)));
});

test('a failure names the promise, the seed and the command that replays it', async () => {
  const { failure } = await runSeed(7, { openStore: () => Promise.reject(new Error('No disk.')) });
  expect(failure).toMatch(/^Seed 7 failed\.\nBroken: no call hangs.*No disk.*npm run simulate -- 1 7$/s);
});
