import { UNROUTED } from '../../bucket.js';
import { PINNED } from './common.js';

const PAGE_ENTRIES = 1000;
const PAGE_BYTES = 8 * 1024 * 1024;
/** Once a poll has this much from the intake, each further partition gets one entry. */
const POLL_BYTES = 64 * 1024 * 1024;
/** A payload is read in pieces, since a string cannot hold the largest. */
const PIECE_BYTES = 16 * 1024 * 1024;
const PAGE_TRANSITIONS = 4096;

export const MAIL = `
create function enqueue(me text, ids text[], destinations text[], buckets integer[], all_fields text[], all_bodies bytea[],
  all_shared text[], held_ids text[], held_counts integer[], held_bodies bytea[])
returns boolean language plpgsql ${PINNED} as $$
begin
  if not begin_write(me) then return false; end if;
  insert into intake (id, destination, bucket, fields, body, shared_body)
  select * from unnest(ids, destinations, buckets, all_fields, all_bodies, all_shared);
  if cardinality(held_ids) > 0 then perform count_holders(held_ids, held_counts, held_bodies, null); end if;
  return true;
end $$;

create function post(me text, numbers bigint[], partition_ids integer[], payloads bytea[]) returns boolean
language plpgsql ${PINNED} as $$
declare
  known integer[];
begin
  if not begin_write(me) then return false; end if;
  known := array(select id from partitions where id = any(partition_ids) order by id for key share);
  insert into requests (sender, number, partition, payload)
  select me, * from unnest(numbers, partition_ids, payloads) as given (number, id, payload) where id = any(known);
  insert into answers (replica, number)
  select me, number from unnest(numbers, partition_ids) as given (number, id) where id <> all(known);
  return true;
end $$;

-- Should a crash bring them back, they are only heard again.
create function drop_answers(me text, heard bigint[]) returns void language sql ${PINNED} as $$
  select set_config('synchronous_commit', 'off', true);
  delete from answers where replica = me and number = any(heard);
$$;

create function chunks_after(after bigint) returns setof journal language plpgsql stable ${PINNED} as $$
declare
  chunk journal;
  total integer := 0;
  start bigint := greatest(after, (select trimmed from counters where id = 1));
begin
  for chunk in select * from journal where last_seq > start order by last_seq limit ${PAGE_TRANSITIONS} loop
    return next chunk;
    total := total + chunk.count;
    exit when total >= ${PAGE_TRANSITIONS};
  end loop;
end $$;

-- It is stable, so all of its statements see one moment. What a row's columns mean depends on its kind.
create function news(me text, known_revision bigint, after bigint, busy integer[], held bigint[], heard bigint[])
returns table (kind text, key bigint, other bigint, flag boolean, name text, json text, base64 text)
language plpgsql stable ${PINNED} as $$
declare
  now counters;
  own record;
  entry record;
  page_entries integer;
  page_bytes bigint;
  poll_bytes bigint := 0;
  first bigint;
  last bigint;
  stops_at bigint;
  shared_ids text[] := '{}';
  bytes bytea;
begin
  select * into now from counters where id = 1;
  return query select 'counters', now.seq, now.arrival, false, null, null, null;
  return query select 'position', last_value, 0::bigint, false, null, null, null from positions;
  if now.revision <> known_revision then
    return query select 'layout', now.revision, 0::bigint, false, null, json_build_object(
      'replicas', array(select json_build_object('id', id, 'profile', profile) from replicas order by joined),
      'partitions', array(select to_json(each) from (
        select id, destination, index, count, owner, epoch, state, is_stuck, was_configured, is_group from partitions order by id
      ) as each))::text, null;
  end if;
  if after < now.seq then
    return query select 'chunk', last_seq, 0::bigint, false, null, transitions, null from chunks_after(after);
  end if;

  for own in
    select p.id, p.destination, p.index, p.count from intake_destinations() as waiting,
      lateral (select * from partitions where destination = waiting offset 0) as p
    where p.owner = me and p.id <> all(busy)
  loop
    select 0, 0, 0, 9223372036854775807, null into page_entries, page_bytes, first, last, stops_at;
    -- Only the stretch is read that has its own entries, since another partition may have a million.
    if own.count > 1 then
      select min(oldest), max(newest) into first, last
      from generate_series(own.index, ${UNROUTED}, own.count) as own_bucket, lateral (
        select position + 0 as oldest from intake where bucket = own_bucket and destination = own.destination
        order by position + 0 limit 1) as front, lateral (
        select position + 0 as newest from intake where bucket = own_bucket and destination = own.destination
        order by position + 0 desc limit 1) as back;
      select position + 0 into stops_at from intake
      where bucket = ${UNROUTED} and destination = own.destination and ${UNROUTED} % own.count <> own.index
      order by position + 0 limit 1;
    end if;
    for entry in select * from intake
      where destination = own.destination and position between first and least(last, stops_at)
        and bucket % own.count = own.index
      order by position limit ${PAGE_ENTRIES + 1}
    loop
      if page_entries = ${PAGE_ENTRIES} or page_bytes >= ${PAGE_BYTES} or (page_entries > 0 and poll_bytes >= ${POLL_BYTES}) then
        stops_at := entry.position;
        exit;
      end if;
      kind := 'entry'; key := entry.position; other := own.id; flag := entry.is_raw;
      name := json_build_array(entry.id, entry.destination, entry.bucket, entry.shared_body);
      bytes := entry.body;
      -- A shared body comes only with the first of its entries.
      if bytes is null and entry.shared_body <> all(shared_ids) then
        shared_ids := shared_ids || entry.shared_body;
        bytes := (select body from shared_bodies where id = entry.shared_body);
      end if;
      json := entry.fields; base64 := encode(bytes, 'base64');
      return next;
      page_entries := page_entries + 1;
      page_bytes := page_bytes + length(json) + coalesce(length(bytes), 0);
      poll_bytes := poll_bytes + length(json) + coalesce(length(bytes), 0);
    end loop;
    if stops_at is not null then return query select 'stop', stops_at, own.id::bigint, false, null, null, null; end if;
  end loop;

  return query select 'request', r.position, r.partition::bigint, r.is_begun, null, null,
    encode(substring(r.payload from start for ${PIECE_BYTES}), 'base64')
  from requests as r, generate_series(1, greatest(length(r.payload), 1), ${PIECE_BYTES}) as start
  where r.position <> all(held) and (select owner from partitions where id = r.partition) = me
  order by r.position, start;
  return query select 'answer', number, 0::bigint, false, null, null, encode(payload, 'base64')
  from answers where replica = me and number <> all(heard);
end $$;
`;
