import { type Settings, shareOfLimits } from '../../model/settings.js';
import { type DestinationRecord, newDestinationRecord } from '../../store/records.js';
import type { Destination } from '../../transports/destination.js';
import type { Transport } from '../../transports/transport.js';
import type { Context, Placement } from '../base/context.js';
import { needsEndpoint, settingsOf } from '../base/environment.js';

/** What waited while no broker ran gets this long to go, before it counts as stuck. */
const START_UP_MS = 60_000;

/** A destination's settings and its stored record, which all parts of its actor share. */
export abstract class DestinationCore {
  readonly name: string;
  readonly context: Context;
  /**
   * Absent for a destination that is in the store but not in the options. Its messages then stay as they are, since
   * their order, their timers and their attempts all depend on its settings.
   */
  definition: Destination<never> | undefined;
  transport: Transport | undefined;
  /** With this partition's share of the limits. */
  settings: Settings;
  /** No alert is raised before this steady time. The first failure ends the wait. */
  quietUntil: number;
  #record: DestinationRecord;

  constructor(context: Context, name: string, definition: Destination<never> | undefined) {
    this.name = name;
    this.context = context;
    this.#record = newDestinationRecord(name);
    this.definition = definition;
    this.transport = this.placement ? this.placement.transport : definition?.connect();
    this.settings = this.currentSettings();
    this.quietUntil = context.steady.now() + Math.min(START_UP_MS, this.settings.stuckAfterMs);
  }

  /** Asks the next round to visit this destination, since something about it has changed. */
  abstract markBusy(): void;

  /** The name under which it is shown and measured. For a member that is its group's. */
  get ownName(): string {
    return this.name;
  }

  /** Its place among the partitions that it is spread over. */
  get placement(): Placement | undefined {
    return this.context.placement;
  }

  /** The steady time at which its last pause ended. It is infinite during one. */
  get runningSince(): number {
    const { paused, resumedAt = Number.NEGATIVE_INFINITY } = this.#record;
    return paused ? Number.POSITIVE_INFINITY : resumedAt;
  }

  get isConfigured(): boolean {
    return this.definition !== undefined;
  }

  /** Whether its attempts are calls of a handler in this process. */
  get isLocal(): boolean {
    return this.definition?.isLocal === true;
  }

  get needsEndpoint(): boolean {
    return needsEndpoint(this.context.environment, this.settings);
  }

  get record(): Readonly<DestinationRecord> {
    return this.#record;
  }

  /** The record, for a change that goes into the next commit. */
  update(): DestinationRecord {
    this.save();
    this.markBusy();
    return this.#record;
  }

  restore(record: DestinationRecord): void {
    this.#record = record;
    this.settings = this.currentSettings();
  }

  /** The receiver has answered 410. Returns true if that is about the destination, and not about the message. */
  noteGone(): boolean {
    return false;
  }

  /** Whether the receiver has taken a message that left after the transition `seq`. */
  hasTakenSince(seq: number): boolean {
    return (this.#record.takenSeq ?? 0) > seq;
  }

  protected save(): void {
    this.context.data.putDestination(this.#record);
  }

  protected currentSettings(): Settings {
    const { environment, placement } = this.context;
    const settings = settingsOf(environment, this.name);
    return placement ? shareOfLimits(settings, placement.share) : settings;
  }
}
