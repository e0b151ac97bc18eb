import { LastwordError } from '../model/errors.js';
import { LEASE_MS, type Membership } from '../store/shared.js';
import type { Clock } from '../time/clock.js';

const RENEWAL_INTERVAL_MS = 1000;
/** A request that passes the check has the rest of the lease in which to reach the wire. */
const HELD_MS = LEASE_MS - 2000;
/** Intervals are counted, and not time, so that a process which was frozen first reads the answer that is waiting. */
const MAX_UNANSWERED = 5;
/** An answer that comes within this time tells the store's time well enough. */
const PROMPT_MS = 50;

interface Hooks {
  /** `time` is the store's steady time. */
  renewed(time: number): void;
  lost(error: unknown): void;
}

/** Keeps a replica's membership alive, and knows until when no other replica can have taken its partitions. */
export class Lease {
  readonly #membership: Membership;
  readonly #clock: Clock;
  readonly #hooks: Hooks;
  readonly #waiting: (() => void)[] = [];
  /** When the last renewal that succeeded was sent. The monotonic clock stands still while a machine is suspended. */
  #sentAt = { monotonic: Number.NEGATIVE_INFINITY, wall: 0 };
  #unanswered = 0;
  /** How often the first renewal may still be repeated because its answer was slow. */
  #triesForTime = 2;
  #isEnded = false;
  #cancelTimer: (() => void) | undefined;

  constructor(membership: Membership, clock: Clock, hooks: Hooks) {
    this.#membership = membership;
    this.#clock = clock;
    this.#hooks = hooks;
  }

  get isHeld(): boolean {
    const { monotonic, wall } = this.#sentAt;
    return (
      !this.#isEnded && this.#clock.monotonic() - monotonic < HELD_MS && this.#clock.now() - wall < HELD_MS
    );
  }

  /** Resolves after the next renewal, which may never come. */
  renewed(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Renews the lease now, and then each second unless a renewal is still unanswered. */
  start(): void {
    this.#cancelTimer = this.#clock.setTimer(RENEWAL_INTERVAL_MS, () => this.start());
    if (this.#unanswered++ === 0) this.#renew().catch(this.#hooks.lost);
    else if (this.#unanswered > MAX_UNANSWERED) this.#hooks.lost(silent());
  }

  end(): void {
    this.#isEnded = true;
    this.#cancelTimer?.();
  }

  async #renew(): Promise<void> {
    const sentAt = { monotonic: this.#clock.monotonic(), wall: this.#clock.now() };
    const time = await this.#membership.renew();
    if (time === undefined) throw expelled();
    if (this.#isEnded) return;
    const isStale = this.#clock.monotonic() - sentAt.monotonic > PROMPT_MS;
    // A replica that began with an old time would soon jump ahead, and so cut short every wait that it had started.
    if (isStale && this.#triesForTime-- > 0) {
      this.#unanswered = 1;
      return this.#renew();
    }
    this.#triesForTime = 0;
    this.#sentAt = sentAt;
    this.#unanswered = 0;
    this.#hooks.renewed(time);
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}

export function expelled(): LastwordError {
  return new LastwordError(
    'store_failed',
    `This replica's lease ran out: it was frozen, blocked or cut off from the database for more than ${LEASE_MS / 1000} s.`,
  );
}

export function lapsed(): LastwordError {
  return new LastwordError(
    'store_failed',
    `This replica could not renew its lease for ${HELD_MS / 1000} s: it was frozen, blocked or cut off from the database.`,
  );
}

function silent(): LastwordError {
  const seconds = (MAX_UNANSWERED * RENEWAL_INTERVAL_MS) / 1000;
  return new LastwordError('store_failed', `The database has not answered for ${seconds} s.`);
}
