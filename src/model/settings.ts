import { z } from 'zod';
import { count, duration, options } from './options.js';
import type { VersionFormat } from './version.js';

export interface RetryPolicy {
  /**
   * Counts all requests, the first included, and can be `Infinity`. Unless it is given, an outage does not use them up.
   */
  attempts: number;
  /** The wait after the first failure. */
  delayMs: number;
  /** Each wait is this many times the one before. */
  factor: number;
  maxDelayMs: number;
  /** The largest fraction of a wait, from 0 to 1, that is taken off it at random. */
  jitter: number;
  /**
   * The reply statuses that are retried. A failing status outside the list faults as `outcome_unknown` if the receiver
   * may still be working, and otherwise as `rejected`, a prompt 500 included. A status that you add, and that would
   * have been `rejected`, is `transient` below 500, and from 500 up `unknown` and perhaps still running.
   */
  statuses: readonly number[];
  /**
   * The error codes that are retried. Without a list, all are. A code is the system's, such as `ECONNREFUSED`, or
   * `timeout`, `unreadable_reply`, `network_error` or a proxy's `HTTP 407`. For a handler it is the thrown error's
   * `code`, or else `handler_error`.
   */
  errors?: readonly string[];
  /** The SOAP faults that are retried, by code or subcode, with or without its prefix. By default none. */
  faults?: readonly string[];
}

/**
 * While the breaker is open, either one probe leaves at a time or, if the receiver answers with errors, five trials a
 * second. If `retry.attempts` is given, only untried messages are trials and retries wait for a probe, so that an
 * outage spends few of their attempts. Where an error would fault a message that cannot be repeated, only probes go.
 *
 * Once the receiver works again, each entity that it still answers with an error can delay the others by 0.4 s, and
 * each that still times out or gets a gateway's error by two probes. A breaker that was open at a restart probes at
 * once.
 */
export interface BreakerPolicy {
  /**
   * How many different entities must fail in a row to open it. An attempt that is cut off by a crash, `close` or
   * `cancel` is no failure here, nor is a handler's `retryAfter()`.
   */
  failures: number;
  /** The longest wait between two probes. Up to that, the waits follow the retry policy's backoff. */
  maxDelayMs: number;
}

/** At most `max` attempts start in any `perMs`. */
export interface RateLimit {
  max: number;
  perMs: number;
}

/** What `configure` can change while the broker runs. */
export interface Tuning {
  /** How many attempts may be under way at once. Default 16. */
  concurrency?: number;
  rateLimit?: { max: number; perMs?: number } | false;
  /** For the whole attempt, from connecting to the reply's last byte. Default 30 s. */
  timeoutMs?: number;
  /** How long an entity's next message waits after an attempt that may still be running. Default 30 s. */
  settleMs?: number;
  /** `false` is one attempt. Fields that are left out keep their value. */
  retry?: Partial<RetryPolicy> | false;
  breaker?: Partial<BreakerPolicy> | boolean;
  /** Whether an attempt that may have been applied can be repeated. If not, it faults as `outcome_unknown`. */
  idempotent?: boolean;
  /** How long the receiver remembers a key. Later, an attempt that may have been applied is not repeated. */
  dedupeWindowMs?: number;
  /**
   * How long a change may wait to arrive before it is alerted as stuck. Default 15 minutes. The wait that a handler
   * asks for with `retryAfter()` does not count, unless the message is overdue already.
   */
  stuckAfterMs?: number;
}

export interface Settings {
  readonly concurrency: number;
  readonly rateLimit: Readonly<RateLimit> | false;
  readonly timeoutMs: number;
  readonly settleMs: number;
  readonly retry: Readonly<RetryPolicy>;
  /** `retry.attempts` was set by the user, so the limit also applies during an outage. */
  readonly fixedAttempts: boolean;
  readonly breaker: Readonly<BreakerPolicy> | false;
  /** `'auto'`, the default for SOAP, decides for each message. */
  readonly idempotent: boolean | 'auto';
  readonly dedupeWindowMs?: number;
  readonly stuckAfterMs: number;
  readonly ordering: 'latest' | 'fifo';
  readonly versionFormat?: VersionFormat;
  readonly fence: boolean;
  readonly deadLetter?: string;
  readonly alerts?: string;
  readonly callback?: { readonly timeoutMs: number; readonly onTimeout: 'fault' | 'resend' };
}

const defaultBreaker: BreakerPolicy = Object.freeze({ failures: 20, maxDelayMs: 30_000 });

export const defaultSettings: Settings = Object.freeze({
  concurrency: 16,
  rateLimit: false,
  timeoutMs: 30_000,
  settleMs: 30_000,
  // About five hours in all, for a message that fails while the receiver takes others.
  retry: Object.freeze({
    attempts: 40,
    delayMs: 1000,
    factor: 2,
    maxDelayMs: 600_000,
    jitter: 0.2,
    // 499 and those from 520 are not standard. Cloudflare and other gateways send them.
    statuses: Object.freeze([
      401, 407, 408, 425, 429, 499, 500, 502, 503, 504, 520, 521, 522, 523, 524, 525, 526, 527, 529, 530, 598,
      599,
    ]),
  }),
  fixedAttempts: false,
  breaker: defaultBreaker,
  idempotent: true,
  stuckAfterMs: 15 * 60_000,
  ordering: 'latest',
  fence: false,
});

/** What SAP's own client does: five requests, 30 s apart. */
export const sapRetry: Readonly<Partial<RetryPolicy>> = Object.freeze({
  attempts: 5,
  delayMs: 30_000,
  factor: 1,
  jitter: 0,
});

const retryOptions = options({
  attempts: z.union([count, z.literal(Number.POSITIVE_INFINITY)], {
    error: 'expected a whole number from 1',
  }),
  delayMs: duration,
  factor: z.number().min(1),
  maxDelayMs: duration,
  jitter: z.number().min(0).max(1),
  statuses: z.array(z.int().min(300).max(599)),
  errors: z.array(z.string()),
  faults: z.array(z.string()),
}).partial();

const falseOr = <Schema extends z.ZodType>(schema: Schema, example: string) =>
  z.union([z.literal(false), schema], { error: `expected false, or an object such as ${example}` });

export const tuningOptions = options({
  concurrency: count,
  rateLimit: falseOr(options({ max: count, perMs: duration.min(1).optional() }), '{ max: 10, perMs: 1000 }'),
  timeoutMs: duration.min(1),
  settleMs: duration,
  retry: falseOr(retryOptions, '{ attempts: 5 }'),
  breaker: falseOr(
    z.literal(true).or(options({ failures: count, maxDelayMs: duration }).partial()),
    '{ failures: 20 }',
  ),
  idempotent: z.boolean(),
  dedupeWindowMs: duration,
  stuckAfterMs: duration.min(1),
}).partial();

/**
 * Applies `tuning` to the settings. Only known fields are copied, since `tuning` may be a destination's options
 * with secrets.
 */
export function tune(settings: Settings, tuning: Tuning): Settings {
  const {
    retry,
    breaker,
    rateLimit,
    concurrency,
    timeoutMs,
    settleMs,
    idempotent,
    dedupeWindowMs,
    stuckAfterMs,
  } = tuning;
  return Object.freeze({
    ...settings,
    ...given({ concurrency, timeoutMs, settleMs, idempotent, dedupeWindowMs, stuckAfterMs }),
    retry: tuneRetry(settings.retry, retry === false ? { attempts: 1 } : given(retry ?? {})),
    fixedAttempts: settings.fixedAttempts || retry === false || retry?.attempts !== undefined,
    breaker: tuneBreaker(settings.breaker, breaker),
    rateLimit:
      rateLimit === undefined
        ? settings.rateLimit
        : rateLimit && Object.freeze({ max: rateLimit.max, perMs: rateLimit.perMs ?? 1000 }),
  });
}

/** The settings of one of `count` partitions. The shares add up to the destination's limits. */
export function shareOfLimits(
  settings: Settings,
  { index, count }: { index: number; count: number },
): Settings {
  const { concurrency, rateLimit } = settings;
  const share = (total: number): number => Math.max(1, Math.floor((total + count - 1 - index) / count));
  return {
    ...settings,
    concurrency: share(concurrency),
    rateLimit: rateLimit && { ...rateLimit, max: share(rateLimit.max) },
  };
}

/** Why these limits cannot be divided among so many partitions, if they cannot. */
export function indivisible({ concurrency, rateLimit }: Settings, partitions: number): string | undefined {
  const [name, limit] =
    rateLimit && rateLimit.max < concurrency
      ? ['rateLimit.max', rateLimit.max]
      : ['concurrency', concurrency];
  if (limit >= partitions) return undefined;
  return `${name} is ${limit}, and each of the ${partitions} partitions needs at least 1 of it`;
}

function tuneRetry(policy: RetryPolicy, change: Partial<RetryPolicy>): RetryPolicy {
  // An explicit `delayMs` raises an inherited `maxDelayMs` that would otherwise cap it.
  const maxDelayMs = Math.max(policy.maxDelayMs, change.delayMs ?? 0);
  return Object.freeze({ ...policy, maxDelayMs, ...change });
}

function tuneBreaker(policy: Settings['breaker'], change: Tuning['breaker']): Settings['breaker'] {
  if (change === undefined) return policy;
  return (
    change && Object.freeze({ ...(policy || defaultBreaker), ...(change === true ? {} : given(change)) })
  );
}

/** An option set to `undefined` is one that was not given. */
function given<Options extends object>(
  values: Options,
): { [Name in keyof Options]?: NonNullable<Options[Name]> } {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as object;
}
