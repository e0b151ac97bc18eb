import type { DestinationState } from '../../machines/destination.js';
import { findDirectory } from '../engine/engine.js';
import * as inputs from '../engine/inputs/destination.js';
import { endWaits } from '../engine/inputs/operator.js';
import type { Operation, Router } from '../engine/operation.js';
import { invalidOption, quote } from '../model/errors.js';
import type { DestinationStats } from '../model/message.js';
import { parseOptions } from '../model/options.js';
import { type Settings, type Tuning, tuningOptions } from '../model/settings.js';
import type { Batches } from '../model/topology.js';
import { batchesOf } from '../queries/batches.js';
import { statsOfOne } from '../queries/members.js';
import { runInBulk } from './bulk.js';
import type { SendQueue } from './send-queue.js';

interface Control {
  readonly name: string;
  /** As its entry in the broker's `stats`, which has none for a group's members. */
  stats(): Promise<DestinationStats>;
  /** The limits of its batches, and those that are in flight. */
  batches(): Promise<Batches>;
  /** Lets attempts that are under way finish, and starts no more. Survives a restart. */
  pause(): Promise<void>;
  /** Also closes an open breaker. */
  resume(): Promise<void>;
  /** Ends every backoff, every `Retry-After` and the breaker's wait. A `settleMs` wait and a pause stand. */
  retryNow(): Promise<void>;
  /** Has `resolve` asked again for a member, or for all of a group's. No later request goes by its old answer. */
  reload(): Promise<void>;
  /** Applies from the next attempt, until the broker closes. Returns the new settings. */
  configure(tuning: Tuning): Settings;
}

export interface DestinationControl extends Control {
  readonly state: DestinationState;
  readonly settings: Settings;
}

/** A member is in memory only while it has work, and only where it is delivered. `stats` can tell its state anywhere. */
export interface MemberControl extends Control {
  readonly state: DestinationState | undefined;
  readonly settings: Settings | undefined;
}

export function destinationControl(router: Router, queue: SendQueue, name: string): MemberControl {
  const { environment } = router;
  const own = router.destination(name);
  const directory = findDirectory(environment, name) ?? environment.directories.get(name);
  const isMember = own.name !== name;
  // Looked up each time, since recovering from a failed write makes new actors.
  const view = () => (isMember ? router.member(name) : router.destination(name));
  const ask = async (operation: Operation<string, void>): Promise<void> => {
    await router.ask({ destination: name }, operation, name);
  };
  return {
    name,
    get state() {
      return view()?.state;
    },
    get settings() {
      return view()?.settings;
    },
    stats: () => queue.query(() => statsOfOne(router, name), name),
    batches: () => queue.query(() => batchesOf(router, name), name),
    pause: () => ask(pause),
    resume: () => ask(resume),
    retryNow: () => ask(retryDestination),
    async reload() {
      if (!directory)
        throw invalidOption('reload()', `${quote(name)} is neither a configured group nor a member of one`);
      directory.forget(isMember ? name : undefined);
      await ask(reload);
    },
    configure(given) {
      router.assertOpen();
      const tuning = parseOptions(tuningOptions, given, 'configure()');
      if (isMember || (directory && Object.keys(tuning).some((field) => field !== 'concurrency')))
        throw invalidOption(
          'configure()',
          "only a group's concurrency can be changed. Have resolve give a member other settings, and call reload()",
        );
      router.configure(name, tuning);
      return router.destination(name).settings;
    },
  };
}

export const reload: Operation<string, void> = {
  name: 'reload',
  isRepeatable: true,
  isUrgent: true,
  async run(engine, name) {
    const group = engine.destination(name).name;
    engine.environment.directories.get(group)?.forget(name === group ? undefined : name);
    engine.apply(inputs.reload(name));
    // The requests that have been granted leave with this commit.
    await engine.flush();
  },
};

export const pause: Operation<string, void> = {
  name: 'pause',
  isRepeatable: true,
  isUrgent: true,
  async run(engine, name) {
    engine.apply(inputs.pause(name));
    await engine.flush();
  },
};

export const resume: Operation<string, void> = {
  name: 'resume',
  isRepeatable: true,
  // It must not overtake an earlier send or cancel, and a later pause must not overtake it.
  isBarrier: true,
  run: (engine, name) => engine.submit(inputs.resume(name, engine.pausesOf(name))),
};

export const retryDestination: Operation<string, void> = {
  name: 'retryDestination',
  isRepeatable: true,
  async run(engine, name) {
    await Promise.all([
      engine.submit(inputs.endSharedWaits(name)),
      runInBulk(engine, { destination: name, state: ['retrying'] }, endWaits),
    ]);
  },
};
