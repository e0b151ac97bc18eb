import type { EngineListener } from '../engine/engine.js';
import { LEASE_MS } from '../store/shared.js';
import { within } from '../time/clock.js';
import { type Calls, PATIENCE_MS } from './calls.js';
import type { Profiles } from './profiles.js';
import type { Session } from './session.js';

interface Closing {
  calls: Calls;
  profiles: Profiles;
  listeners: readonly EngineListener[];
  graceMs: number;
}

/** Lets a replica's calls and attempts end, and gives up its partitions. Every wait is bounded, whatever the store does. */
export async function windDown(
  session: Session,
  { calls, profiles, listeners, graceMs }: Closing,
): Promise<void> {
  const { view, store, poller, balancer } = session;
  const clock = session.replica.leaseClock;
  const polled = (): Promise<void> => poller.polled().catch(() => {});

  const ended = Promise.all([calls.ended(), ...listeners.map((listener) => listener.closing?.())]);
  const retired = within(clock, Math.max(graceMs, PATIENCE_MS), ended).then(() => profiles.retire());
  // What the others can deliver to goes to them at once, so that it does not stand still while those calls end.
  const isOursAlone = (name: string): boolean =>
    !view.destinations.get(name)?.deliverers.some((id) => id !== store.replica);
  const announced = within(clock, PATIENCE_MS, profiles.retire(isOursAlone).then(polled));

  const attempts = ended.then(() => Promise.all(listeners.map((listener) => listener.attemptsEnded?.())));
  const closed = Promise.all([balancer.close(graceMs, announced, retired), within(clock, graceMs, attempts)]);

  await within(clock, graceMs + LEASE_MS, closed.then(polled));
  await within(clock, PATIENCE_MS, Promise.all(listeners.map((listener) => listener.drained?.())));
}
