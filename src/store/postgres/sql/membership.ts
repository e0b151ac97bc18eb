import { LEASE_MS, MAX_OWNERS } from '../../shared.js';
import { PINNED } from './common.js';

export const MEMBERSHIP = `
create function add_replica(me text, my_profile text) returns void language sql ${PINNED} as $$
  select make_durable();
  insert into replicas (id, profile) values (me, my_profile);
  select revise();
$$;

create function set_profile(me text, my_profile text) returns void language plpgsql ${PINNED} as $$
begin
  update replicas set profile = my_profile where id = me and profile <> my_profile;
  if found then perform make_durable(), revise(); end if;
end $$;

create function drop_replicas(ids text[]) returns void language plpgsql ${PINNED} as $$
begin
  delete from replicas where id = any(ids);
  if not found then return; end if;
  perform make_durable();
  perform from partitions where owner = any(ids) order by id for no key update;
  update partitions set owner = null where owner = any(ids);
  -- It waits for no other replica. What it has to pass over goes with the next removal, or with its answer.
  delete from answers where ctid = any(array(select ctid from answers
    where not exists (select from replicas where id = replica) for update skip locked));
  delete from requests where position = any(array(select position from requests
    where not exists (select from replicas where id = sender) for update skip locked));
  perform revise();
end $$;

create function remove_replica(me text, other text) returns void language sql ${PINNED} as $$
  select drop_replicas(array[other]) from replicas where id = me;
$$;

-- A replica that is in the middle of a write is left for the next renewal.
create function renew(me text) returns double precision language plpgsql ${PINNED} as $$
begin
  update replicas set renewed_at = clock_timestamp() where id = me;
  if not found then return null; end if;
  perform make_durable();
  perform drop_replicas(array(
    select id from replicas where renewed_at < clock_timestamp() - interval '${LEASE_MS} ms' for update skip locked));
  return (select greatest(database_time(), steady) from counters where id = 1);
end $$;

create function register(me text, names text[], counts integer[], configured boolean[], groups boolean[]) returns void
language plpgsql ${PINNED} as $$
declare
  each record;
  has_changed boolean := false;
begin
  if not begin_write(me) then return; end if;
  for each in
    select * from unnest(names, counts, configured, groups) as given (name, count, is_configured, is_group)
    where not exists (select from partitions
      where destination = given.name and index = 0 and (was_configured or not given.is_configured)
        and (partitions.is_group or not given.is_group))
  loop
    if not has_changed then
      perform from meta for update;
      perform from partitions where destination = any(names) order by id for no key update;
    end if;
    if not exists (select from partitions where destination = each.name) then
      insert into partitions (destination, index, count, was_configured, is_group)
      select each.name, generate_series(0, each.count - 1), each.count, each.is_configured, each.is_group;
    elsif each.is_configured then
      update partitions set was_configured = true, is_group = is_group or each.is_group where destination = each.name;
    end if;
    has_changed := true;
  end loop;
  if has_changed then perform revise(); end if;
end $$;

-- Its result is short, since a client that does not read it would keep the locks.
create function claim(me text, ids integer[], out my_slot integer, out highest bigint, out claimed text)
language plpgsql ${PINNED} as $$
begin
  select slot into my_slot from replicas where id = me for no key update;
  if not found then return; end if;
  perform make_durable();
  if my_slot is null then
    perform from meta for update;
    select min(free) into my_slot from generate_series(0, ${MAX_OWNERS - 1}) as free
    where not exists (select from replicas where slot = free);
    if my_slot is null then return; end if;
    update replicas set slot = my_slot where id = me;
  end if;
  with taken as (
    update partitions set owner = me, epoch = epoch + 1
    where id = any(array(select id from partitions where id = any(ids) and owner is null order by id for no key update))
    returning id)
  select array_agg(id) into claimed from taken;
  if claimed is not null then perform revise(); end if;
  select arrival into highest from counters where id = 1;
end $$;

create function release_partition(me text, partition_id integer, my_epoch integer) returns void
language plpgsql ${PINNED} as $$
begin
  if not begin_write(me) then return; end if;
  update partitions set owner = null where id = partition_id and owner = me and epoch = my_epoch;
  if found then perform revise(); end if;
end $$;

create function repartition(me text, name text, ids integer[], epochs integer[], latest_clock text,
  states text[], stuck boolean[], idle boolean[], records text[], statuses text[]) returns void
language plpgsql ${PINNED} as $$
declare
  was_group boolean;
begin
  if not begin_write(me) then return; end if;
  perform from meta for update;
  perform from partitions where destination = name order by id for update;
  if exists (select from partitions where destination = name and (owner is not null
    or (id, epoch) not in (select * from unnest(ids, epochs)))) then return; end if;
  with old as (delete from partitions where destination = name returning is_group)
  select bool_or(is_group) into was_group from old;
  insert into partitions (destination, index, count, was_configured, is_group, clock, state, is_stuck, is_idle, record, status)
  select name, number - 1, cardinality(states), true, was_group, latest_clock, state, is_stuck, is_idle, record, status
  from unnest(states, stuck, idle, records, statuses) with ordinality
    as given (state, is_stuck, is_idle, record, status, number);
  with bounced as (delete from requests where partition = any(ids) returning sender, number, is_begun)
  insert into answers (replica, number, payload)
  select sender, number, case when is_begun then ''::bytea end from bounced
  where exists (select from replicas where id = sender);
  perform revise();
end $$;
`;
