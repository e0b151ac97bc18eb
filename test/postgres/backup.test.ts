import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { handler } from '../../src/index.js';
import { checkStore } from '../../src/store/level/check/check.js';
import { backUp } from '../../src/store/postgres/copy-backup.js';
import { PostgresDatabase } from '../../src/store/postgres/database.js';
import { stocked } from '../store/files.js';
import { sendAndSettle } from '../support/steps.js';
import { moved, newFolder, newSchema, openAt } from './copy-support.js';
import { connect, databaseUrl, pooledUrl, sql } from './support.js';

const destinations = { crm: handler(() => {}, { partitions: 2 }) };

test.each([databaseUrl, pooledUrl])(
  'a backup under load is sound, holds all that came before it, and opens paused (%#)',
  async (url) => {
    const [place, backup] = [newSchema(url()), newFolder()];
    const [broker, client] = [await openAt(place, destinations), await connect()];
    const sent = [];
    let isLoaded = true;
    const keepSending = async (options) => {
      for (let body = 0; isLoaded; body++)
        sent.push((await broker.send('crm', body, { entity: body % 7, ...options })).id);
    };
    const load = Promise.all([keepSending({}), keepSending({ transaction: client })]);
    await expect.poll(() => sent.length, { timeout: 20_000 }).toBeGreaterThan(100);
    const before = [...sent];
    await broker.backup(backup.path);
    isLoaded = false;
    await load;

    expect((await checkStore(backup.path)).problems).toEqual([]);
    const restored = await openAt(backup, destinations);
    expect(restored.destination('crm').state).toBe('paused');
    for (const id of before) expect((await restored.get(id))?.key, id).toBe((await broker.get(id)).key);
    await restored.destination('crm').resume();
    await restored.idle();
  },
);

test('a replica that only sends backs up what waits in the intake, and the backup can go back into PostgreSQL', async () => {
  const [place, backup] = [newSchema(), newFolder()];
  const broker = await openAt(place, destinations, { deliver: false });
  const { id } = await broker.send('crm', 'queued');
  await sql(`select ${place.schema}.send(destination => 'crm', body => 'from SQL')`);
  await broker.backup(backup.path);

  const restored = await openAt(await moved(backup, newSchema()), destinations);
  expect((await restored.stats()).crm).toMatchObject({ state: 'paused', pending: 2 });
  await restored.destination('crm').resume();
  expect(await restored.settled(id)).toMatchObject({ state: 'delivered', body: 'queued' });
});

test('there is no backup while nobody takes what is in the intake', async () => {
  const [place, backup] = [await moved(await stocked(1), newSchema()), newFolder()];
  await sql(`select ${place.schema}.send(destination => 'crm', body => 'stranded')`);
  const connections = new PostgresDatabase(place).connect();
  onTestFinished(() => connections.close());
  await expect(backUp(connections, backup.path, 0)).rejects.toMatchObject({
    code: 'copy_failed',
    message: expect.stringContaining(
      'lack 1 message that no replica takes from the intake. Start one that has "crm"',
    ),
  });
  expect(existsSync(backup.path)).toBe(false);
});

test('a folder that is not empty is refused, and the broker carries on', async () => {
  const broker = await openAt(newSchema(), destinations);
  await expect(broker.backup((await stocked(1)).path)).rejects.toMatchObject({ code: 'copy_failed' });
  expect((await sendAndSettle(broker, 'crm')).state).toBe('delivered');
});
