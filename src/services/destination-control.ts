import type { DestinationState } from '../../machines/destination.js';
import type { Engine } from '../engine/engine.js';
import { parseOptions } from '../model/options.js';
import { type Settings, type Tuning, tuningOptions } from '../model/settings.js';

export interface DestinationControl {
  readonly name: string;
  readonly state: DestinationState;
  readonly settings: Settings;
  /** Lets attempts that are under way finish, and starts no more. Survives a restart. */
  pause(): Promise<void>;
  /** Also closes an open breaker. */
  resume(): Promise<void>;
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
    pause: () => engine.decide(() => actor().send('pause')),
    resume: () => engine.decide(() => actor().send('resume')),
    configure(tuning) {
      engine.decideNow(() => actor().configure(parseOptions(tuningOptions, tuning, 'configure()')));
      return actor().settings;
    },
  };
}
