import { closed } from '../engine/engine.js';
import { codeOf, isRecoverable, LastwordError, reasonOf } from '../model/errors.js';
import type { Clock } from '../time/clock.js';
import { expelled } from './lease.js';
import type { Session } from './session.js';

/** A session that ends this soon after the last one shows a lasting failure, and not a passing one. */
const REPEAT_MS = 5000;
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;

interface Hooks {
  /** Makes a session, in place of the memberships with these ids. */
  join(former: string[]): Promise<Session>;
  joined(session: Session, wasStopped: boolean): void;
  stopped(reason: LastwordError): void;
}

/**
 * Keeps a replica in its store. When a session ends, it joins again at once, and calls wait for that. If it cannot, the
 * broker stops, calls are refused, and it goes on trying.
 */
export class Rejoiner {
  /** Absent between two sessions. */
  session: Session | undefined;
  /** Why calls are refused. */
  stopped: LastwordError | undefined;
  readonly #clock: Clock;
  readonly #hooks: Hooks;
  /** Memberships that have ended, and may still be in the store. */
  readonly #former: string[] = [];
  readonly #waiting: { resolve(session: Session): void; reject(error: unknown): void }[] = [];
  #joining: Promise<void> | undefined;
  #failedAt = Number.NEGATIVE_INFINITY;
  #waitMs = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, hooks: Hooks) {
    this.#clock = clock;
    this.#hooks = hooks;
  }

  /** The present session, or the one that is being made. */
  async current(): Promise<Session> {
    if (this.stopped) throw this.stopped;
    return this.session ?? new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  /** A read that the end of a session has cut off is made once more, in the next. */
  async read<Result>(read: (session: Session) => Promise<Result>): Promise<Result> {
    const session = await this.current();
    try {
      return await read(session);
    } catch (error) {
      if (!session.hasEnded) throw error;
      return read(await this.current());
    }
  }

  async open(): Promise<void> {
    this.#adopt(await this.#hooks.join(this.#former));
  }

  /** A session has ended, which may be one that never became the present one. */
  noteEnd(session: Session, reason: LastwordError): void {
    this.#former.push(session.store.replica);
    if (session !== this.session) return;
    this.session = undefined;
    const isRepeat = this.#clock.monotonic() - this.#failedAt < REPEAT_MS;
    if (!isRepeat) this.#waitMs = 0;
    if (isRepeat || reason.code !== 'store_failed') this.#tryLater(reason);
    else this.#rejoin();
    this.#failedAt = this.#clock.monotonic();
  }

  /** From now on calls are refused, and no session is made. */
  async close(): Promise<void> {
    this.#cancelTimer?.();
    this.#stop(closed());
    await this.#joining;
  }

  #rejoin(): void {
    this.#joining = this.#hooks
      .join(this.#former)
      .then((session) => (this.#isClosed ? session.leave() : this.#adopt(session)))
      .catch((error) => this.#tryLater(error));
  }

  get #isClosed(): boolean {
    return codeOf(this.stopped) === 'broker_closed';
  }

  #adopt(session: Session): void {
    // It may have ended just before, and `noteEnd` has then passed it over.
    if (session.hasEnded) throw expelled();
    const wasStopped = this.stopped !== undefined;
    [this.session, this.stopped] = [session, undefined];
    for (const { resolve } of this.#waiting.splice(0)) resolve(session);
    this.#hooks.joined(session, wasStopped);
  }

  #tryLater(error: unknown): void {
    if (this.#isClosed) return;
    this.#failedAt = this.#clock.monotonic();
    // Damage does not heal, and neither does a schema that a newer release has migrated.
    if (codeOf(error) === 'store_damaged' || codeOf(error) === 'store_too_new') {
      this.#stop(error as LastwordError);
      return;
    }
    const reason = isRecoverable(error) ? (error as LastwordError) : rejoining(error);
    if (this.stopped) this.stopped = reason;
    else this.#stop(reason);
    this.#waitMs = Math.min(Math.max(2 * this.#waitMs, FIRST_WAIT_MS), LONGEST_WAIT_MS);
    this.#cancelTimer = this.#clock.setTimer(this.#waitMs, () => this.#rejoin());
  }

  #stop(reason: LastwordError): void {
    this.stopped = reason;
    for (const { reject } of this.#waiting.splice(0)) reject(reason);
    this.#hooks.stopped(reason);
  }
}

function rejoining(cause: unknown): LastwordError {
  const reason = reasonOf(cause).replace(/\.$/, '');
  return new LastwordError(
    'store_failed',
    `The broker has stopped, and is joining its store again: ${reason}.`,
    { cause },
  );
}
