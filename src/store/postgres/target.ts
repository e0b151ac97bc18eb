import pg from 'pg';
import { codeOf, invalidOption, reasonOf } from '../../model/errors.js';
import type { PostgresOptions, PostgresPool } from './options.js';
import { checkSchemaName, DEFAULT_SCHEMA } from './schema.js';

/** Where a store is. Whoever holds one keeps it private, since it has the password. */
export interface Target {
  /** A URL, or the user's pool. */
  source: string | pg.Pool;
  schemaName: string;
  /** The host, port and database, for errors. */
  place: string;
}

/** No error of it quotes the URL. */
export function toTarget(options: PostgresOptions): Target {
  if (typeof options !== 'object' || options === null)
    throw invalidOption('postgres()', 'expected { url } or { pool }');
  const { url, pool, schema = DEFAULT_SCHEMA, ...others } = options;
  if (Object.keys(others).length > 0)
    throw invalidOption('postgres()', 'its only options are "url", "pool" and "schema"');
  if ((url === undefined) === (pool === undefined))
    throw invalidOption('postgres()', 'expected either "url" or "pool". Is the variable with the URL set?');
  const source = pool === undefined ? checkUrl(url) : checkPool(pool);
  return { source, schemaName: checkSchemaName(schema), place: placeOf(source) };
}

function checkUrl(url: unknown): string {
  const rest = typeof url === 'string' ? /^postgres(?:ql)?:\/\/[^/?#]*(.*)$/s.exec(url)?.[1] : undefined;
  // An "@" after the host means that a part of the password would be taken for the host or the database.
  if (rest === undefined || rest.includes('@')) throw invalidUrl();
  return url as string;
}

function checkPool(given: PostgresPool): pg.Pool {
  if (typeof given?.connect !== 'function' || typeof given.totalCount !== 'number')
    throw invalidOption('pool', 'expected a Pool of the "pg" package');
  const pool = given as pg.Pool;
  if (pool.options?.max < 2)
    throw invalidOption(
      'pool',
      'its "max" has to be 2 or more, since a broker keeps one connection to itself',
    );
  return pool;
}

function placeOf(source: Target['source']): string {
  try {
    // A client works out the defaults, and does not connect until it is told to.
    const client = new pg.Client(typeof source === 'string' ? { connectionString: source } : source.options);
    return `${client.host}:${client.port}/${client.database}`;
  } catch (error) {
    const isAboutFile = codeOf(error) !== undefined && 'syscall' in (error as object);
    throw isAboutFile ? invalidOption('url', reasonOf(error)) : invalidUrl();
  }
}

const invalidUrl = (): Error =>
  invalidOption(
    'url',
    'expected postgres://user:password@host:port/database, with any "@", "/", "?", "#" or "%" within a part percent-encoded',
  );
