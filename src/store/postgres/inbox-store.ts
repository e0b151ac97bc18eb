import { setTimeout as sleep } from 'node:timers/promises';
import { LastwordError } from '../../model/errors.js';
import {
  type Claim,
  type EffectContext,
  type Entry,
  type Hold,
  type InboxStore,
  inboxClosed,
  type SharedInboxSettings,
} from '../inbox.js';
import { Connections, repeatIfDropped } from './connections.js';
import { TransactionHold } from './inbox-hold.js';
import { Slots } from './inbox-slots.js';
import { type EntryRow, InboxSql, idOf, SWEEP_PAGE, toEntry } from './inbox-sql.js';
import type { Target } from './target.js';

/** For a pool of the inbox's own. */
const MAX_CONNECTIONS = 20;
const FIRST_PAUSE_MS = 5;
const MAX_PAUSE_MS = 250;

type Task<Result> = (hold: Hold<EffectContext>) => Promise<Result>;

export async function openInboxStore(
  target: Target,
  settings: SharedInboxSettings,
): Promise<InboxStore<EffectContext>> {
  const connections = new Connections(target, MAX_CONNECTIONS);
  try {
    await connections.ensureSchema();
  } catch (error) {
    await connections.close();
    throw error;
  }
  const { source } = target;
  const slots =
    typeof source === 'string'
      ? Slots.of(connections, MAX_CONNECTIONS)
      : Slots.of(source, source.options.max);
  return new PostgresInboxStore(connections, slots, settings);
}

/** An inbox's store that replicas share. A hold is a transaction with advisory locks on the key and the entity. */
class PostgresInboxStore implements InboxStore<EffectContext> {
  readonly isTransactional = true;
  readonly #connections: Connections;
  readonly #slots: Slots;
  readonly #sql: InboxSql;
  readonly #effectTimeoutMs: number;
  /** One for each effect that is running. */
  readonly #aborts = new Set<(error: Error) => void>();
  /** The look-up that has not been sent yet, and the one that it follows. */
  #nextLookUp: { keys: string[]; rows: Promise<Map<string, EntryRow>> } | undefined;
  #lastLookUp: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(connections: Connections, slots: Slots, settings: SharedInboxSettings) {
    this.#connections = connections;
    this.#slots = slots;
    this.#sql = new InboxSql(connections.schema, settings);
    this.#effectTimeoutMs = settings.effectTimeoutMs;
  }

  /** Look-ups go one batch at a time, which keeps their order and takes one connection. */
  async entry(key: string): Promise<Entry | undefined> {
    this.#nextLookUp ??= { keys: [], rows: this.#lastLookUp.then(() => this.#lookUp()) };
    const { keys, rows } = this.#nextLookUp;
    this.#lastLookUp = rows.catch(() => {});
    keys.push(key);
    const row = (await rows).get(idOf(key));
    return row && toEntry(row);
  }

  /** A call that waits for another replica has no connection meanwhile, so a frozen one delays only its own keys. */
  async hold<Result>(claim: Claim, task: Task<Result>): Promise<Result> {
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      const outcome = await this.#slots.run(async () => {
        const hold = await repeatIfDropped(() => this.#begin(claim));
        return hold && { result: await this.#supervise(hold, task) };
      });
      if (outcome) return outcome.result;
      await sleep(pauseMs);
    }
  }

  async sweep(): Promise<void> {
    while ((await this.#connections.query(this.#sql.sweep())).length === SWEEP_PAGE);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    for (const abort of this.#aborts) abort(inboxClosed());
    return this.#connections.close();
  }

  async #lookUp(): Promise<Map<string, EntryRow>> {
    const keys = this.#nextLookUp?.keys ?? [];
    this.#nextLookUp = undefined;
    const rows = await this.#connections.read<EntryRow>(this.#sql.entries(keys));
    return new Map(rows.map((row) => [row.id, row]));
  }

  async #begin(claim: Claim): Promise<TransactionHold | undefined> {
    if (this.#isClosed) throw inboxClosed();
    const hold = new TransactionHold(await this.#connections.take(), this.#sql, claim);
    let isHeld = false;
    try {
      isHeld = await hold.begin();
      return isHeld ? hold : undefined;
    } finally {
      if (!isHeld) await hold.undo();
    }
  }

  /** Runs the task until it ends, its time is up or the inbox closes. What it has not finished is rolled back. */
  #supervise<Result>(hold: TransactionHold, task: Task<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const stop = (): void => {
        clearTimeout(timer);
        this.#aborts.delete(abort);
      };
      const abort = (error: Error): void => {
        stop();
        hold.drop();
        reject(error);
      };
      const timer = setTimeout(() => abort(timedOut(this.#effectTimeoutMs)), this.#effectTimeoutMs);
      this.#aborts.add(abort);
      task(hold)
        .finally(() => hold.undo())
        .finally(stop)
        .then(resolve, reject);
    });
  }
}

const timedOut = (limitMs: number): LastwordError =>
  new LastwordError(
    'store_failed',
    `The effect had not committed after ${limitMs} ms, so its connection was dropped. ` +
      'Repeat the call, and raise effectTimeoutMs if the effect needs longer.',
  );
