import type { Engine } from './engine.js';
import type { PartitionEngine } from './partition-engine.js';

/** What only a partition's owner can do. Its arguments and its result may have to travel there and back, as JSON. */
export interface Operation<Args = unknown, Result = unknown> {
  readonly name: string;
  /** If its owner is lost meanwhile, the next one may do it again. Otherwise its caller gets an error. */
  readonly isRepeatable?: boolean;
  /** It does not wait for the messages in the intake. */
  readonly isUrgent?: boolean;
  /** It waits its turn, and no urgent operation overtakes it. */
  readonly isBarrier?: boolean;
  /** It is taken while the broker closes, until the last commit. */
  readonly isTakenWhileClosing?: boolean;
  run(engine: PartitionEngine, args: Args): Promise<Result>;
  /** For arguments that JSON cannot hold. */
  pack?(args: Args): unknown;
  unpack?(packed: never): Args;
}

/** The partitions that a call is for: a message's, an entity's, a destination's, or all. */
export type Target = { id: string } | { destination?: string; entity?: string };

/** An engine that can reach every partition's owner. */
export interface Router extends Engine {
  /** Runs the operation after all earlier calls, and resolves with each partition's result. */
  ask<Args, Result>(target: Target, operation: Operation<Args, Result>, args: Args): Promise<Result[]>;
}
