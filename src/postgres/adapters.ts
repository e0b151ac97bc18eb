// Each adapter describes the little that it uses of its library, so that none of them has to be installed.
import type { Transaction } from '../store/shared.js';

interface KnexTransaction {
  raw(text: string, bindings: string[]): PromiseLike<unknown>;
}

interface KyselyTransaction {
  executeQuery(compiled: {
    sql: string;
    parameters: readonly unknown[];
    query: { kind: 'RawNode'; sqlFragments: readonly string[]; parameters: readonly never[] };
    queryId: { queryId: string };
  }): Promise<unknown>;
}

interface DrizzleTransaction {
  _: {
    session: {
      prepareQuery(
        query: { sql: string; params: unknown[] },
        fields: undefined,
        name: undefined,
        isArrayMode: boolean,
      ): { execute(): Promise<unknown> };
    };
  };
}

interface PrismaTransaction {
  $executeRawUnsafe(text: string, ...values: unknown[]): PromiseLike<unknown>;
}

/** For the `trx` of `knex.transaction(async (trx) => …)`. */
export const fromKnex = (trx: KnexTransaction): Transaction => ({
  // The store's statement has one parameter, which is a string.
  query: async (text, values) => trx.raw(text.replace('$1', '?'), values as string[]),
});

/** For the `trx` of `db.transaction().execute(async (trx) => …)`. */
export const fromKysely = (trx: KyselyTransaction): Transaction => ({
  query(sql, parameters) {
    const query = { kind: 'RawNode', sqlFragments: [sql], parameters: [] } as const;
    return trx.executeQuery({ sql, parameters, query, queryId: { queryId: 'lastword' } });
  },
});

/** For the `tx` of `db.transaction(async (tx) => …)`. */
export const fromDrizzle = (tx: DrizzleTransaction): Transaction => ({
  // `tx.execute` takes parameters only in an object that Drizzle itself has made.
  query: (sql, params) => tx._.session.prepareQuery({ sql, params }, undefined, undefined, false).execute(),
});

/** For the `tx` of `prisma.$transaction(async (tx) => …)`. */
export const fromPrisma = (tx: PrismaTransaction): Transaction => ({
  query: async (text, values) => tx.$executeRawUnsafe(text, ...values),
});
