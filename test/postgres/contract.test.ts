import { postgres } from '../../src/postgres/index.js';
import { LEASE_MS } from '../../src/store/shared.js';
import { sharedStoreContract } from '../store/shared-contract.js';
import { connect, databaseUrl, freshSchema, pooledUrl, sql } from './support.js';

for (const [name, url] of [
  ['PostgreSQL', databaseUrl],
  ['PostgreSQL through PgBouncer', pooledUrl],
] as const) {
  sharedStoreContract(name, () => {
    const schema = freshSchema();
    return {
      database: postgres({ url: url(), schema }),
      async begin() {
        const client = await connect(url());
        await client.query('begin');
        return {
          transaction: client,
          commit: () => client.query('commit'),
          rollBack: () => client.query('rollback'),
        };
      },
      expire: (replica) =>
        sql(
          `update ${schema}.replicas set renewed_at = renewed_at - interval '${LEASE_MS} ms' where id = $1`,
          [replica],
        ),
      async addRaw({ destination, body, options: { entity, version, partial, idempotencyKey, at } }) {
        const [{ id }] = await sql(`select ${schema}.send($1, $2, $3, $4, $5, $6, $7) as id`, [
          ...[destination, body, entity, version, partial, idempotencyKey, at],
        ]);
        return id;
      },
    };
  });
}
