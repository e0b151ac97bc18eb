import { expect, test } from 'vitest';
import { range } from '../support/steps.js';
import { runReplicaSeed } from './replicas/seed.js';
import { runSeed } from './seed.js';
import { LAST_PLAIN_SEED } from './variants.js';

function* casesIn({ requests, stream, arrivals, orders }) {
  for (const request of requests.filter(({ batch }) => batch?.keys.length > 1)) {
    const { id, attempt, batch, outcome, began, ended } = request;
    const next = requests.find((other) => other.id === id && other.began > began);
    const end = stream.find((each) => each.id === id && each.attempt === attempt && each.from === 'sending');
    if (batch.hasResults) yield `${outcome} by results`;
    if (end?.reason === 'crash' && next?.batch.key === batch.key) yield 'same batch after a crash';
    if (outcome === 'lost' && next && next.batch.key !== batch.key) yield 'other batch after a lost one';
    if (outcome === 'rejected' && !batch.hasResults && next?.batch.keys.length < batch.keys.length)
      yield 'split';
    if (end?.to === 'cancelled' && end.landed < ended) yield 'cancelled in a batch that goes on';
  }
  for (const { replayOf, entity } of arrivals.values())
    if (replayOf) yield `replay ${entity ? 'with' : 'without'} entity`;
  if (orders.some(({ type, result }) => type === 'replay' && result?.refused > 0)) yield 'refused replay';
}

const hardCases = [
  ...['success by results', 'rejected by results', 'transient by results', 'split'],
  ...['same batch after a crash', 'other batch after a lost one'],
  ...['replay with entity', 'refused replay'],
];

test.each([
  ['one process', runSeed, 200, [...hardCases, 'cancelled in a batch that goes on', 'replay without entity']],
  ['replicas', runReplicaSeed, 80, hardCases],
])(
  'every promise holds with batches and replays, in %s',
  { timeout: 300_000 },
  async (_name, run, count, wanted) => {
    const seen = new Set();
    for (const seed of range(LAST_PLAIN_SEED + 1, LAST_PLAIN_SEED + count)) {
      if (seed % 2 !== 0 && seed % 3 !== 0) continue;
      const { history, failure } = await run(seed);
      if (failure) expect.fail(failure);
      for (const each of casesIn(history)) seen.add(each);
    }
    expect(wanted.filter((each) => !seen.has(each))).toEqual([]);
  },
);

test("after a crash, a cancelled message's entity waits for the batch that went on without it", async () => {
  expect((await runSeed(5806)).failure).toBeUndefined();
});
