import type { DestinationState } from '../../machines/destination.js';
import * as inputs from '../engine/inputs/destination.js';
import { endWaits } from '../engine/inputs/operator.js';
import type { Operation, Router } from '../engine/operation.js';
import { parseOptions } from '../model/options.js';
import { type Settings, type Tuning, tuningOptions } from '../model/settings.js';
import { runInBulk } from './bulk.js';

export interface DestinationControl {
  readonly name: string;
  readonly state: DestinationState;
  readonly settings: Settings;
  /** Lets attempts that are under way finish, and starts no more. Survives a restart. */
  pause(): Promise<void>;
  /** Also closes an open breaker. */
  resume(): Promise<void>;
  /** Ends every backoff, every `Retry-After` and the breaker's wait. A `settleMs` wait and a pause stand. */
  retryNow(): Promise<void>;
  /** Applies from the next attempt, until the broker closes. Returns the new settings. */
  configure(tuning: Tuning): Settings;
}

export function destinationControl(router: Router, name: string): DestinationControl {
  // Looked up each time, since recovering from a failed write makes new actors.
  const view = () => router.destination(name);
  const ask = async (operation: Operation<string, void>): Promise<void> => {
    await router.ask({ destination: name }, operation, name);
  };
  return {
    name: view().name,
    get state() {
      return view().state;
    },
    get settings() {
      return view().settings;
    },
    pause: () => ask(pause),
    resume: () => ask(resume),
    retryNow: () => ask(retryDestination),
    configure(tuning) {
      router.assertOpen();
      router.configure(name, parseOptions(tuningOptions, tuning, 'configure()'));
      return view().settings;
    },
  };
}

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
  run: (engine, name) => engine.submit(inputs.resume(name, engine.destination(name).pauses)),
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
