import { expect, test } from 'vitest';
import { LEASE_MS } from '../../../src/store/shared.js';
import { range } from '../../support/steps.js';
import { indexed } from './checkers/history.js';
import { takeovers } from './checkers/owners.js';
import { runReplicaSeed } from './seed.js';
import { replicaTraceOf } from './trace.js';

async function passingHistory(seed) {
  const { history, failure } = await runReplicaSeed(seed);
  if (failure) expect.fail(failure);
  return history;
}

function* faultCasesIn(history) {
  const { disturbances, tenures, requests, strandings, processes, warnings, failures } = history;
  for (const { kind, name, fate, isSilent, at, until, process } of disturbances) {
    if (name === 'commit') yield `commit that ${fate}`;
    if (kind === 'outage') yield `outage that ${isSilent ? 'hangs' : 'refuses'}`;
    if (kind !== 'freeze') continue;
    const isExpelled = tenures.some(
      (each) => each.process === process && each.isRemoved && at < each.endedAt && each.endedAt < until,
    );
    if (isExpelled) yield 'frozen owner that loses its lease';
    if (until - at < LEASE_MS) yield 'short freeze';
  }
  for (const { fault } of takeovers(history)) yield `takeover after a ${fault.kind}`;
  if (tenures.some((a) => tenures.some((b) => a.destination === b.destination && a.count !== b.count)))
    yield 'new number of partitions';
  if (tenures.some(({ process }) => !processes[process].role.deliver)) yield 'stand-in';
  if (
    requests.some(
      (a) => a.outcome === 'lost' && requests.some((b) => a.id === b.id && a.process !== b.process),
    )
  )
    yield 'request repeated by an heir';
  if (strandings.length > 0) yield 'takeover with a list';
  if (failures.length > 0) yield 'failed call';
  yield* warnings;
}

function* callCasesIn({ sends, batches, orders, waits, madeBy, messages, callbacks, readers }) {
  for (const { n, way, flaw, rolledBack, committed, acknowledged, duplicate, isSelected } of sends) {
    const [message] = madeBy[n];
    if (rolledBack) yield 'rollback';
    if (way && message) yield `${way} ${flaw ? `with a bad ${flaw}` : message.state}`;
    if (isSelected && message && !flaw) yield 'entity found by a selector';
    if (way && sends.some((other) => other.n > n && madeBy[other.n][0]?.landed < committed))
      yield 'late transaction';
    if (duplicate) yield 'duplicate send';
    if (message && !acknowledged) yield 'unacknowledged message';
  }
  for (const batch of batches)
    if (
      batch[0].acknowledged &&
      !batch[0].way &&
      new Set(batch.map(({ destination }) => destination)).size > 1
    )
      yield 'batch across destinations';
  for (const { type, acknowledged } of orders) if (acknowledged) yield type;
  for (const { id, state } of waits) if (state) yield id ? 'settled' : 'call';
  for (const { destination, entity } of messages.values()) yield entity === 'schedule' ? 'tick' : destination;
  if (callbacks.some(({ receipt }) => receipt?.applied)) yield 'callback';
  if (readers.flat().some(({ gapFrom }) => gapFrom)) yield 'gap';
}

test('every promise holds among replicas, in runs that reach the hard cases', {
  timeout: 300_000,
}, async () => {
  const seen = new Set();
  for (const seed of range(1, 100)) {
    const history = indexed(await passingHistory(seed));
    for (const each of [...faultCasesIn(history), ...callCasesIn(history)]) seen.add(each);
  }

  const hardCases = [
    ...['is lost', 'lands', 'lands late'].map((fate) => `commit that ${fate}`),
    ...['outage that hangs', 'outage that refuses', 'short freeze', 'frozen owner that loses its lease'],
    ...['kill', 'freeze', 'close'].map((kind) => `takeover after a ${kind}`),
    ...['new number of partitions', 'stand-in', 'request repeated by an heir', 'takeover with a list'],
    ...[
      'failed call',
      'partitions_lost',
      'unacknowledged message',
      'duplicate send',
      'batch across destinations',
    ],
    ...[
      'rollback',
      'late transaction',
      'transaction delivered',
      'SQL delivered',
      'entity found by a selector',
    ],
    ...['body', 'option', 'destination'].map((flaw) => `SQL with a bad ${flaw}`),
    ...['cancel', 'redrive', 'cancelAll', 'redriveAll', 'pause', 'resume', 'retryNow', 'purge', 'forget'],
    ...['call', 'settled', 'callback', 'gap', 'tick', 'reports', 'cancels', 'pager'],
  ];
  expect(hardCases.filter((each) => !seen.has(each))).toEqual([]);
});

test('a seed always gives the same run of replicas, and another seed another', {
  timeout: 60_000,
}, async () => {
  const traces = async () => {
    const all = [];
    for (const seed of range(1, 10)) all.push(replicaTraceOf(await passingHistory(seed)).join('\n'));
    return all;
  };
  const first = await traces();
  expect(await traces()).toEqual(first);
  expect(new Set(first).size).toBe(first.length);
});
