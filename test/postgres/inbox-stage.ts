import { onTestFinished, vi } from 'vitest';
import { openInbox } from '../../src/inbox/index.js';
import { postgres } from '../../src/postgres/index.js';
import { slowEffect } from '../support/inbox.js';
import { databaseUrl, freshSchema, sql } from './support.js';

/** A schema with a table of invoices, and a way to open replicas of its inbox. */
export async function stage(url = databaseUrl()) {
  const schema = freshSchema();
  await sql(`create schema ${schema}; create table ${schema}.invoices (name text unique)`);
  const book = async (transaction, name) => {
    await transaction.query(`insert into ${schema}.invoices values ($1)`, [name]);
    return name;
  };
  return {
    schema,
    book,
    /** An effect that books an invoice, and returns its name. */
    booking: (name) => (context) => book(context.transaction, name),
    /** An effect that has booked its invoice when it has `started`. */
    slowBooking(name) {
      const slow = slowEffect();
      return { ...slow, run: (context) => book(context.transaction, name).then(slow.run) };
    },
    invoices: async () =>
      (await sql(`select name from ${schema}.invoices order by 1`)).map(({ name }) => name),
    async replica({ pool, ...options } = {}) {
      const inbox = await openInbox({
        store: postgres(pool ? { pool, schema } : { url, schema }),
        ...options,
      });
      onTestFinished(() => inbox.close({ graceMs: 0 }));
      return inbox;
    },
  };
}

export function captureWarnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.map(([text]) => text);
}
