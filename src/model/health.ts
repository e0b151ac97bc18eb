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

/**
 * A change has not arrived within `stuckAfterMs`, or what was stuck has caught up.
 *
 * An entity has an alert of its own if it fails while the receiver takes others, or if it is the only one that waits
 * and the receiver answers. An alert ends when what it covers has arrived, was cancelled, or has waited less than half
 * of `stuckAfterMs`. After opening, none is raised until an attempt has failed or a minute has passed (or
 * `stuckAfterMs`, if that is less).
 *
 * As a message, an alert is stored in the commit that raises it, bypasses selectors and `maxBacklog`, and is retried
 * like any other.
 */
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
  /**
   * - `delivery_failed`: the first failure at a destination since opening.
   * - `stuck`: each alert for a whole destination, and the first for one of its entities.
   * - `destination_missing`: the store has a backlog for a destination that is not configured. This is told on opening,
   *   or on PostgreSQL once no replica has had it for 30 s.
   * - `destination_paused`: a destination is paused on opening, as all are after a restore.
   * - `endpoint_not_served`: messages have waited 5 s for the callback endpoint.
   * - `callback_url_not_served`: a `callbackUrl` on `localhost` leads to none of the broker's servers.
   * - `partitions_lost`: a replica has lost its lease or its connection, and has joined again.
   * - `unheard_error`: an `error` event had no listener.
   */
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
