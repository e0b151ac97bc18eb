import { postgres } from '../../src/postgres/index.js';
import { storeContract } from '../store/contract.js';
import { databaseUrl, freshSchema } from './support.js';
import { openWhole } from './whole-store.js';

for (const isVisited of [false, true]) {
  const create = () => {
    const database = postgres({ url: databaseUrl(), schema: freshSchema() });
    return () => openWhole(database, { isVisited });
  };
  storeContract(`PostgreSQL, queried by ${isVisited ? 'another replica' : 'the owner'}`, create, {
    isRemote: true,
  });
}
