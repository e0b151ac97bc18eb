import type { Connections } from './connections.js';

type QueueTable = 'intake' | 'requests' | 'answers';

/** The rows of the last two are large, and few. */
const THRESHOLDS: Record<QueueTable, number> = { intake: 10_000, requests: 2000, answers: 2000 };

/** Each poll steps over the rows that a queue table has lost since its last vacuum, and autovacuum comes once a minute. */
export class Vacuum {
  readonly #connections: Connections;
  readonly #removed: Record<QueueTable, number> = { intake: 0, requests: 0, answers: 0 };
  #isRunning = false;

  constructor(connections: Connections) {
    this.#connections = connections;
  }

  noteRemoved(table: QueueTable, count: number): void {
    this.#removed[table] += count;
    if (this.#removed[table] < THRESHOLDS[table] || this.#isRunning) return;
    this.#removed[table] = 0;
    this.#isRunning = true;
    const end = (): void => {
      this.#isRunning = false;
    };
    // If it fails, or the role does not own the table, autovacuum still comes.
    this.#connections
      .query(`vacuum (skip_locked, index_cleanup on) ${this.#connections.schema}.${table}`)
      .then(end, end);
  }
}
