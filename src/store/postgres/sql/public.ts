import { limits } from '../../../model/limits.js';
import { UNROUTED } from '../../bucket.js';
import { bodyOf } from './common.js';

// What users call and read in SQL. docs/postgres.md describes it.

const OPTIONS = `partial boolean default null, idempotency_key text default null, at timestamptz default null,
  delay_ms bigint default null, expires_at timestamptz default null, headers jsonb default null`;

/** A trigger passes its columns as they are: an entity of any type, and a version that is text or of another type. */
const ENTITY_AND_TEXT = 'entity anycompatible default null::text, version text default null';
const ENTITY_AND_OTHER = 'entity anycompatible, version anyelement';

const overload = (bodyType: string, keys: string): string => `
create function send(destination text, body ${bodyType}, ${keys},
  ${OPTIONS})
returns text language sql set search_path from current as $$
  select add_raw_entry($1, $2::text, to_json($3) #>> '{}', to_json($4) #>> '{}', $5, $6, $7, $8, $9, $10);
$$;`;

const OVERLOADS = ['text', 'json', 'jsonb'].flatMap((type) => [
  overload(type, ENTITY_AND_TEXT),
  overload(type, ENTITY_AND_OTHER),
]);

export const PUBLIC = `
-- As in a broker: the time in base 36, and 14 random characters.
create function new_id() returns text language sql set search_path from current as $$
  select string_agg(substr('0123456789abcdefghijklmnopqrstuvwxyz', 1 + (digit % 36)::integer, 1), '' order by place)
  from (select database_time()::bigint as now, sha256(uuid_send(gen_random_uuid())) as random offset 0) as given,
    generate_series(0, 21) as place,
    lateral (select case when place < 8 then now / (36 ^ (7 - place))::bigint
      else get_byte(random, place) * 256 + get_byte(random, (place + 14) % 32) end as digit) as each;
$$;

create function add_raw_entry(destination text, body text, entity text, version text,
  ${OPTIONS})
returns text language plpgsql set search_path from current as $$
declare
  new_id text := new_id();
  home text := case when ascii(destination) = 1 then chr(1) || '0:' || destination else destination end;
  member text;
begin
  if coalesce(octet_length(destination), 0) not between 1 and ${limits.keyBytes} then
    raise exception 'send(): destination: expected a name of 1 to ${limits.keyBytes} bytes';
  end if;
  if body is null then raise exception 'send(): the body is null'; end if;
  if octet_length(body) > ${limits.bodyBytes} then
    raise exception 'send(): the body is over the limit of ${limits.bodyBytes} bytes. Split it, or send a link to it';
  end if;
  if home ~ '^[^/]+/.' then
    if exists (select from partitions as p where p.destination = split_part(home, '/', 1) and p.index = 0 and p.is_group) then
      member := destination;
      home := split_part(home, '/', 1);
    end if;
  end if;
  insert into intake (id, destination, is_raw, bucket, body, fields) values (
    new_id,
    home,
    true,
    coalesce(get_byte(sha256(convert_to(coalesce(member, entity), 'UTF8')), 0), ${UNROUTED}),
    convert_to(body, 'UTF8'),
    json_strip_nulls(json_build_object('member', member, 'entity', entity, 'version', version, 'partial', partial,
      'idempotencyKey', idempotency_key, 'at', at, 'delayMs', delay_ms, 'expiresAt', expires_at, 'headers', headers)));
  return new_id;
end $$;
${OVERLOADS.join('')}

-- A record may hold a NUL or half of a surrogate pair, which SQL's JSON cannot.
create function readable(record text) returns jsonb language sql immutable as $$
  select regexp_replace(replace(record, E'\\\\\\\\', E'\\\\u005c'),
    E'\\\\\\\\u(0000|d[89a-f]..)', E'\\\\\\\\ufffd', 'g')::jsonb;
$$;

create view messages as
select b.id, coalesce(r.member, r.destination) as destination, b.entity, each ->> 'version' as version, r.state,
  coalesce((each #>> '{attempt,number}')::integer, 0) as attempts,
  to_timestamp(r.accepted_at / 1000) as accepted_at, to_timestamp((each ->> 'updatedAt')::float8 / 1000) as updated_at,
  r.fault_kind, nullif(r.fault_code, '') as fault_code, each #>> '{fault,reason}' as fault_reason,
  each ->> 'idempotencyKey' as idempotency_key, each ->> 'contentType' as content_type,
  ${bodyOf('b')} as body
from records as r join bodies as b using (arrival), readable(r.record) as each;

create view entities as
select destination, entity, each #>> '{sent,id}' as sent_id, each #>> '{sent,version}' as sent_version,
  each #>> '{complete,id}' as complete_id, each #>> '{complete,version}' as complete_version
from marks, readable(record) as each;
`;
