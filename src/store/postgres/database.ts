import { Connections } from './connections.js';
import { type PostgresOptions, type Target, toTarget } from './target.js';

/** A store in PostgreSQL. It holds no connection, and shows no password when it is logged. */
export class PostgresDatabase {
  readonly #target: Target;

  constructor(options: PostgresOptions) {
    this.#target = toTarget(options);
  }

  /** The caller closes them. */
  connect(): Connections {
    return new Connections(this.#target);
  }
}
