// A shop that runs as any number of replicas. The README has the commands.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import express from 'express';
import { handler, openBroker } from 'lastword';
import { postgres } from 'lastword/postgres';
import pg from 'pg';

const { DATABASE_URL, PORT = 0 } = process.env;
const pool = new pg.Pool({ connectionString: DATABASE_URL });
const log = ({ message }) => console.error(message);
// Without these listeners, a restart of the database would end the process.
pool.on('error', log).on('connect', (client) => client.on('error', log));

// The handlers stand in for real receivers, which would be http() or soap().
const broker = await openBroker({
  store: postgres({ url: DATABASE_URL }),
  destinations: {
    mail: handler(({ body }) => console.log(`mail: order ${body.id} is confirmed to ${body.email}`)),
    crm: handler(({ body }) => console.log(`crm: order ${body.id} is ${body.status}`), {
      entity: 'id',
      version: 'revision',
    }),
  },
});
broker.on('error', log);
await pool.query(await readFile(new URL('shop.sql', import.meta.url), 'utf8'));

const app = express().use(express.json());

app.post('/orders', async ({ body: { id, email } }, response) => {
  const client = await pool.connect();
  try {
    await client.query('begin');
    // If the insert fails, this mail is rolled back with it.
    await broker.send('mail', { id, email }, { transaction: client });
    await client.query('insert into orders (id, email) values ($1, $2)', [id, email]);
    await client.query('commit');
    response.sendStatus(201);
  } catch (error) {
    await client.query('rollback');
    if (error.constraint !== 'orders_pkey') throw error;
    response.sendStatus(409);
  } finally {
    client.release();
  }
});

const server = app.listen(PORT, '127.0.0.1');
await once(server, 'listening');
console.log(`Listening on http://127.0.0.1:${server.address().port}`);

await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
await once(server.close(), 'close');
await broker.close(); // The other replicas take over at once.
await pool.end();
