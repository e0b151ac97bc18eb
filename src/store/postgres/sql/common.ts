/**
 * For every function. Their plans are cached, often while the tables are still empty, so the planner is left only the
 * indexes and nested loops that are right at any size.
 */
export const PINNED = `set search_path from current set plan_cache_mode = force_generic_plan set jit = off
  set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off`;

/** Writers lock in this order: their own replica's row, `meta`, partitions by id, the data, and `counters`. */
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
