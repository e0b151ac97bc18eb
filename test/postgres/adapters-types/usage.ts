import type { getPrismaClient, ITXClientDenyList } from '@prisma/client/runtime/client';
import type { NodePgDatabase } from 'drizzle-orm/node-postgres';
import type { Knex } from 'knex';
import type { Kysely } from 'kysely';
import { openInbox } from '../../../src/inbox/index.js';
import type { Broker } from '../../../src/index.js';
import { fromDrizzle, fromKnex, fromKysely, fromPrisma, postgres } from '../../../src/postgres/index.js';

declare const broker: Broker;
declare const knex: Knex;
declare const kysely: Kysely<{ orders: { id: number } }>;
declare const drizzle: NodePgDatabase;
declare const prismaTx: Omit<InstanceType<ReturnType<typeof getPrismaClient>>, ITXClientDenyList>;

knex.transaction((trx) => broker.send('crm', '', { transaction: fromKnex(trx) }));
kysely.transaction().execute((trx) => broker.send('crm', '', { transaction: fromKysely(trx) }));
drizzle.transaction((tx) => broker.send('crm', '', { transaction: fromDrizzle(tx) }));
broker.send('crm', '', { transaction: fromPrisma(prismaTx) });

fromKnex(kysely); // wrong
fromKysely(drizzle); // wrong
fromDrizzle(prismaTx); // wrong
fromPrisma(knex); // wrong

const shared = await openInbox({ store: postgres({ url: '' }) });
shared.once('k', ({ transaction }) => broker.send('crm', '', { transaction }));
const { rows } = await shared.transactionOf({}).query<{ id: number }>('');
rows[0]?.id.toFixed();
rows[0]?.name; // wrong

const local = await openInbox({ path: '' });
local.once('k', ({ transaction }) => transaction); // wrong
local.transactionOf({}); // wrong
