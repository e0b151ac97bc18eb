import { bucketOfText, UNROUTED } from '../../src/store/bucket.js';
import { MemoryDatabase } from '../../src/store/memory/memory-database.js';
import { LEASE_MS } from '../../src/store/shared.js';
import { bytesOf } from './contract-model.js';
import { sharedStoreContract } from './shared-contract.js';

sharedStoreContract(
  'a shared store in memory',
  () => {
    const database = new MemoryDatabase(Date, { pageSize: 100, maxAnswers: 50 });
    let rawCount = 0;
    return {
      database,
      begin() {
        const transaction = database.begin();
        return { transaction, commit: transaction.commit, rollBack: transaction.rollBack };
      },
      expire(replica) {
        database.tables.replicas.get(replica).renewedAt -= LEASE_MS;
      },
      async addRaw({ destination, body, options }) {
        const [id, transaction] = [`raw-${++rawCount}`, database.begin()];
        const bucket = options.entity === undefined ? UNROUTED : bucketOfText(options.entity);
        const entry = { id, destination, bucket, fields: JSON.stringify(options), body: bytesOf(body) };
        await database.enqueue(transaction, [{ ...entry, isRaw: true }]);
        transaction.commit();
        return id;
      },
    };
  },
  { canBackUp: false },
);
