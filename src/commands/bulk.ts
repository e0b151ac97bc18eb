import type { Engine } from '../engine/engine.js';
import { cancel, decideOn } from '../engine/inputs/operator.js';
import { Snapshot } from '../engine/inputs/selection.js';
import type { Interceptor } from '../engine/loop/runtime.js';
import type { Criteria } from '../input/filters.js';
import type { Tally } from '../model/api.js';
import { isRefusal } from '../model/errors.js';
import { matches, search } from '../queries/list.js';

/** How many messages one commit of a bulk command takes. */
const BULK_STEP = 64;

/** A command on the messages that match at the moment when it is made, however they change while it runs. */
export class BulkCommand {
  readonly #engine: Engine;
  readonly #criteria: Criteria;
  readonly #asOf: Snapshot;
  readonly #tally: Tally = { count: 0, refused: 0 };
  /** Those that were dealt with out of turn or refused, so that none is counted twice. */
  readonly #done = new Set<string>();

  constructor(engine: Engine, criteria: Criteria) {
    engine.assertOpen();
    this.#engine = engine;
    this.#criteria = criteria;
    this.#asOf = new Snapshot(engine);
  }

  /** Runs the command on each message, a commit at a time. */
  async run(command: (id: string) => void, order: 'oldest' | 'newest' = 'oldest'): Promise<Tally> {
    const engine = this.#engine;
    let cursor: string | undefined;
    do {
      const listing = { ...this.#criteria, order, limit: Math.min(BULK_STEP, engine.stepsPerRound), cursor };
      const page = await engine.read(() => search(engine, listing, this.#asOf));
      const ids = page.items.map(({ id }) => id);
      await decideOn(engine, ids, () => {
        for (const id of ids) if (!this.#done.has(id)) this.#apply(command, id);
      });
      cursor = page.cursor;
    } while (cursor !== undefined);
    return this.#tally;
  }

  /**
   * None of the messages may leave meanwhile, so one that is about to is cancelled then. The newest go first: a
   * cancel that is cut short then leaves the start of an entity's line, and not its end without the start.
   */
  async cancel(): Promise<Tally> {
    const { interceptors } = this.#engine.runtime;
    const command = (id: string): void => cancel(this.#engine, id);
    const intercept: Interceptor = (message) => {
      const record = message.record();
      if (this.#done.has(record.id) || !matches(record, this.#criteria, this.#asOf)) return false;
      this.#done.add(record.id);
      return this.#apply(command, record.id);
    };
    interceptors.add(intercept);
    try {
      return await this.run(command, 'newest');
    } finally {
      interceptors.delete(intercept);
    }
  }

  /** Returns false if the command was refused. */
  #apply(command: (id: string) => void, id: string): boolean {
    try {
      command(id);
      this.#tally.count++;
      return true;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.#tally.refused++;
      this.#done.add(id);
      return false;
    }
  }
}
