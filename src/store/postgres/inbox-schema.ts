export const INBOX_TABLES = `
-- A key, a scope or an entity can hold any text, and be longer than an index allows. So "id" is the SHA-256 of its name.
create table inbox_entries (
  id bytea primary key,
  digest text,
  started_at bigint not null,
  -- JSON. It is null only while the effect runs, or if the effect has committed the transaction by itself.
  done text,
  expires_at timestamptz
);
create index on inbox_entries (expires_at) where expires_at is not null;

create table inbox_fences (
  id bytea primary key,
  sequence numeric not null
);
`;
