import { PINNED } from './common.js';

const RECORD = {
  arrival: 'bigint',
  state: 'text',
  fault_kind: 'text',
  fault_code: 'text',
  fault_pattern: 'text',
  record: 'text',
} as const;

/** What `commit_changes` takes after the replica: an array for each column of each of these, in this order. */
export const SECTIONS = {
  partitions: {
    id: 'integer',
    epoch: 'integer',
    arrival: 'bigint',
    steady: 'float8',
    clock: 'text',
    record: 'text',
    state: 'text',
    is_stuck: 'boolean',
    is_idle: 'boolean',
    status: 'text',
  },
  added: {
    ...RECORD,

    accepted_at: 'float8',
    bucket: 'integer',
    destination: 'text',
    member: 'text',
    topic: 'text',
    id: 'text',
    entity: 'text',
    body: 'bytea',
    shared_body: 'text',
  },
  updated: RECORD,
  attempts: { arrival: 'bigint', number: 'integer', record: 'text' },
  replies: { arrival: 'bigint', bytes: 'bytea' },
  marks: { destination: 'text', entity: 'text', record: 'text' },
  keys: { destination: 'text', key: 'text', record: 'text' },
  purged: { id: 'text', destination: 'text', bucket: 'integer', record: 'text' },
  troubles: { destination: 'text', subject: 'text', bucket: 'integer', arrival: 'bigint', record: 'text' },
  members: { name: 'text', record: 'text' },
  schedules: { name: 'text', record: 'text' },
  erased: { arrival: 'bigint' },
  taken: { destination: 'text', position: 'bigint' },
  forwarded: {
    position: 'bigint',
    id: 'text',
    destination: 'text',
    bucket: 'integer',
    fields: 'text',
    body: 'bytea',
    shared_body: 'text',
  },
  /** The shared bodies of what is `added` and `forwarded`. */
  held: { id: 'text', holders: 'integer', body: 'bytea' },
  begun: { position: 'bigint' },
  answers: { position: 'bigint', payload: 'bytea' },
  journal: { steady: 'float8', count: 'integer', transitions: 'text' },
} as const;

export type Section = keyof typeof SECTIONS;

const columnsOf = (section: Section): string[] => Object.keys(SECTIONS[section]);

const PARAMETERS = Object.entries(SECTIONS).map(([section, columns]) =>
  Object.entries(columns)
    .map(([column, type]) => `${section}_${column} ${type}[]`)
    .join(', '),
);

/** A section as the table `given`. */
function rows(section: Section, ordinal?: string): string {
  const columns = columnsOf(section);
  const arrays = columns.map((column) => `${section}_${column}`).join(', ');
  return `unnest(${arrays}) ${ordinal ? 'with ordinality ' : ''}as given (${[...columns, ordinal ?? []].flat().join(', ')})`;
}

/** A section that has no rows is null, and then costs nothing. */
const has = (section: Section): string => `${section}_${columnsOf(section)[0]} is not null`;

/** Gives the last `seq`, and the highest arrival number. Where a record or a reply is null, that removes it. */
export const COMMIT = `
create function commit_changes(me text,
  ${PARAMETERS.join(',\n  ')},
  out latest_seq bigint, out highest bigint)
language plpgsql ${PINNED} as $$
declare
  changed bigint;
  is_revised boolean;
  released text[];
begin
  if not begin_write(me) then raise exception 'the lease of this replica has run out'; end if;
  select count(*), bool_or(differs) into changed, is_revised from (
    select (given.state, given.is_stuck) <> (p.state, p.is_stuck) as differs from ${rows('partitions')}
    join partitions as p on p.id = given.id and p.epoch = given.epoch and p.owner = me
    order by p.id for no key update of p) as owned;
  if changed < cardinality(partitions_id) then raise exception 'this replica no longer owns the partition'; end if;
  update partitions as p set clock = coalesce(given.clock, p.clock), record = coalesce(given.record, p.record),
    state = coalesce(given.state, p.state), is_stuck = coalesce(given.is_stuck, p.is_stuck),
    is_idle = coalesce(given.is_idle, p.is_idle), status = coalesce(given.status, p.status)
  from ${rows('partitions')} where p.id = given.id;

  if ${has('added')} then
    insert into bodies (arrival, id, entity, body, shared_body)
    select * from unnest(added_arrival, added_id, added_entity, added_body, added_shared_body);
    insert into records (arrival, accepted_at, bucket, destination, member, topic, state, fault_kind, fault_code,
      fault_pattern, record)
    select * from unnest(added_arrival, added_accepted_at, added_bucket, added_destination, added_member, added_topic,
      added_state, added_fault_kind, added_fault_code, added_fault_pattern, added_record);
  end if;
  if ${has('updated')} then
    -- As an upsert it needs no join, which stale statistics could turn the wrong way round. It never inserts.
    with written as (
      insert into records (arrival, state, fault_kind, fault_code, fault_pattern, record, accepted_at, bucket, destination)
      select *, 0, -1, '' from ${rows('updated')}
      on conflict (arrival) do update set state = excluded.state, fault_kind = excluded.fault_kind,
        fault_code = excluded.fault_code, fault_pattern = excluded.fault_pattern, record = excluded.record
      returning bucket)
    select count(*) into changed from written where bucket < 0;
    if changed > 0 then raise exception 'a commit changes a message that is not stored'; end if;
  end if;
  if ${has('attempts')} then
    insert into attempts select * from ${rows('attempts')}
    on conflict (arrival, number) do update set record = excluded.record;
  end if;
  if ${has('replies')} then
    delete from replies where arrival = any(replies_arrival);
    insert into replies select * from ${rows('replies')} where bytes is not null;
  end if;
  if ${has('marks')} then
    insert into marks select * from ${rows('marks')}
    on conflict (destination, entity) do update set record = excluded.record;
  end if;
  if ${has('keys')} then
    delete from keys where ctid = any(array(
      select (select ctid from keys where destination = given.destination and key = given.key)
      from ${rows('keys')} where record is null));
    insert into keys select distinct on (destination, key) * from ${rows('keys')} where record is not null
    on conflict (destination, key) do update set record = excluded.record;
  end if;
  if ${has('purged')} then
    delete from purged_keys where id = any(purged_id);
    insert into purged_keys select id, destination,
      coalesce((select bucket from records where arrival = (select arrival from bodies where id = given.id)), bucket), record
    from ${rows('purged')} where record is not null;
  end if;
  if ${has('troubles')} then
    delete from troubles where ctid = any(array(
      select (select ctid from troubles where destination = given.destination and subject = given.subject)
      from ${rows('troubles')} where record is null));
    insert into troubles select destination, subject,
      coalesce((select bucket from records where arrival = given.arrival), bucket), record
    from ${rows('troubles')} where record is not null
    on conflict (destination, subject) do update set record = excluded.record;
  end if;
  if ${has('members')} then
    delete from members where name = any(array(select name from ${rows('members')} where record is null));
    insert into members select * from ${rows('members')} where record is not null
    on conflict (name) do update set record = excluded.record;
  end if;
  if ${has('schedules')} then
    insert into schedules select distinct on (name) * from ${rows('schedules')}
    on conflict (name) do update set record = excluded.record;
  end if;
  if ${has('erased')} then
    with gone as (delete from bodies where arrival = any(erased_arrival) returning shared_body)
    select array_agg(shared_body) into released from gone where shared_body is not null;
    delete from records where arrival = any(erased_arrival);
    delete from attempts where arrival = any(erased_arrival);
    delete from replies where arrival = any(erased_arrival);
  end if;

  if ${has('taken')} then
    with gone as (delete from intake where ctid = any(array(
      select (select ctid from intake where destination = given.destination and position = given.position)
      from ${rows('taken')})) returning shared_body)
    select released || array_agg(shared_body) into released from gone where shared_body is not null;
  end if;
  if ${has('forwarded')} then
    insert into intake (position, id, destination, bucket, fields, body, shared_body)
    select coalesce(position, nextval('positions')), id, destination, bucket, fields, body, shared_body
    from ${rows('forwarded')};
  end if;
  if ${has('held')} or released is not null then
    perform count_holders(held_id, held_holders, held_body, released);
  end if;
  if ${has('begun')} then
    update requests set is_begun = true where position = any(begun_position);
  end if;
  if ${has('answers')} then
    with answered as (delete from requests where position = any(answers_position) returning position, sender, number)
    insert into answers select sender, number, answers_payload[array_position(answers_position, position)]
    from answered where exists (select from replicas where id = sender);
  end if;

  changed := (select coalesce(sum(count), 0) from unnest(journal_count) as count);
  update counters set seq = seq + changed, revision = revision + coalesce(is_revised, false)::integer,
    arrival = greatest(arrival, (select max(each) from unnest(partitions_arrival) as each)),
    steady = greatest(steady, (select max(each) from unnest(partitions_steady) as each))
  where id = 1 returning seq, arrival into latest_seq, highest;
  if ${has('journal')} then
    insert into journal select latest_seq - changed + sum(count) over (order by number), steady, count, transitions
    from ${rows('journal', 'number')};
  end if;
end $$;

create function trim_journal(me text, up_to bigint) returns void language plpgsql ${PINNED} as $$
declare
  start bigint := (select trimmed from counters where id = 1);
begin
  if not begin_write(me) then return; end if;
  delete from journal where last_seq > start and last_seq <= up_to;
  update counters set trimmed = greatest(trimmed, up_to) where id = 1;
end $$;
`;
