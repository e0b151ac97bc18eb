-- Replicas that start together take turns here.
select pg_advisory_xact_lock(hashtext('shop'));

create table if not exists orders (
  id integer primary key,
  email text not null,
  status text not null default 'placed',
  revision integer not null default 1
);

-- Every change of an order goes to the CRM, whichever program makes it.
create or replace function tell_crm() returns trigger language plpgsql as $$
begin
  if tg_op = 'UPDATE' then new.revision = old.revision + 1; end if;
  perform lastword.send(destination => 'crm', body => to_jsonb(new));
  return new;
end $$;

drop trigger if exists tell_crm on orders;
create trigger tell_crm before insert or update on orders for each row execute function tell_crm();
