import type { Submission } from '../../input/submission.js';
import type { Alert } from '../../model/health.js';
import type { Share } from '../../store/shared.js';
import type { Clock } from '../../time/clock.js';
import type { SteadyClock } from '../../time/steady-clock.js';
import type { Transport } from '../../transports/transport.js';
import type { Environment } from './environment.js';
import type { Needs } from './needs.js';
import type { Occupancy } from './occupancy.js';
import type { Scheduler } from './scheduler.js';
import type { WorkingSet } from './working-set.js';

/** A runtime's place in a store that replicas share. */
export interface Placement {
  readonly share: Share;
  /** False if the replica only stands in, to answer calls while nobody delivers to the destination. */
  readonly delivers: boolean;
  /** The replica's own, which stays open while partitions come and go. */
  readonly transport: Transport | undefined;
  readonly lease: {
    /** Whether it is certain that no other replica has taken over. */
    readonly isHeld: boolean;
    /** Resolves once it is held again, which may be never. */
    renewed(): Promise<void>;
  };
  /** Another partition of the destination has an alert standing for all of it. */
  readonly isAlertedElsewhere: boolean;
  /** Messages wait in the intake for room in the backlog, and nothing may get in ahead of them. */
  readonly isFull: boolean;
  owns(message: Pick<Submission, 'id' | 'destination' | 'entity' | 'idempotencyKey'>): boolean;
  /** Passes a message to another partition, in the commit that is being decided. */
  forward(submission: Submission): void;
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
  /** Absent if the runtime has the whole store to itself. */
  readonly placement: Placement | undefined;
  readonly clock: Clock;
  readonly steady: SteadyClock;
  /** The steady time by which whatever had the store before was gone. */
  readonly startedAt: number;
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
