import type { DestinationState } from '../../machines/destination.js';
import type { Submission } from '../input/submission.js';
import { LastwordError } from '../model/errors.js';
import type { Alert } from '../model/health.js';
import type { Receipt, Transition } from '../model/message.js';
import type { Settings, Tuning } from '../model/settings.js';
import type { Cluster } from '../model/topology.js';
import type { Criteria } from '../store/criteria.js';
import type { Restore } from '../store/records.js';
import type { MaintainedStore, QueryStore } from '../store/store.js';
import type { Clock } from '../time/clock.js';
import type { SteadyClock } from '../time/steady-clock.js';
import type { Destination } from '../transports/destination.js';
import type { Transport } from '../transports/transport.js';
import { definitionOf, type Environment, type Served } from './base/environment.js';
import type { Expiry } from './inputs/erase.js';

export type { Step } from './base/chart.js';
export type { Placement } from './base/context.js';
export * from './base/environment.js';
export type { Member, MemberDirectory } from './base/member-directory.js';
export { failureOf } from './loop/failure.js';

/** A destination as this process knows it, which may be ahead of the store. */
export interface DestinationView {
  readonly name: string;
  readonly state: DestinationState;
  readonly settings: Settings;
  readonly isGroup: boolean;
  readonly isConfigured: boolean;
  /** Some open broker delivers its messages. */
  readonly isDelivered: boolean;
  readonly needsEndpoint: boolean;
  readonly transport: Pick<Transport, 'readsSapLog'> | undefined;
}

export type Query<Result> = (store: QueryStore & MaintainedStore) => Result | Promise<Result>;

/** Hears what the engine has done, once it is on disk. */
export interface EngineListener {
  /** While no listener wants them, a replica does not fetch the other replicas' transitions. */
  readonly wantsTransitions?: boolean;
  /** After every round, also one that changed nothing. */
  committed?(transitions: readonly Transition[], alerts: readonly Alert[]): void;
  /** Retention has removed transitions before this replica could fetch them. */
  missed?(): void;
  /** The engine is about to close, and waits for this. It must be brief, and must not reject. */
  closing?(): Promise<void>;
  /** A closing replica gives its grace period to this too: the attempts at other replicas that its callers wait for. */
  attemptsEnded?(): Promise<void>;
  /** The last commit is on disk, and the store is about to close. It must be brief, and must not reject. */
  drained?(): Promise<void>;
  /** The engine has closed or failed, and `reason` is what it now answers. */
  stopped?(reason: LastwordError): void;
  /** After a failure, the engine has started afresh from what is on disk. */
  restarted?(): void;
}

/**
 * What a broker stands on: callers send, query the store, and hear of commits. A folder has one partition, and its
 * `PartitionEngine` is the broker's engine. On a shared store it is a `Replica`, which passes each call to the owner.
 */
export abstract class Engine {
  readonly environment: Environment;
  readonly clock: Clock;
  readonly steady: SteadyClock;
  readonly listeners: EngineListener[] = [];

  protected constructor(environment: Environment) {
    this.environment = environment;
    this.clock = environment.clock;
    this.steady = environment.steady;
  }

  /** Names the store if replicas share it. Their streams are then one. */
  abstract readonly sharedStoreId: string | undefined;
  /** The last transition that is on disk, and that the listeners have been told of. */
  abstract readonly seq: number;
  abstract readonly restores: readonly Restore[];
  /** Whether the store has every transition that the calls so far will cause at once. */
  abstract readonly isCurrent: boolean;
  abstract readonly destinations: DestinationView[];

  /** Throws unless the destination is configured, or has messages in the store. For a member, this gives its group. */
  abstract destination(name: string): DestinationView;
  /** `undefined` unless this process has the member in memory. */
  abstract member(name: string): DestinationView | undefined;
  abstract assertOpen(): void;
  /** Throws unless so many more bytes of messages may wait for the disk. */
  abstract checkLoad(bytes: number): void;
  /** Accepts all of the messages or none, after all earlier calls, and resolves once they are on disk. */
  abstract send(submissions: Submission[]): Promise<Receipt[]>;
  abstract configure(name: string, tuning: Tuning): void;
  /** A server now answers callbacks, or no longer does. */
  abstract serveCallbacks(server: Served, isServing: boolean): void;
  /** Erases the messages that these transitions made final, and trims the journal. Gives how many it has got through. */
  abstract expire(expiry: Expiry): Promise<number>;
  /** The store's last transition, which a replica may not have heard of yet. */
  abstract latestSeq(): Promise<number>;
  /** For a caller who was already waiting when `close` began. */
  abstract flushEvenIfClosing(): Promise<void>;
  abstract readEvenIfClosing<Result>(query: Query<Result>): Promise<Result>;
  abstract close(graceMs: number): Promise<void>;

  /** Throws unless the destination is configured. */
  definition(name: string): Destination<never> {
    return definitionOf(this.environment, name);
  }

  /** Who shares the store. A folder has no replicas. */
  async cluster(): Promise<Cluster> {
    this.assertOpen();
    return { replicas: [], partitions: [] };
  }

  /** Criteria that a user has given, as a store takes them. Throws for an unknown destination. */
  withGroup<Given extends Criteria>(criteria: Given): Given {
    const { destination } = criteria;
    const own = destination === undefined ? undefined : this.destination(destination);
    if (!own?.isGroup) return criteria;
    return { ...criteria, group: own.name, destination: destination === own.name ? undefined : destination };
  }

  /** Resolves once all that has been asked for or decided so far is on disk. */
  async flush(): Promise<void> {
    this.assertOpen();
    return this.flushEvenIfClosing();
  }

  async read<Result>(query: Query<Result>): Promise<Result> {
    this.assertOpen();
    return this.readEvenIfClosing(query);
  }
}

export function closed(): LastwordError {
  return new LastwordError(
    'broker_closed',
    'The broker is closed. What it had accepted is on disk: open it again to carry on.',
  );
}
