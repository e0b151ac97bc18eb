/** The bytes of the row `holder` of `bodies` or `intake`. Outside the schema's functions, `prefix` names the schema. */
export const bodyOf = (holder: string, prefix = ''): string =>
  `coalesce(${holder}.body, (select shared.body from ${prefix}shared_bodies as shared where shared.id = ${holder}.shared_body))`;

/**
 * For every function. Their plans are cached, often while the tables are still empty, so the planner is left only the
 * indexes and nested loops that are right at any size.
 */
export const PINNED = `set search_path from current set plan_cache_mode = force_generic_plan set jit = off
  set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off`;

/** Writers lock in this order: their own replica's row, `meta`, partitions by id, the data, shared bodies by id, and `counters`. */
export const COMMON = `
create function make_durable() returns void language plpgsql as $$
begin
  if current_setting('synchronous_commit') = 'off' then perform set_config('synchronous_commit', 'on', true); end if;
end $$;

-- Removing the replica has to wait for this transaction, and nothing lands afterwards.
create function begin_write(me text) returns boolean language plpgsql ${PINNED} as $$
begin
  perform make_durable();
  perform from replicas where id = me for key share;
  return found;
end $$;

create function revise() returns void language sql ${PINNED} as $$
  update counters set revision = revision + 1 where id = 1;
$$;

-- Each id has an entry in gained and in new_bodies, which is null for a body that is stored. Each of lost is one holder less.
create function count_holders(ids text[], gained integer[], new_bodies bytea[], lost text[]) returns void
language plpgsql ${PINNED} as $$
declare
  each record;
  remaining integer;
begin
  for each in
    select id, sum(change) as change, min(place) filter (where has_bytes) as place from (
      select id, change, place::integer, body is not null as has_bytes
      from unnest(ids, gained, new_bodies) with ordinality as given (id, change, body, place)
      union all select unnest(lost), -1, null, false) as changes
    group by id having sum(change) <> 0 order by id collate "C"
  loop
    update shared_bodies set holders = holders + each.change where id = each.id returning holders into remaining;
    if not found then insert into shared_bodies values (each.id, each.change, new_bodies[each.place]);
    elsif remaining = 0 then delete from shared_bodies where id = each.id;
    end if;
  end loop;
end $$;

create function database_time() returns double precision language sql as $$
  select floor(extract(epoch from clock_timestamp()) * 1000)::double precision;
$$;

-- It skips from one destination to the next, however many entries each has.
create function intake_destinations() returns setof text language plpgsql stable ${PINNED} as $$
declare
  name text collate "C" := '';
begin
  loop
    select destination into name from intake where destination > name order by destination limit 1;
    exit when not found;
    return next name;
  end loop;
end $$;
`;
