import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { run, values } from '../cli/command.js';
import { bearer, caller } from '../server/serve.js';
import { longJob, skip, stage, time } from './stage.js';

test('a run by hand becomes the last run, and moves no tick', async () => {
  const s = await stage({ entity: 'daily' });
  await s.reach('00:20');
  const { id } = await s.broker.runSchedule('report');
  expect(await s.broker.settled(id)).toMatchObject({ state: 'delivered', body: '00:20', entity: 'daily' });
  await s.restart('00:30');
  expect(await s.status()).toMatchObject({ lastRun: { at: time('00:20'), id }, nextAt: time('01:00') });
  await s.reach('01:00');
  expect(await s.sent()).toEqual(['00:20', '01:00']);
});

test('while it is unsettled, a tick is skipped and another run is refused', async () => {
  const s = await stage({}, { job: longJob() });
  const [first, second] = await Promise.allSettled([1, 2].map(() => s.broker.runSchedule('report')));
  expect([first.status, second.reason.code]).toEqual(['fulfilled', 'invalid_state']);
  await expect(s.broker.runSchedule('report')).rejects.toThrow("overlap: 'allow'");
  await s.reach('01:00');
  expect([await s.sent(), s.skips]).toEqual([['00:00'], [skip('overlap', '01:00')]]);
});

test('a body function that throws is reported to the caller, and is no skip', async () => {
  const s = await stage({ body: () => Promise.reject(new Error('No figures yet')) });
  await expect(s.broker.runSchedule('report')).rejects.toMatchObject({
    code: 'invalid_body',
    message: expect.stringContaining('No figures yet'),
  });
  expect([await s.sent(), s.skips]).toEqual([[], []]);
});

test('the client and the command run a schedule, and a reader cannot', async () => {
  const s = await stage({ overlap: 'allow' }, { job: longJob() });
  const { url, token } = await s.broker.listen({ port: 0, readToken: 'reader' });
  const client = connect({ url, token });
  const first = await client.runSchedule('report');
  const env = { LASTWORD_URL: url, LASTWORD_TOKEN: token };
  const [second] = values((await run(['run-schedule', 'report', '--json'], { env })).stdout);
  expect((await caller(url).post('/schedules/report/run', undefined, bearer('reader'))).status).toBe(403);
  await expect(client.runSchedule('reprot')).rejects.toMatchObject({
    code: 'not_found',
    message: 'No schedule "reprot" is configured. Did you mean "report"?',
  });
  const { items } = await s.broker.list({ order: 'oldest' });
  expect(items.map(({ id }) => id)).toEqual([first.id, second.id]);
});
