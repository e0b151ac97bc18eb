import { definitionOf } from '../base/environment.js';
import type { Input } from '../loop/runtime.js';

// The operator's commands on a whole destination. None of them needs anything loaded.

export const pause = (name: string): Input<void> => ({
  decide({ destinations }) {
    const destination = destinations.get(name);
    destination.pauses++;
    destination.breaker.send('pause');
  },
});

/**
 * A pause does not wait for earlier calls, and a resume does. `pauses` is the destination's count when the resume was
 * called, so that it cannot undo a pause that was called after it.
 */
export const resume = (name: string, pauses: number): Input<void> => ({
  decide({ destinations }) {
    const destination = destinations.get(name);
    if (destination.pauses === pauses) destination.breaker.send('resume');
  },
});

/** Ends every wait but the messages' own backoffs. */
export const endSharedWaits = (name: string): Input<void> => ({
  decide({ destinations, environment }) {
    definitionOf(environment, name);
    destinations.get(name).hurry();
    destinations.get(name).liftEntityHolds();
  },
});

/** The destination's settings have changed. */
export const retune = (name: string): Input<void> => ({
  decide: ({ destinations }) => destinations.get(name).retune(),
});

/** Callbacks are now answered, so the destinations that were waiting for that start. */
export const callbacksServed: Input<void> = {
  decide({ destinations }) {
    for (const destination of destinations.all()) if (destination.settings.callback) destination.markBusy();
  },
};
