import type { DestinationState } from '../../machines/destination.js';
import type { Engine } from '../engine/engine.js';
import { configure, endSharedWaits, pause, resume } from '../engine/inputs/destination.js';
import { endWaits } from '../engine/inputs/operator.js';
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

export function destinationControl(engine: Engine, name: string): DestinationControl {
  // Looked up each time, since recovering from a failed write makes new actors.
  const actor = () => engine.destination(name);
  return {
    name: actor().name,
    get state() {
      return actor().state;
    },
    get settings() {
      return actor().settings;
    },
    async pause() {
      engine.apply(pause(name));
      await engine.flush();
    },
    resume: () => engine.submit(resume(name, actor().pauses)),
    async retryNow() {
      await Promise.all([
        engine.submit(endSharedWaits(name)),
        runInBulk(engine, { destination: name, state: ['retrying'] }, endWaits),
      ]);
    },
    configure(tuning) {
      engine.assertOpen();
      engine.apply(configure(name, parseOptions(tuningOptions, tuning, 'configure()')));
      return actor().settings;
    },
  };
}
