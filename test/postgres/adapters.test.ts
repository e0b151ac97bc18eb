import { PrismaPg } from '@prisma/adapter-pg';
import { getPrismaClient } from '@prisma/client/runtime/client';
import { drizzle } from 'drizzle-orm/node-postgres';
import knex from 'knex';
import { CamelCasePlugin, Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { handler, openBroker } from '../../src/index.js';
import { fromDrizzle, fromKnex, fromKysely, fromPrisma, postgres } from '../../src/postgres/index.js';
import { expectMarkedErrors } from '../support/types.js';
import { databaseUrl, freshSchema } from './support.js';

/** The class that `prisma generate` makes of a schema with no models. Its command would download an engine. */
const PrismaClient = getPrismaClient({
  activeProvider: 'postgresql',
  previewFeatures: [],
  inlineSchema: 'datasource db {\n  provider = "postgresql"\n}',
  runtimeDataModel: { models: {}, enums: {}, types: {} },
  parameterizationSchema: { strings: [], graph: 'AAAA' },
  compilerWasm: {
    importName: './query_compiler_fast_bg.js',
    getRuntime: () => import('@prisma/client/runtime/query_compiler_fast_bg.postgresql.mjs'),
    async getQueryCompilerWasmModule() {
      const { wasm } = await import(
        '@prisma/client/runtime/query_compiler_fast_bg.postgresql.wasm-base64.mjs'
      );
      return new WebAssembly.Module(Buffer.from(wasm, 'base64'));
    },
  },
});

/** Each runs `work` in a transaction of its library, which commits unless `work` throws. */
const libraries = {
  Knex: (pool, work) => {
    const db = knex({ client: 'pg', connection: pool.options.connectionString });
    return db.transaction((trx) => work(fromKnex(trx))).finally(() => db.destroy());
  },
  Kysely: (pool, work) =>
    new Kysely({ dialect: new PostgresDialect({ pool }), plugins: [new CamelCasePlugin()] })
      .transaction()
      .execute((trx) => work(fromKysely(trx))),
  Drizzle: (pool, work) => drizzle(pool).transaction((tx) => work(fromDrizzle(tx))),
  Prisma: (pool, work) =>
    new PrismaClient({ adapter: new PrismaPg(pool) }).$transaction((tx) => work(fromPrisma(tx))),
};

describe.each(Object.entries(libraries))('%s', (_, inTransaction) => {
  async function stage() {
    const received = [];
    const broker = await openBroker({
      store: postgres({ url: databaseUrl(), schema: freshSchema() }),
      destinations: { crm: handler(({ body }) => void received.push(String(body))) },
    });
    const pool = new pg.Pool({ connectionString: databaseUrl() });
    onTestFinished(() => Promise.all([broker.close(), pool.end()]));
    return { broker, received, pool };
  }

  test('a send is delivered once its transaction commits, and not before', async () => {
    const { broker, received, pool } = await stage();
    const body = `? ?? $1 :name '" \\ \0 注文`;
    await inTransaction(pool, async (transaction) => {
      await broker.send('crm', body, { transaction, entity: "?'$1" });
      await broker.idle();
      expect(received).toEqual([]);
    });
    await broker.idle();
    expect(received).toEqual([body]);
  });

  test('a send whose transaction rolls back is never seen', async () => {
    const { broker, received, pool } = await stage();
    let id = '';
    const failing = inTransaction(pool, async (transaction) => {
      ({ id } = await broker.send('crm', 'rolled back', { transaction }));
      throw new Error('No stock.');
    });
    await expect(failing).rejects.toThrow('No stock.');
    await inTransaction(pool, (transaction) => broker.send('crm', 'committed', { transaction }));
    await broker.idle();
    expect([received, await broker.get(id)]).toEqual([['committed'], undefined]);
  });
});

test("each adapter takes its own library's transaction, and the inbox's transaction is typed", () => {
  expectMarkedErrors(new URL('adapters-types/', import.meta.url));
});
