import type { FaultKind, MessageState } from '../../machines/message.js';
import { invalidOption } from './errors.js';
import type { Health } from './health.js';
import type { Gap } from './message.js';
import type { Time } from './options.js';

export interface MessageFilter<Name extends string = string> {
  destination?: Name;
  entity?: string | number | bigint;
  state?: MessageState | readonly MessageState[];
  /** The kind of fault. */
  kind?: FaultKind;
  /** The code of the fault. Empty for a fault that has none. A last `…` stands for any rest. */
  code?: string;
  /**
   * The reason of the fault, as `faults` gives it: `Order # is locked`, or `Order …` for all that begin so. One with a
   * digit is an `invalid_option`, since it names one message and its pattern would match many.
   */
  reason?: string;
  /** Accepted at or after this time. */
  since?: Time;
  /** Accepted before this time. */
  until?: Time;
}

/** Chooses among the messages that have been delivered. */
export type ReplayFilter<Name extends string = string> = Omit<
  MessageFilter<Name>,
  'state' | 'kind' | 'code' | 'reason'
>;

export interface ListFilter<Name extends string = string> extends MessageFilter<Name> {
  /** The topic that they were published to. */
  topic?: string;
  /** By arrival. Default `'newest'`. */
  order?: 'newest' | 'oldest';
  /** Default 100, at most 1,000. */
  limit?: number;
  cursor?: string;
}

export interface TransitionFilter<Name extends string = string> {
  /** The last `seq` already seen. 0 is the beginning; without it, the stream starts now. */
  after?: number;
  destination?: Name;
  entity?: string | number | bigint;
  id?: string;
  /** The state that is entered. */
  state?: MessageState | readonly MessageState[];
  /** Ends the stream. */
  signal?: AbortSignal;
  /** Called for transitions that retention removed, or a restore lost. Without it, a gap throws `stream_gap`. */
  onGap?: (gap: Gap) => void;
}

export interface WaitOptions {
  /** Gives up the wait, which rejects with the signal's reason. The message is not affected. */
  signal?: AbortSignal;
}

export interface RedriveOptions {
  /**
   * Renews the wire key even if an attempt under the old one may have been applied. That is so if any ended `unknown`
   * or still owes its callback, or if the last was answered 302 or was applied in part.
   */
  newKey?: boolean;
}

export interface MemberFilter {
  /** What the members' keys begin with. */
  prefix?: string;
  health?: Health;
  /** Whether the whole member is alerted as stuck, which it can be with any health. */
  stuck?: boolean;
  /** Default 100, at most 1,000. */
  limit?: number;
  cursor?: string;
}

/**
 * Refuses a filter such as `{ entity: undefined }`. It most likely comes from an unset variable, and would match
 * far more than was meant.
 */
export function refuseUnset(where: string, filter: unknown): void {
  const unset = Object.entries(Object(filter)).find(
    ([name, value]) => value === undefined && name !== 'state',
  );
  if (unset) throw invalidOption(where, `${unset[0]} is undefined. Leave it out to match any`);
}
