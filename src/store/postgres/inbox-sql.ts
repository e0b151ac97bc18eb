// The inbox's statements. Values are written into them, since several can share a round trip only without parameters.
import { createHash } from 'node:crypto';
import pg from 'pg';
import type { Claim, Entry, SharedInboxSettings } from '../inbox.js';

export const SWEEP_PAGE = 1000;

/** By what becomes of the effect's writes. */
const LEAVE_SAVEPOINT = {
  none: '',
  kept: 'release savepoint lastword_effect;',
  undone: 'rollback to savepoint lastword_effect;',
};

export interface EntryRow {
  id: string;
  digest: string | null;
  startedAt: number;
  done: string | null;
}

/** The hex of a row's `id`. */
export const idOf = (name: string): string => createHash('sha256').update(name).digest('hex');

export const toEntry = ({ digest, startedAt, done }: EntryRow): Entry => ({
  digest: digest ?? undefined,
  startedAt,
  done: done === null ? undefined : JSON.parse(done),
});

const id = (name: string | undefined): string =>
  name === undefined ? 'null' : `decode('${idOf(name)}', 'hex')`;
const text = (value: string | undefined): string => (value === undefined ? 'null' : pg.escapeLiteral(value));

export class InboxSql {
  readonly #schema: string;
  readonly #settings: SharedInboxSettings;

  constructor(schema: string, settings: SharedInboxSettings) {
    this.#schema = schema;
    this.#settings = settings;
  }

  entries(keys: (string | undefined)[]): string {
    return `select encode(id, 'hex') as id, digest, started_at as "startedAt", done from ${this.#schema}.inbox_entries
      where id in (${keys.map(id)}) and (expires_at is null or expires_at > statement_timestamp())`;
  }

  /** The server's timeouts end the transaction of a replica that is frozen or cut off. Shorter ones are kept. */
  begin(): string {
    const { effectTimeoutMs } = this.#settings;
    return `begin isolation level read committed;
      select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
      select set_config(name, '${effectTimeoutMs}', true)
      from unnest(array['idle_in_transaction_session_timeout', 'statement_timeout']) as name
      where current_setting(name)::interval not between '1 ms' and '${effectTimeoutMs} ms'`;
  }

  /** Two names that shared a lock would only take turns. */
  tryLock({ key, fence }: Claim): string {
    const names = [key && `key ${key}`, fence && `entity ${fence.entity}`].filter(Boolean);
    const locks = names.map((name) => `'x${idOf(`${this.#schema} ${name}`).slice(0, 16)}'::bit(64)::bigint`);
    return `select ${locks.map((lock) => `pg_try_advisory_xact_lock(${lock})`).join(' and ')} as "isLocked"`;
  }

  /** It is a statement of its own after the locks, so that it sees what their last holder committed. */
  read({ key, fence }: Claim): string {
    return `select entry.*, (select sequence from ${this.#schema}.inbox_fences where id = ${id(fence?.entity)})
      from (select) as one left join (${this.entries([key])}) as entry on true`;
  }

  /** The fence comes before the savepoint, so that it stays raised when the effect is rolled back. */
  start({ key, fence }: Claim, entry: Entry | undefined): string {
    const raise =
      fence &&
      `insert into ${this.#schema}.inbox_fences values (${id(fence.entity)}, ${fence.sequence})
        on conflict (id) do update set sequence = excluded.sequence;`;
    return `${raise ?? ''} savepoint lastword_effect; ${this.#save(key, entry)}`;
  }

  /** Leaving the savepoint fails if the effect has aborted or ended the transaction, which `commit` would hide. */
  finish({ key }: Claim, entry: Entry | undefined, writes: keyof typeof LEAVE_SAVEPOINT): string {
    return `${LEAVE_SAVEPOINT[writes]} ${this.#save(key, entry)} commit`;
  }

  abandon(isStarted: boolean): string {
    return isStarted ? `${LEAVE_SAVEPOINT.undone} commit` : 'rollback';
  }

  /** A row that is locked belongs to a key that is running again, or to another replica's sweep. */
  sweep(): string {
    const table = `${this.#schema}.inbox_entries`;
    return `delete from ${table} where id = any(array(
      select id from ${table} where expires_at <= now() order by expires_at limit ${SWEEP_PAGE} for update skip locked
    )) returning 1`;
  }

  #save(key: string | undefined, entry: Entry | undefined): string {
    if (!entry) return '';
    const { digest, startedAt, done } = entry;
    const expiry = done ? `clock_timestamp() + ${this.#settings.retentionMs} * interval '1 ms'` : 'null';
    return `insert into ${this.#schema}.inbox_entries
      values (${id(key)}, ${text(digest)}, ${startedAt}, ${text(done && JSON.stringify(done))}, ${expiry})
      on conflict (id) do update set (digest, started_at, done, expires_at) =
        (excluded.digest, excluded.started_at, excluded.done, excluded.expires_at);`;
  }
}
