import { hash } from 'node:crypto';
import { LastwordError, quote, reasonOf } from '../model/errors.js';
import { bytesOf, toPayload } from '../model/payload.js';
import { type Claim, type Entry, type Hold, type InboxStore, OVERTAKEN } from '../store/inbox.js';
import type { Clock } from '../time/clock.js';
import { KeyedMutex } from './keyed-mutex.js';
import { isSuccess, type SavedResponse } from './saved-response.js';

export interface OnceOptions {
  /**
   * What the key stands for: a string, bytes or a JSON value. Another payload under the same key is refused. Only its
   * hash is stored, and the order of its fields counts.
   */
  payload?: unknown;
  /**
   * Runs one call at a time for the entity, and refuses a sequence lower than one that has started. A sequence is a
   * whole number, a bigint or a string of digits. An entity's highest sequence never expires.
   */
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

export type OnInterrupted = (interrupted: Interrupted) => Resolution | Promise<Resolution>;

export interface Call {
  /** Without a key, the call is only fenced. */
  key?: string;
  scope?: string;
  digest?: string;
  fence?: { entity: string; sequence: bigint };
  /** The result is a wrapped handler's `SavedResponse`. */
  isResponse?: boolean;
}

export const digestOf = (payload: unknown): string | undefined =>
  payload === undefined
    ? undefined
    : hash('sha256', bytesOf(payload) ?? toPayload(payload).bytes, 'base64url');

/** Thrown by an effect that may have been applied, but has no result. It then counts as interrupted. */
export const INTERRUPTED: unique symbol = Symbol('interrupted');

/** The scope's length comes first, so that names in different scopes can never collide. */
const scoped = (name: string, scope = ''): string => `${scope.length}:${scope}${name}`;

type Effect<Context> = (context: Context) => unknown;

/** Runs each key's effect once. It keeps this process's calls apart, and the store keeps replicas apart. */
export class Runner<Context> {
  readonly #store: InboxStore<Context>;
  readonly #clock: Clock;
  readonly #onInterrupted: OnInterrupted;
  readonly #keyLocks = new KeyedMutex();
  readonly #entityLocks = new KeyedMutex();

  constructor(store: InboxStore<Context>, clock: Clock, onInterrupted: OnInterrupted) {
    this.#store = store;
    this.#clock = clock;
    this.#onInterrupted = onInterrupted;
  }

  run(call: Call, effect: Effect<Context>): Promise<unknown> {
    const { key, scope } = call;
    if (key === undefined) {
      return this.#fenced(call, {}, async (hold) => {
        const result = await perform(hold, effect);
        await hold.finish(undefined, isRefusal(call, result));
        return result;
      });
    }
    const id = scoped(key, scope);
    return this.#keyLocks.runExclusive(id, async () => {
      for (;;) {
        try {
          return await this.#once(id, key, call, effect);
        } catch (error) {
          if (error !== OVERTAKEN) throw error;
        }
      }
    });
  }

  async drained(): Promise<void> {
    await Promise.all([this.#keyLocks.drained(), this.#entityLocks.drained()]);
  }

  async #once(id: string, key: string, call: Call, effect: Effect<Context>): Promise<unknown> {
    const { scope, digest } = call;
    const known = await this.#store.entry(id);
    if (known?.digest !== undefined && digest !== undefined && known.digest !== digest) {
      throw new LastwordError(
        'idempotency_conflict',
        `The key ${quote(key)} was used for another payload. Give each request a key of its own.`,
      );
    }
    if (known?.done) return structuredClone(known.done.result);
    const claim = { key: id, known };
    if (known) {
      const resolution = await this.#onInterrupted({ key, scope, startedAt: known.startedAt });
      if (typeof resolution === 'object' && resolution && 'result' in resolution) {
        const done = asJson(resolution.result);
        await this.#store.hold(claim, (hold) => hold.finish({ ...known, done }));
        return done.result;
      }
      if (resolution !== 'run') throw interrupted(key);
    }

    return this.#fenced(call, claim, async (hold) => {
      const entry = { digest, startedAt: this.#clock.now() };
      const result = await perform(hold, effect, entry);
      const done = call.isResponse ? { result } : asJson(result);
      await hold.finish({ digest, startedAt: entry.startedAt, done }, isRefusal(call, result));
      return done.result;
    });
  }

  /** Runs `task` under a hold on the key and the entity, unless a newer call for the entity has started. */
  #fenced(
    { fence, scope }: Call,
    claim: Claim,
    task: (hold: Hold<Context>) => Promise<unknown>,
  ): Promise<unknown> {
    if (!fence) return this.#store.hold(claim, task);
    const { sequence } = fence;
    const entity = scoped(fence.entity, scope);
    return this.#entityLocks.runExclusive(entity, () =>
      this.#store.hold({ ...claim, fence: { entity, sequence } }, async (hold) => {
        if (sequence >= (hold.highestSequence() ?? sequence)) return task(hold);
        throw new LastwordError(
          'stale_request',
          `A newer request for the entity ${quote(fence.entity)} has run, so this one is not applied.`,
        );
      }),
    );
  }
}

async function perform<Context>(
  hold: Hold<Context>,
  effect: Effect<Context>,
  entry?: Entry,
): Promise<unknown> {
  await hold.start(entry);
  try {
    return await effect(hold.context);
  } catch (error) {
    if (error !== INTERRUPTED) await hold.undo();
    throw error;
  }
}

/** Whether a result says that the request was not applied. */
const isRefusal = ({ isResponse = false }: Call, result: unknown): boolean =>
  isResponse && !isSuccess((result as SavedResponse).status);

/** The result as it comes back from JSON, so that the first caller gets the same as a repeat. */
function asJson(result: unknown): { result?: unknown } {
  try {
    return JSON.parse(JSON.stringify({ result }));
  } catch (error) {
    throw new LastwordError(
      'invalid_body',
      `The effect ran, but its result is not JSON and cannot be saved: ${reasonOf(error)}`,
    );
  }
}

function interrupted(key: string): LastwordError {
  return new LastwordError(
    'outcome_unknown',
    `The request with the key ${quote(key)} was cut off before its result was saved, and may have taken effect. ` +
      'Check that, then send it under a new key, or let onInterrupted decide.',
  );
}
