import type { Submission } from '../../input/submission.js';
import type { Alert } from '../../model/health.js';
import type { OutcomeKind } from '../../model/message.js';
import type { Clock } from '../../time/clock.js';
import type { SteadyClock } from '../../time/steady-clock.js';
import type { Destination } from '../../transports/destination.js';
import type { Step } from './chart.js';
import type { Needs } from './needs.js';
import type { Occupancy } from './occupancy.js';
import type { Scheduler } from './scheduler.js';
import type { WorkingSet } from './working-set.js';

/** Told of every step of every machine, as it is decided. */
export type Observer = (actor: object, step: Step) => void;

/** Told how long things take. */
export interface Meter {
  attempt(destination: string, outcome: OutcomeKind, durationMs: number): void;
  commit(durationMs: number): void;
}

/** Where receivers call back. */
export interface CallbackEndpoint {
  /** The public address of the server, if one was given. */
  readonly baseUrl: (() => string) | undefined;
  /** The servers and mounts that answer there now. */
  readonly servers: Set<Served>;
}

/** A mount does not know its port. */
export interface Served {
  readonly port?: number;
  readonly prefix: string;
}

/** The engine's settings and hooks. They outlast a restart, which replaces the runtime and all its actors. */
export interface Environment {
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly definitions: Readonly<Record<string, Destination<never>>>;
  readonly maxBacklog: number;
  readonly stepsPerRound: number;
  readonly cacheBytes: number;
  readonly observers: readonly Observer[];
  readonly meter: Meter | undefined;
  readonly callbacks: CallbackEndpoint;
}

/** Something to be decided that no caller waits for, such as the end of a request. */
export interface InternalEvent {
  /** Asks for all that `decide` will touch. */
  declare(needs: Needs): void;
  decide(): void;
}

/** What the actors of one runtime share. It has no store, so no decision can read one. */
export interface Context {
  readonly environment: Environment;
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly data: WorkingSet;
  readonly scheduler: Scheduler;
  readonly occupancy: Occupancy;
  /** Decides at once if all that the event needs is loaded, and otherwise when it is. */
  handle(event: InternalEvent): void;
  /** Makes a message of the broker's own. It has no entity, so nothing has to be loaded for it. */
  admit(submission: Submission): void;
  /** Sends an alert in the commit that is being decided. */
  alert(alert: Alert): void;
}
