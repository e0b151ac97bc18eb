import { createHash } from 'node:crypto';
import { LastwordError, quote, reasonOf } from '../model/errors.js';
import { toPayload } from '../model/payload.js';
import type { Clock } from '../time/clock.js';
import type { Entry, InboxStore } from './inbox-store.js';
import { KeyedMutex } from './keyed-mutex.js';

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

export interface Policy {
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
export const INTERRUPTED: unique symbol = Symbol('interrupted');

/** The scope's length comes first, so that names in different scopes can never collide. */
const scoped = (name: string, scope = ''): string => `${scope.length}:${scope}${name}`;

/** Runs each key's effect once. */
export class Runner {
  readonly #store: InboxStore;
  readonly #clock: Clock;
  readonly #policy: Policy;
  readonly #keyLocks = new KeyedMutex();
  readonly #entityLocks = new KeyedMutex();

  constructor(store: InboxStore, clock: Clock, policy: Policy) {
    this.#store = store;
    this.#clock = clock;
    this.#policy = policy;
  }

  run(call: Call, effect: () => unknown): Promise<unknown> {
    const { key, scope, payload } = call;
    if (key === undefined) return this.#fenced(call, () => this.#store.committed().then(effect));
    const digest =
      payload === undefined
        ? undefined
        : createHash('sha256').update(toPayload(payload).bytes).digest('base64url');
    return this.#keyLocks.runExclusive(scoped(key, scope), () => this.#once(key, call, digest, effect));
  }

  async removeExpired(): Promise<void> {
    for (;;) {
      const keys = (await this.#store.expired(this.#store.now())).filter(
        (key) => !this.#keyLocks.isLocked(key),
      );
      if (keys.length === 0) return;
      // A key may have run again since it expired, so each is looked up before it is removed.
      for (const key of keys) this.#store.setEntry(key, this.#entry(key));
      await this.#store.committed();
    }
  }

  async drained(): Promise<void> {
    await Promise.all([this.#keyLocks.drained(), this.#entityLocks.drained()]);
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
      // After a failed write the result may be in memory only. This then rejects, so that it is not returned.
      await this.#store.committed();
      return structuredClone(known.done.result);
    }
    if (known) {
      const resolution = await this.#policy.onInterrupted({ key, scope, startedAt: known.startedAt });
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
        if (error !== INTERRUPTED) await this.#save(id, known);
        throw error;
      }
      return this.#finish(id, entry, result);
    });
  }

  /** Runs `task` under the entity's lock. The new fence reaches the disk in the commit that precedes the effect. */
  #fenced({ fence, scope }: Call, task: () => Promise<unknown>): Promise<unknown> {
    if (!fence) return task();
    const { entity, sequence } = fence;
    const id = scoped(entity, scope);
    return this.#entityLocks.runExclusive(id, async () => {
      if (sequence < (this.#store.fence(id) ?? sequence)) {
        throw new LastwordError(
          'stale_request',
          `A newer request for the entity ${quote(entity)} has run, so this one is not applied.`,
        );
      }
      this.#store.setFence(id, sequence);
      return task();
    });
  }

  /** Saves the result, and returns it parsed from JSON, so that the first caller gets the same as a repeat. */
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
    this.#store.setEntry(key, entry);
    return this.#store.committed();
  }

  #entry(key: string): Entry | undefined {
    const entry = this.#store.entry(key);
    return entry?.done && entry.expiresAt <= this.#store.now() ? undefined : entry;
  }

  #expiry(): number {
    return Math.ceil(this.#store.now() + this.#policy.retentionMs);
  }
}

function interrupted(key: string): LastwordError {
  return new LastwordError(
    'outcome_unknown',
    `The request with the key ${quote(key)} was cut off before its result was saved, and may have taken effect. ` +
      'Check that, then send it under a new key, or let onInterrupted decide.',
  );
}
