// What users are told of a destination's health. Times are milliseconds since the epoch.

export const healths = ['ok', 'failing', 'held', 'paused'] as const;

/**
 * `failing`: work waits, and the latest attempts all failed. `held`: nothing may leave, because of a `Retry-After`, a
 * callback endpoint that is not served, or a destination that is not configured.
 */
export type Health = (typeof healths)[number];

export interface Failure {
  at: number;
  /** The cause in short: `ECONNREFUSED`, `timeout`, `HTTP 503`. */
  code: string;
  reason: string;
}

/** A change has not arrived within `stuckAfterMs`, or what was stuck has caught up. */
export interface Alert {
  readonly type: 'stuck' | 'unstuck';
  readonly destination: string;
  /** With neither this nor `id`, the alert is about the whole destination. */
  readonly entity?: string;
  /** The id of the stuck message, if that message has no entity. */
  readonly id?: string;
  /** When the oldest change that had not arrived was accepted, or fell due. */
  readonly since: number;
  /** Absent if no attempt has failed, as when a backlog only drains too slowly. */
  readonly lastFailure?: Failure;
}

/** A problem that an operator should know of, and that no call has thrown an error for. */
export interface Warning {
  readonly code:
    | 'delivery_failed'
    | 'stuck'
    | 'destination_missing'
    | 'destination_paused'
    | 'endpoint_not_served'
    | 'callback_url_not_served'
    | 'partitions_lost'
    | 'unheard_error';
  readonly message: string;
  readonly destination?: string;
}
