import { expect, test } from 'vitest';
import { range } from '../support/steps.js';
import { hasGroups, LAST_SEED_WITHOUT_GROUPS } from './groups.js';
import { runReplicaSeed } from './replicas/seed.js';
import { runSeed } from './seed.js';

function* casesIn({ settings, played, stream, sends }) {
  if (!settings.groups) return;
  if (settings.batch) yield 'batch';
  for (const { type } of played) yield type;
  for (const { to, reason } of stream) yield* [to, reason];
  for (const { topic } of sends) if (topic) yield 'topic';
}

const hardCases = ['reload', 'pause', 'cancelAll', 'awaiting', 'superseded', 'crash', 'batch', 'topic'];

test.each([
  ['one process', runSeed, 200, hardCases],
  ['replicas', runReplicaSeed, 100, [...hardCases, 'sendRaw', 'transact', 'rollOut']],
])(
  "every promise holds for a group's members, in %s",
  { timeout: 300_000 },
  async (_name, run, count, wanted) => {
    const seen = new Set();
    for (const seed of range(LAST_SEED_WITHOUT_GROUPS + 1, LAST_SEED_WITHOUT_GROUPS + count).filter(
      hasGroups,
    )) {
      const { history, failure } = await run(seed);
      if (failure) expect.fail(failure);
      for (const each of casesIn(history)) seen.add(each);
    }
    expect(wanted.filter((each) => !seen.has(each))).toEqual([]);
  },
);

test('a send that waits for resolve does not outlive close', async () => {
  expect((await runSeed(4644)).failure).toBeUndefined();
});

test.each([
  ['cancel', 700921],
  ['redrive', 700536],
])("a bulk %s does not wait for a send that waits for another member's resolve", async (_name, seed) => {
  expect((await runSeed(seed)).failure).toBeUndefined();
});

test.each([
  ['a refused send from SQL is reported to the dead letter of a member that was reloaded', 8966],
  ['a handler that overruns keeps no other partition waiting for a new number of them', 9258],
])('%s', async (_name, seed) => {
  expect((await runReplicaSeed(seed)).failure).toBeUndefined();
});
