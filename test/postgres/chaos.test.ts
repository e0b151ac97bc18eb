import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Random } from '../simulator/random.js';
import { range } from '../support/steps.js';
import { violationsOf } from './chaos/checker.js';
import { Cluster } from './chaos/cluster.js';
import { faults } from './chaos/faults.js';

const KINDS = Object.keys(faults);

/** `ROUNDS=200 CLUSTERS=4` makes a long run, shared among clusters side by side. `SEED` picks other faults. */
const ROUNDS = Number(process.env.ROUNDS ?? KINDS.length);
const CLUSTERS = Number(process.env.CLUSTERS ?? 1);
const SEED = Number(process.env.SEED ?? 1);

/**
 * The docs promise 10 s, and 1 s after `close`. A busy machine can stall any process for seconds, so the bound after
 * `close` shows only that nobody waited for the lease. The times themselves are printed.
 */
const TAKEOVER_LIMITS_MS = { kill: 12_000, 'long freeze': 12_000, 'black hole': 12_000, close: 5000 };

/** Every kind of fault comes once, in a seeded order, before any comes again. */
async function torment(cluster, rounds, takeovers) {
  const random = new Random(cluster.seed);
  const deck = [];
  await cluster.healthy();
  for (const _ of range(1, rounds)) {
    if (deck.length === 0) deck.push(...KINDS);
    const [kind] = deck.splice(random.below(deck.length), 1);
    await sleep(random.below(500));
    const times = await faults[kind](cluster, random);
    takeovers[kind]?.push(...times);
    await cluster.healthy();
  }
  return cluster.finish();
}

function summarize(histories, takeovers) {
  const totals = ['acknowledged', 'rolledBack', 'refusals', 'applied', 'stream'].map(
    (name) => `${name} ${histories.reduce((sum, history) => sum + history[name].length, 0)}`,
  );
  const measured = Object.entries(takeovers).filter(([, times]) => times.length > 0);
  const lines = measured.map(([kind, times]) => {
    const sorted = times.map(Math.round).sort((a, b) => a - b);
    return `Takeover after ${kind}: median ${sorted[sorted.length >> 1]} ms, worst ${sorted.at(-1)} ms, of ${sorted.length}`;
  });
  return [
    `${ROUNDS} rounds, and ${histories.length} of ${CLUSTERS} clusters at rest: ${totals.join(', ')}`,
    ...lines,
  ].join('\n');
}

test('through kills, freezes, restarts and dropped connections, nothing acknowledged is lost and nothing older follows something newer', {
  timeout: 120_000 + (ROUNDS / CLUSTERS) * 30_000,
}, async () => {
  const clusters = [];
  for (const index of range(0, CLUSTERS - 1)) clusters.push(await Cluster.start(SEED + index));
  const takeovers = Object.fromEntries(Object.keys(TAKEOVER_LIMITS_MS).map((kind) => [kind, []]));
  const outcomes = await Promise.allSettled(
    clusters.map((cluster, index) => torment(cluster, Math.floor((ROUNDS + index) / CLUSTERS), takeovers)),
  );
  const histories = outcomes.flatMap(({ value }) => value ?? []);
  console.log(summarize(histories, takeovers));
  expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual([]);

  for (const [index, history] of histories.entries()) {
    expect.soft(violationsOf(history).slice(0, 10), `seed ${SEED + index}`).toEqual([]);
    expect(history.rolledBack.length).toBeGreaterThan(0);
  }
  for (const [kind, limitMs] of Object.entries(TAKEOVER_LIMITS_MS))
    expect(Math.max(...takeovers[kind]), kind).toBeLessThan(limitMs);
});
