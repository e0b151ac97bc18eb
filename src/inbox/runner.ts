import { createHash } from 'node:crypto';
import type { Clock } from '../engine/clock.js';
import { LastwordError, quote, reasonOf } from '../model/errors.js';
import { toPayload } from '../model/payload.js';
import type { Book, Entry } from './book.js';
import { Turns } from './turns.js';

export interface OnceOptions {
  /** What the key stands for: a string, bytes or a JSON value. Another payload under the same key is refused. */
  payload?: unknown;
  /** Runs one call at a time for the entity, and refuses a sequence lower than one that has run. */
  fence?: { entity: string; sequence: number | bigint | string };
  /** Keys and entities of different scopes have nothing to do with each other. */
  scope?: string;
}

/** A call that began, and whose end is not on disk: the process died before, during or just after its effect. */
export interface Interrupted {
  key: string;
  scope: string | undefined;
  startedAt: number;
}

/** Run it again, refuse it as `outcome_unknown`, or take it as done with this result. */
export type Resolution = 'run' | 'refuse' | { result: unknown };

export interface Rules {
  retentionMs: number;
  onInterrupted(interrupted: Interrupted): Resolution | Promise<Resolution>;
}

export interface Call {
  /** Without a key, the call is only fenced. */
  key?: string;
  scope?: string;
  payload?: unknown;
  fence?: { entity: string; sequence: bigint };
}

/** Thrown by an effect that may have been applied, but has no result. It then counts as interrupted. */
export const CUT_OFF: unique symbol = Symbol('cut off');

/** A scope follows its length, so that no name can pass for one in another scope. */
const scoped = (name: string, scope = ''): string => `${scope.length}:${scope}${name}`;

/** Runs each key's effect once. */
export class Runner {
  readonly #book: Book;
  readonly #clock: Clock;
  readonly #rules: Rules;
  readonly #keys = new Turns();
  readonly #entities = new Turns();

  constructor(book: Book, clock: Clock, rules: Rules) {
    this.#book = book;
    this.#clock = clock;
    this.#rules = rules;
  }

  run(call: Call, effect: () => unknown): Promise<unknown> {
    const { key, scope, payload } = call;
    if (key === undefined) return this.#fenced(call, () => this.#book.committed().then(effect));
    const digest =
      payload === undefined
        ? undefined
        : createHash('sha256').update(toPayload(payload).bytes).digest('base64url');
    return this.#keys.take(scoped(key, scope), () => this.#once(key, call, digest, effect));
  }

  async removeExpired(): Promise<void> {
    for (;;) {
      const keys = (await this.#book.expired(this.#book.now())).filter((key) => !this.#keys.has(key));
      if (keys.length === 0) return;
      for (const key of keys) this.#book.setEntry(key, this.#entry(key));
      await this.#book.committed();
    }
  }

  async drained(): Promise<void> {
    await Promise.all([this.#keys.drained(), this.#entities.drained()]);
  }

  async #once(key: string, call: Call, digest: string | undefined, effect: () => unknown): Promise<unknown> {
    const { scope } = call;
    const id = scoped(key, scope);
    const known = this.#entry(id);
    if (known?.digest !== undefined && digest !== undefined && known.digest !== digest) {
      throw new LastwordError(
        'idempotency_conflict',
        `The key ${quote(key)} was used for another payload. Give each request a key of its own.`,
      );
    }
    if (known?.done) {
      // After a failed write the result may be in memory only.
      await this.#book.committed();
      return structuredClone(known.done.result);
    }
    if (known) {
      const resolution = await this.#rules.onInterrupted({ key, scope, startedAt: known.startedAt });
      if (typeof resolution === 'object' && resolution && 'result' in resolution)
        return this.#finish(id, known, resolution.result);
      if (resolution !== 'run') throw interrupted(key);
    }

    return this.#fenced(call, async () => {
      const entry: Entry = { digest, startedAt: this.#clock.now(), expiresAt: this.#expiry() };
      await this.#save(id, entry);
      let result: unknown;
      try {
        result = await effect();
      } catch (error) {
        if (error !== CUT_OFF) await this.#save(id, known);
        throw error;
      }
      return this.#finish(id, entry, result);
    });
  }

  /** The fence rises in the commit that `task` makes before its effect. */
  #fenced({ fence, scope }: Call, task: () => Promise<unknown>): Promise<unknown> {
    if (!fence) return task();
    const { entity, sequence } = fence;
    const id = scoped(entity, scope);
    return this.#entities.take(id, async () => {
      if (sequence < (this.#book.fence(id) ?? sequence)) {
        throw new LastwordError(
          'stale_request',
          `A newer request for the entity ${quote(entity)} has run, so this one is not applied.`,
        );
      }
      this.#book.setFence(id, sequence);
      return task();
    });
  }

  /** The first caller gets what a repeat will: the result as it comes back from JSON. */
  async #finish(key: string, entry: Entry, result: unknown): Promise<unknown> {
    let text: string;
    try {
      text = JSON.stringify({ result });
    } catch (error) {
      throw new LastwordError(
        'invalid_body',
        `The effect ran, but its result is not JSON and cannot be saved: ${reasonOf(error)}`,
      );
    }
    await this.#save(key, { ...entry, expiresAt: this.#expiry(), done: JSON.parse(text) });
    return JSON.parse(text).result;
  }

  #save(key: string, entry: Entry | undefined): Promise<void> {
    this.#book.setEntry(key, entry);
    return this.#book.committed();
  }

  #entry(key: string): Entry | undefined {
    const entry = this.#book.entry(key);
    return entry?.done && entry.expiresAt <= this.#book.now() ? undefined : entry;
  }

  #expiry(): number {
    return Math.ceil(this.#book.now() + this.#rules.retentionMs);
  }
}

function interrupted(key: string): LastwordError {
  return new LastwordError(
    'outcome_unknown',
    `The request with the key ${quote(key)} was cut off before its result was saved, and may have taken effect. ` +
      'Check that, then send it under a new key, or let onInterrupted decide.',
  );
}
