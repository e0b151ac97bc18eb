import { bodyOf, PINNED } from './common.js';

const MATCHES = `r.bucket % share_count = share_index and r.accepted_at >= since and r.accepted_at < until
      and (wanted_topic is null or r.topic = wanted_topic)
      and (kind is null or r.fault_kind = kind)
      and (code is null or r.fault_code = code or starts_with(r.fault_code, code_prefix))
      and (reason is null or r.fault_pattern = reason or starts_with(r.fault_pattern, reason_prefix))`;

const byState = (column: string, names: string, order: 'asc' | 'desc'): string => `
    return query select found.arrival from unnest(${names}) as name, unnest(states) as wanted_state, lateral (
      select r.arrival from records as r
      where r.${column} = name and r.state = wanted_state and r.arrival + 0 > after and r.arrival + 0 < before
        and ${MATCHES}
      order by r.arrival + 0 ${order} limit max_count) as found
    order by found.arrival ${order} limit max_count;`;

/** Each way reads one index in order, and stops at the limit. */
const find = (order: 'asc' | 'desc'): string => `
  if wanted_entity is not null then
    return query select b.arrival from bodies as b
    where b.entity = wanted_entity and b.arrival + 0 > after and b.arrival + 0 < before and (
      select ${MATCHES}
        and (wanted_destination is null or r.destination = wanted_destination) and r.state = any(states)
        and (wanted_member is null or r.member = wanted_member)
      from records as r where r.arrival = b.arrival)
    order by b.arrival + 0 ${order} limit max_count;
  elsif wanted_member is not null then${byState('member', 'array[wanted_member]', order)}
  elsif wanted_topic is not null and wanted_destination is null then${byState('topic', 'array[wanted_topic]', order)}
  elsif wanted_destination is not null or is_by_state then${byState('destination', 'destinations', order)}
  else
    return query select r.arrival from records as r where r.arrival > after and r.arrival < before
      and ${MATCHES}
    order by r.arrival ${order} limit max_count;
  end if;`;

export const READS = `
create function find_messages(wanted_destination text, share_index integer, share_count integer, wanted_member text,
  wanted_entity text, states text[], is_by_state boolean, kind text, code text, code_prefix text, reason text,
  reason_prefix text, since float8, until float8, after bigint, before bigint, max_count integer,
  is_newest_first boolean, wanted_topic text)
returns setof bigint language plpgsql stable ${PINNED} as $$
declare
  destinations text[] := case when wanted_destination is not null then array[wanted_destination]
    when is_by_state then array(select destination from partitions where index = 0) end;
begin
  if is_newest_first then${find('desc')}
  else${find('asc')}
  end if;
end $$;

-- A row for each thing that is found. Its kind and place say which was wanted. Marks and keys are the partition's
-- destination's, unless a member is given for them.
create function load(name text, share_index integer, share_count integer, arrivals bigint[], ids text[],
  entities text[], entity_members text[], wanted_keys text[], key_members text[], subjects text[], member_names text[],
  body_arrivals bigint[], reply_arrivals bigint[])
returns table (kind text, place bigint, value text) language plpgsql stable ${PINNED} as $$
begin
  if arrivals is not null then
    return query select 'messages', n, (select record from records where arrival = given.arrival)
    from unnest(arrivals) with ordinality as given (arrival, n);
  end if;
  if ids is not null then
    return query select 'ids', n, coalesce(
      (select record from records where arrival = (select arrival from bodies where id = given.id)
        and (destination, bucket % share_count) is not distinct from (name, share_index)),
      (select record from purged_keys where id = given.id and destination = name and bucket % share_count = share_index))
    from unnest(ids) with ordinality as given (id, n);
  end if;
  if entities is not null then
    return query select 'marks', n, found.record from unnest(entities, entity_members) with ordinality as given (entity, member, n),
      lateral (select record from marks where destination = coalesce(member, name) and entity = given.entity limit 1) as found;
  end if;
  if wanted_keys is not null then
    return query select 'keys', n, found.record from unnest(wanted_keys, key_members) with ordinality as given (key, member, n),
      lateral (select record from keys where destination = coalesce(member, name) and key = given.key limit 1) as found;
  end if;
  if subjects is not null then
    return query select 'troubles', n, found.record from unnest(subjects) with ordinality as given (subject, n),
      lateral (select record from troubles where destination = name and subject = given.subject limit 1) as found;
  end if;
  if member_names is not null then
    return query select 'members', n, (select m.record from members as m where m.name = given.member)
    from unnest(member_names) with ordinality as given (member, n);
  end if;
  if body_arrivals is not null then
    return query select 'bodies', n, (
      select encode(${bodyOf('b')}, 'base64') from bodies as b where arrival = given.arrival)
    from unnest(body_arrivals) with ordinality as given (arrival, n);
  end if;
  if reply_arrivals is not null then
    return query select 'replies', n, (select encode(bytes, 'base64') from replies where arrival = given.arrival)
    from unnest(reply_arrivals) with ordinality as given (arrival, n);
  end if;
end $$;

create function troubles_after(name text, share_index integer, share_count integer, after text, max_count integer)
returns setof troubles language sql stable ${PINNED} as $$
  select * from troubles where destination = name and subject > after and bucket % share_count = share_index
  order by subject limit max_count;
$$;

create function attempts_of(message bigint) returns text language plpgsql stable ${PINNED} as $$
begin
  return (select string_agg(record, ',' order by number) from attempts where arrival = message);
end $$;

create function whole_message(wanted text, has_bytes boolean)
returns table (record text, attempts text, body text, reply text) language plpgsql stable ${PINNED} as $$
begin
  return query select (select r.record from records as r where r.arrival = b.arrival),
    case when has_bytes then attempts_of(b.arrival) end,
    case when has_bytes then encode(${bodyOf('b')}, 'base64') end,
    (select encode(bytes, 'base64') from replies where arrival = b.arrival and has_bytes)
  from bodies as b where b.id = wanted;
end $$;
`;
