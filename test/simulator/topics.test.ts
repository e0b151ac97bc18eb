import { expect, test } from 'vitest';
import { range } from '../support/steps.js';
import { runReplicaSeed } from './replicas/seed.js';
import { runSeed } from './seed.js';
import { hasTopics, LAST_SEED_WITHOUT_TOPICS } from './topics.js';

function* casesIn({ sends, arrivals }) {
  const arrived = new Set([...arrivals.values()].map(({ n }) => n));
  for (const { n, topic, acknowledged, duplicate, committed, rolledBack } of sends.filter(
    (send) => send.topic,
  )) {
    if (acknowledged) yield duplicate ? 'repeat' : topic;
    else yield arrived.has(n) ? 'stored, and never acknowledged' : 'lost before it was stored';
    if (committed || rolledBack) yield committed ? 'committed' : 'rolled back';
  }
}

const hardCases = [
  'listed',
  'named',
  'mapped',
  'repeat',
  'stored, and never acknowledged',
  'lost before it was stored',
];

test.each([
  ['one process', runSeed, 120, hardCases],
  ['replicas', runReplicaSeed, 80, [...hardCases, 'committed', 'rolled back']],
])('every promise holds with topics, in %s', { timeout: 300_000 }, async (_name, run, count, wanted) => {
  const seen = new Set();
  for (const seed of range(LAST_SEED_WITHOUT_TOPICS + 1, LAST_SEED_WITHOUT_TOPICS + count).filter(
    hasTopics,
  )) {
    const { history, failure } = await run(seed);
    if (failure) expect.fail(failure);
    for (const each of casesIn(history)) seen.add(each);
  }
  expect(wanted.filter((each) => !seen.has(each))).toEqual([]);
});
