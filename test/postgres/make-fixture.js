// Writes the fixture of the present schema: npx tsc && node test/postgres/make-fixture.js
// It stands for databases that users have, so once a version is released its fixture is never made again.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openInbox } from '../../dist/src/inbox/index.js';
import { handler, openBroker } from '../../dist/src/index.js';
import { postgres } from '../../dist/src/postgres/index.js';
import { SCHEMA_VERSION } from '../../dist/src/store/postgres/schema.js';
import { fixturesOf } from '../store/fixture.js';
import { execute, startPostgres } from './servers.js';

const target = new URL(`../fixtures/postgres-${SCHEMA_VERSION}.sql`, import.meta.url);
if (existsSync(target))
  throw new Error(`${target} exists. If its version has not been released, remove it first.`);

const { url, stop } = await startPostgres();
const schema = 'the_fixture';
const store = postgres({ url, schema });

// A folder's fixture has every kind of record that the two stores share.
const folder = mkdtempSync(join(tmpdir(), 'lastword-fixture-'));
cpSync(fixturesOf(3).STORE, folder, { recursive: true });
execFileSync(process.execPath, ['dist/src/cli/main.js', 'copy', folder, url, '--schema', schema]);
rmSync(folder, { recursive: true });

const destinations = { spread: handler(() => {}, { partitions: 3, entity: 'id' }) };
const worker = await openBroker({ store, destinations, retentionMs: Number.POSITIVE_INFINITY });
for (const id of [1, 2, 3, 4, 5, 6]) await worker.call('spread', { id }, { version: 5 });
const [{ id }] = await execute(url, `select ${schema}.send('spread', 'no entity') as id`);
await worker.on('warning', () => {}).settled(id);
await worker.close();

const sender = await openBroker({ store, destinations, deliver: false });
await sender.send('spread', { id: 1, from: 'a broker' }, { version: 6 });
await execute(url, `select ${schema}.send('spread', '{"id":2,"from":"SQL"}', version => '6')`);
await sender.close();

const inbox = await openInbox({ store, retentionMs: 100 * 365 * 24 * 3_600_000 });
await inbox.once('done', () => ({ order: 1 }), { fence: { entity: 'order', sequence: 5 } });
await inbox.close();

const dump = execFileSync('pg_dump', [`--schema=${schema}`, '--inserts', '--no-owner', url], {
  maxBuffer: 2 ** 26,
});
// What is left is SQL that any client can run.
writeFileSync(
  target,
  String(dump)
    .replace(/^(--( (Name:|Data for|Dumped|PostgreSQL).*)?|\\.*)\n/gm, '')
    .replace(/\n{3,}/g, '\n\n'),
);
await stop();
