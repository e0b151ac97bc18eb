/** For tables whose rows come and go. Truncating one would take a lock that senders wait for. */
const EAGER_VACUUM = `autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000,
  autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false`;

/** Names, entities and keys are as `toColumn` gives them. A `record` is the JSON of its type in `records.ts`. */
export const TABLES = `
create table meta (
  id integer primary key default 1 check (id = 1),
  version integer not null,
  store_id text not null default gen_random_uuid(),
  restores text not null default '[]'
);
insert into meta (version) values (0);

-- Every writer locks this row last, and until it commits. So seq has no gaps, and becomes visible in order.
create table counters (
  id integer primary key default 1 check (id = 1),
  seq bigint not null default 0,
  trimmed bigint not null default 0,
  arrival bigint not null default 0,
  steady double precision not null default 0,
  revision bigint not null default 0
) with (${EAGER_VACUUM});
insert into counters default values;

create table replicas (
  id text collate "C" primary key,
  joined bigint generated always as identity,
  profile text not null,
  slot integer,
  renewed_at timestamptz not null default clock_timestamp()
) with (fillfactor = 50, ${EAGER_VACUUM});

create table partitions (
  id integer generated always as identity primary key,
  destination text collate "C" not null,
  index integer not null,
  count integer not null,
  owner text collate "C",
  epoch integer not null default 0,
  was_configured boolean not null default false,
  is_group boolean not null default false,
  state text not null default 'healthy',
  is_stuck boolean not null default false,
  is_idle boolean not null default true,
  record text,
  status text,
  clock text,
  unique (destination, index)
) with (fillfactor = 50, ${EAGER_VACUUM});
-- Whoever sends from SQL has to tell a group's member from a destination.
grant select (destination, index, is_group) on partitions to public;

create table members (
  name text collate "C" primary key,
  record text not null
) with (fillfactor = 70);

-- A body that several messages have. Its holders are the rows of bodies and intake that name it, and it goes with the last.
create table shared_bodies (
  id text collate "C" primary key,
  holders integer not null,
  body bytea not null
);

-- What never changes of a message. It has a body of its own, or a shared one.
create table bodies (
  arrival bigint primary key,
  id text collate "C" not null unique,
  entity text collate "C",
  body bytea,
  shared_body text collate "C"
) with (toast_tuple_target = 8160);
-- With "+ 0", a query can use either this index or the primary key, and stale statistics cannot pick the wrong one.
create index bodies_by_entity on bodies (entity, (arrival + 0)) where entity is not null;

-- Here, in troubles and in the intake, the destination of a member's row is its group.
create table records (
  arrival bigint primary key,
  accepted_at double precision not null,
  bucket integer not null,
  destination text collate "C" not null,
  member text collate "C",
  topic text collate "C",
  state text collate "C" not null,
  fault_kind text collate "C",
  fault_code text collate "C",
  fault_pattern text collate "C",
  record text not null
) with (autovacuum_vacuum_scale_factor = 0.05);
create index records_by_state on records (destination, state, (arrival + 0));
create index records_by_member on records (member, state, (arrival + 0)) where member is not null;
create index records_by_topic on records (topic, state, (arrival + 0)) where topic is not null;

-- The attempts before the latest, which is in the message's record.
create table attempts (
  arrival bigint,
  number integer,
  record text not null,
  primary key (arrival, number)
);

create table replies (
  arrival bigint primary key,
  bytes bytea not null
);

create table marks (
  destination text collate "C",
  entity text collate "C",
  record text not null,
  primary key (destination, entity)
) with (fillfactor = 70);

create table keys (
  destination text collate "C",
  key text collate "C",
  record text not null,
  primary key (destination, key)
);

create table purged_keys (
  id text collate "C" primary key,
  destination text collate "C" not null,
  bucket integer not null,
  record text not null
);

-- The subject is "e" and an entity, or "m" and the id of a message without one. A member's hash comes before that.
create table troubles (
  destination text collate "C",
  subject text collate "C",
  bucket integer not null,
  record text not null,
  primary key (destination, subject)
);

create table schedules (
  name text collate "C" primary key,
  record text not null
);

-- A row has the transitions from last_seq - count + 1 on.
create table journal (
  last_seq bigint primary key,
  steady double precision not null,
  count integer not null,
  transitions text not null
) with (toast_tuple_target = 8160);
alter table journal alter transitions set storage external;

-- Entries and requests take their positions from one count. Whoever may use the schema may draw from it.
create sequence positions;
grant usage, select on sequence positions to public;

create table intake (
  position bigint not null default nextval('positions'),
  added_at timestamptz not null default clock_timestamp(),
  bucket integer not null,
  is_raw boolean not null default false,
  destination text collate "C",
  id text collate "C" not null,
  fields text not null,
  body bytea,
  shared_body text collate "C",
  primary key (destination, position)
) with (toast_tuple_target = 8160, ${EAGER_VACUUM});
create index intake_by_id on intake (id);
create index intake_by_bucket on intake (bucket, destination, (position + 0));
alter table intake alter body set storage external;

create table requests (
  position bigint primary key default nextval('positions'),
  number bigint not null,
  partition integer not null,
  is_begun boolean not null default false,
  sender text collate "C" not null,
  payload bytea not null
) with (${EAGER_VACUUM});
alter table requests alter payload set storage external;

create table answers (
  replica text collate "C",
  number bigint,
  payload bytea,
  primary key (replica, number)
) with (${EAGER_VACUUM});
alter table answers alter payload set storage external;
`;
