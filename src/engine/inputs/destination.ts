import type { DestinationStatus } from '../../store/store.js';
import { assertConfigured } from '../base/environment.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import type { Input } from '../loop/runtime.js';

// The operator's commands on a whole destination.

const onDestination = (name: string, decide: (destination: DestinationActor) => void): Input<void> => ({
  declare: ({ destinations }, needs) => destinations.get(name).checkLoaded(needs),
  decide: ({ destinations }) => decide(destinations.get(name)),
});

/** It needs nothing loaded. */
export const pause = (name: string): Input<void> => ({
  decide: ({ destinations }) => destinations.get(name).pause(),
});

/**
 * A pause does not wait for earlier calls, and a resume does. `pauses` is the destination's count when the resume was
 * called, so that it cannot undo a pause that was called after it.
 */
export const resume = (name: string, pauses: number): Input<void> =>
  onDestination(name, (destination) => {
    if (destination.pauses <= pauses) destination.resume();
  });

/** Ends every wait but the messages' own backoffs. */
export const endSharedWaits = (name: string): Input<void> =>
  onDestination(name, (destination) => {
    assertConfigured(destination.context.environment, name);
    destination.endSharedWaits();
  });

/** The directory has forgotten a member, or all of a group's. Those that have work are resolved again at once. */
export const reload = (name: string): Input<void> => ({
  decide({ destinations }) {
    for (const each of destinations.find(name)?.withMembers() ?? []) each.reload();
  },
});

/** The statuses of those of these members that are in memory. */
export const memberStatuses = (names: string[]): Input<DestinationStatus[]> => ({
  declare({ destinations }, needs) {
    for (const name of names) destinations.find(name)?.checkLoaded(needs);
  },
  decide: ({ destinations }) => names.flatMap((name) => destinations.find(name)?.status() ?? []),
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
