import { expect, test } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { collectLog } from '../support/log.js';
import { parentOf, spanIdOf, startSdk, traceIdOf } from '../support/sdk.js';
import { sendAndSettle } from '../support/steps.js';
import { openReplica } from './open-replica.js';
import { connect, freshSchema, sql } from './support.js';

test('a send in a transaction is attempted in its trace, at another replica', async () => {
  const [sdk, schema, destinations] = [startSdk(), freshSchema(), { crm: handler(() => {}) }];
  const sender = await openReplica(destinations, { schema }, { deliver: false });
  const transaction = await connect();
  await transaction.query('begin');
  const caller = await sdk.inTrace(() => sender.send('crm', 'x', { transaction }));
  await transaction.query('commit');
  expect((await sender.get(caller.result.id)).traceId).toBe(caller.traceId);
  await openReplica(destinations, { schema });
  const [[send], [attempt]] = [await sdk.named('send crm'), await sdk.named('process crm')];
  expect([parentOf(send), parentOf(attempt)]).toEqual([caller.spanId, spanIdOf(send)]);
});

test('a message that is refused only on arrival is reported in its trace', async () => {
  const [sdk, schema] = [startSdk(), freshSchema()];
  const crm = handler(() => {}, { deadLetter: 'graveyard' });
  const broker = await openReplica({ crm, graveyard: handler(() => {}) }, { schema });
  await broker.send('crm', 'x', { idempotencyKey: 'k' });
  const transaction = await connect();
  const caller = await sdk.inTrace(() => broker.send('crm', 'y', { idempotencyKey: 'k', transaction }));
  expect((await sdk.named('process graveyard')).map(traceIdOf)).toEqual([caller.traceId]);
});

test('a send in SQL continues the trace that its headers name', async () => {
  const [sdk, schema] = [startSdk(), freshSchema()];
  await openReplica({ crm: handler(() => {}) }, { schema });
  const headers = { traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01` };
  await sql(`select ${schema}.send(destination => 'crm', body => 'x', headers => $1)`, [headers]);
  const [attempt] = await sdk.named('process crm');
  expect([traceIdOf(attempt), parentOf(attempt)]).toEqual(['a'.repeat(32), 'b'.repeat(16)]);
});

test('a line and its field number a partition as the command does', async () => {
  const { logger, logged } = collectLog();
  await openReplica({ crm: handler(() => {}, { partitions: 2 }) }, { schema: freshSchema() }, { logger });
  expect((await logged('takeover', 2)).find(({ partition }) => partition === 1).msg).toMatch(
    /partition 1 of 2$/,
  );
});

test('only the owner logs a fault, and the heir logs its takeover', async () => {
  const [schema, destinations] = [freshSchema(), { crm: handler(() => reject('No.')) }];
  const [first, visitor, heir] = [collectLog(), collectLog(), collectLog()];
  const owner = await openReplica(destinations, { schema }, { logger: first.logger });
  const sender = await openReplica(destinations, { schema }, { logger: visitor.logger, deliver: false });
  const { id } = await sendAndSettle(sender, 'crm');
  expect(await first.logged('faulted')).toMatchObject([{ id }]);
  await owner.close();
  await openReplica(destinations, { schema }, { logger: heir.logger });

  const place = { level: 'info', destination: 'crm', partition: 1, partitions: 1 };
  expect([...first.of('takeover'), ...first.of('released')]).toMatchObject([place, place]);
  expect(await heir.logged('takeover')).toMatchObject([place]);
  expect([visitor.lines, heir.of('faulted')]).toEqual([[], []]);
});
