import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { run } from '../cli/command.js';
import { accept, serve, sink, subscriber, TOKEN } from '../server/serve.js';
import { open, tempFolder } from '../support/broker.js';
import { crashImage } from '../support/crash-image.js';
import { DAY, openTimed, take } from '../support/steps.js';

/** A broker that has made 8 transitions, and a backup of it that has the first 3. */
async function backedUp() {
  const [original, backup] = [await serve(), tempFolder()];
  await accept(original.broker, 3);
  await original.broker.backup(backup);
  await accept(original.broker, 5);
  return { ...original, backup };
}

/** A broker on a copy of the backup, and the ids of the messages that it has accepted since. */
async function restore(backup, settings = {}) {
  const path = crashImage(backup);
  const restored = await serve(sink(), { path, ...settings });
  const receipts = await restored.broker.sendMany(Array(10).fill({ destination: 'crm', body: 'x' }));
  return { ...restored, path, ids: receipts.map(({ id }) => id) };
}

async function read(source, after, count) {
  const gaps = [];
  const items = await take(source.transitions({ after, onGap: (gap) => gaps.push(gap) }), count);
  return { gaps, ids: items.map(({ id }) => id), seqs: items.map(({ seq }) => seq) };
}

const lostAfter = (seq) => ({ from: seq + 1, to: expect.any(Number), restored: true });

test.each([3, 4, 8, 5000, 9e13])(
  'a reader at %d is told, and with onGap misses nothing new',
  async (after) => {
    const { broker, ids } = await restore((await backedUp()).backup);
    await expect(broker.transitions({ after }).next()).rejects.toMatchObject({
      code: 'stream_gap',
      message: expect.stringContaining('restored from a copy, and has lost the transitions that followed 3.'),
    });
    const { gaps, ids: seen, seqs } = await read(broker, after, 10);
    expect([gaps, seen, seqs[0]]).toEqual([[lostAfter(3)], ids, gaps[0].to + 1]);
  },
);

test('a reader from before the backup reads up to it first', async () => {
  const { broker } = await restore((await backedUp()).backup);
  const { gaps, seqs } = await read(broker, 1, 3);
  expect([gaps, seqs]).toEqual([[lostAfter(3)], [2, 3, gaps[0].to + 1]]);
});

test('a reader of one restore is told by another of the same backup, whichever came first', async () => {
  const { backup } = await backedUp();
  const both = [await restore(backup), await restore(backup)];
  for (const [one, other] of [both, both.toReversed()]) {
    const { seqs } = await read(one.broker, 3, 5);
    expect(await read(other.broker, seqs.at(-1), 10)).toMatchObject({ gaps: [lostAfter(3)], ids: other.ids });
  }
});

test('a restored store goes on without gaps across restarts, is sound, and can be restored in turn', async () => {
  const first = await restore((await backedUp()).backup);
  const last = (await read(first.broker, 3, 10)).seqs.at(-1);
  await first.broker.close();
  const [broker, backup] = [await open(sink(), { path: first.path }), tempFolder()];
  await accept(broker, 1);
  expect(await read(broker, last, 1)).toMatchObject({ gaps: [], seqs: [last + 1] });

  await broker.backup(backup);
  const second = await restore(backup);
  expect((await read(second.broker, 0, 15)).gaps).toEqual([lostAfter(3), lostAfter(last + 1)]);
  await second.broker.close();
  expect(await checkStore(second.path)).toEqual({ messages: 24, problems: [] });
});

test('a reader is told by a salvaged copy, also once retention has passed the restore', async () => {
  const [path, salvaged] = [tempFolder(), tempFolder()];
  const first = await openTimed(sink(), { path });
  await first.broker.call('crm', 'x');
  await first.broker.close();
  await checkStore(path, salvaged);
  const { broker, age } = await openTimed(sink(), { path: salvaged });
  await accept(broker, 1, { delayMs: 30 * DAY });
  await age(8 * DAY);
  await accept(broker, 1);
  const { gaps, seqs } = await read(broker, 5, 1);
  expect(gaps).toEqual([lostAfter(3), { from: seqs[0] - 1, to: seqs[0] - 1 }]);
});

test('a WebSocket gets a gap', async () => {
  const { url } = await restore((await backedUp()).backup);
  const stream = await subscriber(url, '?after=8');
  expect(await stream.frame(2)).toEqual({ type: 'gap', ...lostAfter(3) });
});

test('a client that resumes by itself is told', async () => {
  const { broker, url, port, backup } = await backedUp();
  const client = connect({ url, token: TOKEN });
  onTestFinished(() => client.close());
  const gaps = [];
  const strict = client.transitions({ after: 0 });
  const lenient = client.transitions({ after: 0, onGap: (gap) => gaps.push(gap) });
  await Promise.all([take(strict, 8), take(lenient, 8)]);
  await broker.close();

  const { ids } = await restore(backup, { listen: { port } });
  await expect(strict.next()).rejects.toMatchObject({ code: 'stream_gap' });
  expect([(await take(lenient, 10)).map(({ id }) => id), gaps]).toEqual([ids, [lostAfter(3)]]);
});

test('a client is told of a folder that was put back, though the store has passed its position', async () => {
  const path = tempFolder();
  const first = await serve(sink(), { path });
  await accept(first.broker, 3);
  const older = crashImage(path);
  await accept(first.broker, 5);
  const client = connect({ url: first.url, token: TOKEN });
  onTestFinished(() => client.close());
  const stream = client.transitions({ after: 0 });
  await take(stream, 8);
  await first.broker.close();

  const broker = await open(sink(), { path: older });
  await accept(broker, 10);
  await broker.listen({ port: first.port, token: TOKEN });
  await expect(stream.next()).rejects.toMatchObject({
    code: 'invalid_option',
    message: expect.stringContaining('replaced by an older copy'),
  });
});

test('`lastword tail` says that the store was restored, and goes on', async () => {
  const { url, ids } = await restore((await backedUp()).backup);
  const env = { LASTWORD_URL: url, LASTWORD_TOKEN: TOKEN };
  const { stdout, stderr } = await run(['tail', '--after', '8', '--count', '1', '--json'], { env });
  expect([JSON.parse(stdout).id, stderr]).toEqual([ids[0], expect.stringContaining('restored from a copy')]);
});
