import { isDeepStrictEqual } from 'node:util';
import { LastwordError } from '../../model/errors.js';
import {
  type Claim,
  type EffectContext,
  type Entry,
  type Hold,
  type InboxTransaction,
  OVERTAKEN,
} from '../inbox.js';
import type { Connection } from './connections.js';
import { causeCodeOf } from './failures.js';
import { type EntryRow, type InboxSql, toEntry } from './inbox-sql.js';

const ENDED_BY_EFFECT =
  'The effect has ended its transaction. Leave commit and rollback to the inbox, and use savepoints.';

/** By the SQLSTATE with which the commit fails. */
const MISUSES: Record<string, string> = {
  '25P02':
    'A statement of the effect failed, so its transaction was rolled back. Let the effect throw, or use a savepoint.',
  '25P01': ENDED_BY_EFFECT,
  '3B001': ENDED_BY_EFFECT,
};

/** The transaction in which one effect runs and is recorded. */
export class TransactionHold implements Hold<EffectContext> {
  readonly context: EffectContext;
  readonly #connection: Connection;
  readonly #sql: InboxSql;
  readonly #claim: Claim;
  #highestSequence: bigint | undefined;
  #isStarted = false;
  #isEnded = false;

  constructor(connection: Connection, sql: InboxSql, claim: Claim) {
    this.#connection = connection;
    this.#sql = sql;
    this.#claim = claim;
    // The client itself is not handed out, since a query that came late would run in another key's transaction.
    const query = (...args: unknown[]): unknown =>
      this.#isEnded
        ? Promise.reject(new LastwordError('invalid_state', 'The transaction has ended with its effect.'))
        : Reflect.apply(connection.client.query, connection.client, args);
    this.context = { transaction: { query } as InboxTransaction };
  }

  /** Resolves with false if another replica holds the key or the entity. */
  async begin(): Promise<boolean> {
    const [connection, claim] = [this.#connection, this.#claim];
    await connection.query(this.#sql.begin());
    const [locks] = await connection.query<{ isLocked: boolean }>(this.#sql.tryLock(claim));
    if (!locks?.isLocked) return false;
    const [row] = await connection.query<EntryRow & { sequence: string | null }>(this.#sql.read(claim));
    if (!isDeepStrictEqual(row?.id ? toEntry(row) : undefined, claim.known)) throw OVERTAKEN;
    this.#highestSequence = row?.sequence ? BigInt(row.sequence) : undefined;
    return true;
  }

  highestSequence(): bigint | undefined {
    return this.#highestSequence;
  }

  async start(entry?: Entry): Promise<void> {
    await this.#connection.query(this.#sql.start(this.#claim, entry));
    this.#isStarted = true;
  }

  finish(entry?: Entry, isRefusal = false): Promise<void> {
    const writes = isRefusal ? 'undone' : 'kept';
    return this.#end(this.#sql.finish(this.#claim, entry, this.#isStarted ? writes : 'none')).catch(
      (error) => {
        const misuse = MISUSES[causeCodeOf(error) ?? ''];
        throw misuse ? new LastwordError('store_failed', misuse) : error;
      },
    );
  }

  /** It never rejects, since dropping the connection rolls back too. */
  async undo(): Promise<void> {
    if (!this.#isEnded) await this.#end(this.#sql.abandon(this.#isStarted)).catch(() => {});
  }

  /** Rolls back without waiting for the effect's statement or for the server. */
  drop(): void {
    this.#isEnded = true;
    this.#connection.release(true);
  }

  async #end(statement: string): Promise<void> {
    this.#isEnded = true;
    try {
      await this.#connection.query(statement);
      this.#connection.release();
    } catch (error) {
      this.drop();
      throw error;
    }
  }
}
