import { codeOf, LastwordError, quote, reasonOf } from '../../model/errors.js';
import type { Target } from './target.js';

/** By the start of PostgreSQL's SQLSTATE, or of the system's code, or else of the driver's message. */
const REMEDIES: [code: RegExp, remedy: string][] = [
  [/^(28|SASL)/, 'Check the user and the password.'],
  [/^3D/, 'Create the database, or correct its name.'],
  [
    /^42501/,
    'The role needs usage on the schema, and select, insert, update and delete on its tables. If it may not create them, run what "lastword schema" prints as a role that may.',
  ],
  [/^25006/, 'Connect to the primary server.'],
  [/^53300/, 'Raise max_connections, or connect through a pooler.'],
  [/^53/, "Check the server's free disk space and memory."],
  [/^(E[A-Z_]+$|57P|08)/, 'Check that the server is running and can be reached.'],
];

/** The driver's own error is not kept as the cause, since it can lead to the client and its password. */
export function explain(target: Target, error: unknown): LastwordError {
  if (error instanceof LastwordError) return error;
  const [code, reason] = [codeOf(error), reasonOf(error)];
  const remedy = REMEDIES.find(([pattern]) => pattern.test(code ?? reason))?.[1];
  const message = `${nameOf(target)} failed: ${reason}.${remedy ? ` ${remedy}` : ''}`;
  return new LastwordError('store_failed', message, { cause: Object.assign(new Error(reason), { code }) });
}

export const nameOf = ({ schemaName, place }: Target): string =>
  `The store in schema ${quote(schemaName)} of PostgreSQL at ${place}`;

/** The SQLSTATE, or the system's code, behind an error that `explain` has worded. */
export const causeCodeOf = (error: unknown): string | undefined => codeOf((error as Error).cause);

/** Whether a connection that had been made was lost, so that another may well work. */
export function isDropped(error: unknown): boolean {
  const { cause } = error as Error;
  return (
    /^(ECONNRESET|EPIPE|57P0[125]|08...)$/.test(codeOf(cause) ?? '') ||
    /terminated unexpectedly|not queryable/.test(reasonOf(cause))
  );
}
