import { Socket } from 'node:net';
import pg from 'pg';
import { LastwordError } from '../../model/errors.js';
import { explain, isDropped, nameOf } from './failures.js';
import { ensureSchema, type Meta } from './migrate.js';
import type { Target } from './target.js';
import { toIdentifier } from './text.js';

const MAX_CONNECTIONS = 8;
const IDLE_TIMEOUT_MS = 2000;
const CONNECT_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_MS = 10_000;
/** It covers the wait for a connection too. The largest commit has 512 MiB. */
const QUERY_TIMEOUT_MS = 120_000;

const { BOOL, INT2, INT4, INT8, FLOAT8 } = pg.types.builtins;
const NUMBERS = new Set([INT2, INT4, INT8, FLOAT8]);
const asBoolean = (text: string): boolean => text === 't';
/** The app may have changed the global parsers. Here, all but numbers and booleans stay text. */
const types = {
  getTypeParser: (oid: number) => (NUMBERS.has(oid) ? Number : oid === BOOL ? asBoolean : String),
} as pg.CustomTypesConfig;

/** A connection that has been taken from the pool. */
export interface Connection {
  /** For a user's own queries. */
  readonly client: pg.PoolClient;
  /** As `Connections.query`. A failure does not release the connection. */
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
  /** Hands it back, or destroys it. Only the first call counts. */
  release(isBroken?: boolean): void;
}

/** The connections to one store: a pool of its own, or a share of the user's. It keeps no state in a session. */
export class Connections {
  /** Quoted, to be put into SQL. */
  readonly schema: string;
  /** How an error starts that is about this store. */
  readonly name: string;
  readonly #target: Target;
  readonly #pool: pg.Pool;
  readonly #sockets = new Set<Socket>();
  readonly #taken = new Set<Connection>();
  readonly #waiting = new Set<(error: Error) => void>();
  #kept: Promise<Connection> | undefined;
  #lastOnKept: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(target: Target, max = MAX_CONNECTIONS) {
    this.schema = toIdentifier(target.schemaName);
    this.name = nameOf(target);
    this.#target = target;
    this.#pool = typeof target.source === 'string' ? this.#newPool(target.source, max) : target.source;
  }

  /** Checks the server, and makes or migrates the schema. */
  ensureSchema(): Promise<Meta> {
    return ensureSchema(this, this.#target.schemaName);
  }

  /**
   * Runs one statement, and rejects with `store_failed`. A `Buffer` is sent in binary form. Integers and doubles come
   * back as numbers, booleans as booleans, and all else as text.
   */
  query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    // The app's own transactions can take all of its pool, and may be waiting for the broker.
    if (this.#kept && this.#isUsersPoolTaken) return this.queryOnKept(text, values);
    return this.borrow((connection) => connection.query<Row>(text, values));
  }

  /** Lends `work` a connection. If `work` fails, the connection is destroyed, which rolls back whatever it had begun. */
  async borrow<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const connection = await this.take();
    try {
      return await work(connection);
    } catch (error) {
      connection.release(true);
      throw error;
    } finally {
      connection.release();
    }
  }

  /** As `query`, on one connection that is kept from then on. Its statements take turns. */
  queryOnKept<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    const result = this.#lastOnKept.then(async () => {
      this.#kept ??= this.take();
      const kept = this.#kept;
      try {
        return await (await kept).query<Row>(text, values);
      } catch (error) {
        this.#kept = undefined;
        kept.then((connection) => connection.release(true), ignore);
        throw error;
      }
    });
    this.#lastOnKept = result.catch(ignore);
    return result;
  }

  /** For a statement that is safe to repeat. It is tried once more if its connection was dropped. */
  read<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return repeatIfDropped(() => this.query<Row>(text, values));
  }

  /** For a transaction, or to keep. The caller releases it. */
  async take(): Promise<Connection> {
    if (this.#isClosed) throw this.#closed();
    let isWanted = true;
    const connecting = new Promise<Connection>((resolve, reject) => {
      // The server can end a connection in the packet that opens it. A promise would come too late to listen for that
      // error, which would then crash the process.
      this.#pool.connect((error, client) => {
        if (!client) return reject(error);
        const connection = this.#adopt(client);
        if (!isWanted || this.#isClosed) connection.release();
        resolve(connection);
      });
    });
    try {
      return await this.#bounded(connecting, 'no connection of the pool came free');
    } finally {
      isWanted = false;
    }
  }

  /** What is in flight rejects at once. A user's pool stays open. */
  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    for (const reject of this.#waiting) reject(this.#closed());
    for (const connection of this.#taken) connection.release(true);
    if (this.#pool === this.#target.source) return;
    // Ending says goodbye to the server, and would then wait for one that may be out of reach.
    void this.#pool.end();
    for (const socket of this.#sockets) socket.destroy();
  }

  get #isUsersPoolTaken(): boolean {
    const { options, totalCount, idleCount, waitingCount } = this.#pool;
    return this.#pool === this.#target.source && options.max - totalCount + idleCount <= waitingCount;
  }

  #newPool(connectionString: string, max: number): pg.Pool {
    const pool = new pg.Pool({
      connectionString,
      fallback_application_name: 'lastword',
      max,
      idleTimeoutMillis: IDLE_TIMEOUT_MS,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
      stream: () => {
        const socket = new Socket();
        this.#sockets.add(socket);
        return socket.once('close', () => this.#sockets.delete(socket));
      },
    });
    // The pool drops an idle connection that fails, and nobody is waiting for that one.
    return pool.on('error', ignore);
  }

  #adopt(client: pg.PoolClient): Connection {
    const connection: Connection = {
      client,
      query: async <Row>(text: string, values?: unknown[]) => {
        if (!this.#taken.has(connection)) throw this.#closed();
        const { rows } = await this.#bounded(client.query({ text, values, types }), 'it did not answer');
        return rows as Row[];
      },
      release: (isBroken = false) => {
        if (!this.#taken.delete(connection)) return;
        client.release(isBroken);
        client.off('error', ignore);
      },
    };
    // The query in flight, or else the next one, reports the error.
    client.on('error', ignore);
    this.#taken.add(connection);
    return connection;
  }

  /** Rejects in our own words, and at the latest on closing or when the time is up. */
  #bounded<Result>(work: Promise<Result>, problem: string): Promise<Result> {
    return new Promise((resolve, reject) => {
      const stopWaiting = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(fail);
      };
      const fail = (error: unknown): void => {
        stopWaiting();
        reject(explain(this.#target, error));
      };
      const timer = setTimeout(fail, QUERY_TIMEOUT_MS, `${problem} within ${QUERY_TIMEOUT_MS / 1000} s`);
      this.#waiting.add(fail);
      work.then((result) => {
        stopWaiting();
        resolve(result);
      }, fail);
    });
  }

  #closed(): LastwordError {
    return new LastwordError('store_failed', `${this.name} is closed.`);
  }
}

export function repeatIfDropped<Result>(attempt: () => Promise<Result>): Promise<Result> {
  return attempt().catch((error) => (isDropped(error) ? attempt() : Promise.reject(error)));
}

function ignore(): void {}
