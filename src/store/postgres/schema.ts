import { invalidOption, quote } from '../../model/errors.js';
import { INBOX_TABLES } from './inbox-schema.js';
import { COMMIT } from './sql/commit.js';
import { COMMON } from './sql/common.js';
import { MAIL } from './sql/mail.js';
import { MEMBERSHIP } from './sql/membership.js';
import { PUBLIC } from './sql/public.js';
import { READS } from './sql/reads.js';
import { TABLES } from './sql/tables.js';
import { toIdentifier, toLiteral } from './text.js';

export const DEFAULT_SCHEMA = 'lastword';

/**
 * The first makes version 1, and each other the next version. One that has been released never changes. They run with
 * the schema as the search path, so they do not name it, and a function keeps it with `set search_path from current`.
 */
const MIGRATIONS: string[][] = [[TABLES, COMMON, MEMBERSHIP, MAIL, COMMIT, READS, PUBLIC, INBOX_TABLES]];

export const SCHEMA_VERSION = MIGRATIONS.length;

const MAX_NAME_BYTES = 63;
/** The first half of the key of the advisory lock under which a schema is migrated: "last" in ASCII. */
const LOCK_CLASS = 0x6c617374;

/** Refuses a name that PostgreSQL would refuse, cut short or take for another. */
export function checkSchemaName(name: unknown): string {
  const isText = typeof name === 'string' && /^[^\0\p{Surrogate}]+$/u.test(name);
  if (isText && Buffer.byteLength(name) <= MAX_NAME_BYTES && !/^pg_|^\$user$/.test(name)) return name;
  throw invalidOption(
    'schema',
    `expected a name of 1 to ${MAX_NAME_BYTES} bytes that does not start with "pg_", but got ${quote(name)}`,
  );
}

/** One statement that makes the schema or brings it up to date. Any number of processes may run it at once. */
export function schemaSql(name: string): string {
  const schema = toIdentifier(checkSchemaName(name));
  const steps = MIGRATIONS.map(
    (parts, index) => `if found_version < ${index + 1} then
${parts.join('')}
update meta set version = ${index + 1};
end if;`,
  );
  return `-- Lastword's schema, version ${SCHEMA_VERSION}. Running this again changes nothing.
do $migration$
declare
  schema_name text := ${toLiteral(name)};
  callers_path text := current_setting('search_path');
  found_version integer := 0;
begin
perform pg_advisory_xact_lock(${LOCK_CLASS}, hashtext(schema_name));
-- "if not exists" would need the right to create a schema even if it is there.
if not exists (select from pg_namespace where nspname = schema_name) then
  create schema ${schema};
end if;
set local search_path = ${schema}, pg_temp;
if exists (select from pg_tables where schemaname = schema_name and tablename = 'meta') then
  select version into found_version from meta;
end if;

${steps.join('\n\n')}

perform set_config('search_path', callers_path, true);
end
$migration$;
`;
}
