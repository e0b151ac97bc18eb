import type { FaultKind } from '../../machines/message.js';

// The summaries that a dashboard is drawn from.

type ByMachine<Value> = Record<'message' | 'sequencer' | 'destination', Value>;

export interface EdgeCount {
  from: string;
  event: string;
  to: string;
  count: number;
}

export interface MachinesSummary {
  /** How many actors are in each state. Idle entities take no memory, and are not counted. */
  counts: ByMachine<Record<string, number>>;
  /** The transitions since the summary before. */
  edges: ByMachine<EdgeCount[]>;
}

/**
 * The dead letters of one destination that have one cause.
 *
 * The number of groups is bounded. Over 50 reasons of one kind and code, or over 100 codes of one kind, are merged
 * where they begin alike, as into `Customer …` or `ORDER_…`. A merged group lasts until it is empty, and a bare `…`
 * takes them all. A destination has at most 300 groups of a kind.
 */
export interface FaultGroup {
  destination: string;
  kind: FaultKind;
  /** Empty for faults that have no code, as in a filter. If it ends with `…`, it stands for all that begin like it. */
  code: string;
  /**
   * With `#` for each word that has a digit. If it ends with `…`, it stands for all reasons that begin like it. It is
   * cut at 240 characters. Where the reason only repeats an HTTP status, it is made from the start of the reply.
   */
  reason: string;
  count: number;
}

/** The outcomes of recent attempts, oldest first. The last step is the present one, and incomplete. */
export interface Activity {
  stepMs: number;
  destinations: Record<string, { succeeded: number[]; failed: number[] }>;
}
