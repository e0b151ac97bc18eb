import { settingsOf } from '../engine/engine.js';
import type { Partition } from '../store/shared.js';
import { divide } from '../store/statuses.js';
import type { Courier } from './courier.js';
import { Owner, type OwnerHost } from './owner.js';
import { plan } from './plan.js';
import { type View, wantedCount } from './view.js';

/** A stand-in keeps its partition this long after the last call, since one look is often followed by another. */
const LINGER_MS = 1000;

/** How long a partition stops delivering for a handover. If its requests outlast that, the next try is twice as long. */
const FIRST_DRAIN_MS = 1000;
/** After such a try, it delivers for this many times as long before the next. */
const PAUSE_FACTOR = 4;

interface BalancerHost extends OwnerHost {
  readonly view: View;
  readonly courier: Courier;
  readonly hasEnded: boolean;
}

/**
 * Claims the partitions that the plan gives this replica, and hands over the others. If a call waits for a partition
 * that nobody delivers to, it also stands in: it owns that one for a moment, and sends nothing.
 */
export class Balancer {
  /** By their partitions' ids. */
  readonly owners = new Map<number, Owner>();
  readonly #host: BalancerHost;
  readonly #leaving = new Set<Owner>();
  /** When a stand-in last had something to do, by the monotonic clock. */
  readonly #neededAt = new WeakMap<Owner, number>();
  /** The next try of each handover that had to be put off. */
  readonly #nextTries = new WeakMap<Owner, { at: number; drainMs: number }>();
  #plan: { view: View; owners: Map<number, string> } | undefined;
  #running: Promise<void> | undefined;
  #isWanted = false;
  #phase: 'running' | 'closing' | 'ended' = 'running';

  constructor(host: BalancerHost) {
    this.#host = host;
  }

  /** Resolves once it has claimed what it can. It never rejects. */
  review(): Promise<void> {
    this.#isWanted = true;
    this.#running ??= this.#run();
    return this.#running;
  }

  /**
   * Starts no more requests. Each partition goes once its own have ended, or after `graceMs`. One that no other replica
   * takes serves this one's last calls until `ready`. `announced` resolves once the view shows which those are.
   */
  async close(graceMs: number, announced: Promise<unknown>, ready: Promise<unknown>): Promise<void> {
    this.#phase = 'closing';
    await Promise.all(
      [...this.owners.values()].map(async (owner) => {
        await Promise.all([owner.drain(graceMs), announced]);
        const { view, store } = this.#host;
        const deliverers = view.destinations.get(owner.share.destination)?.deliverers ?? [];
        const hasHeir = deliverers.length > 0 && !deliverers.includes(store.replica);
        await (hasHeir ? Promise.race([owner.finishCalls(), ready]) : ready);
        await this.#release(owner);
      }),
    );
    await ready;
    this.#phase = 'ended';
    await this.#running;
    await Promise.all([...this.owners.values()].map((owner) => this.#release(owner)));
  }

  end(): void {
    this.#phase = 'ended';
  }

  async #run(): Promise<void> {
    // The caller has to store this promise before it can end.
    await undefined;
    while (this.#isWanted && this.#phase !== 'ended') {
      this.#isWanted = false;
      await this.#step().catch((error) => this.#host.fail(error));
    }
    this.#running = undefined;
  }

  async #step(): Promise<void> {
    const { view, store, courier, poller } = this.#host;
    if (this.#plan?.view !== view) this.#plan = { view, owners: plan(view) };
    const [planned, awaited] = [this.#plan.owners, courier.awaited];
    const isOurs = ({ id }: Partition): boolean => planned.get(id) === store.replica;
    const needsStandIn = ({ id, destination }: Partition): boolean =>
      awaited.has(id) && !view.isDelivered(destination);

    for (const owner of this.owners.values()) {
      const isKept = owner.delivers
        ? isOurs(owner.share)
        : this.#isStillNeeded(owner, needsStandIn(owner.share));
      if (!isKept && this.#phase === 'running' && !this.#leaving.has(owner)) void this.#handOver(owner);
    }
    this.#host.replica.pin(this.#pins());
    const free: Partition[] = [];
    for (const [name, layout] of view.destinations) {
      const { partitions, deliverers } = layout;
      const count = wantedCount(layout);
      const unowned = partitions.filter(({ id, owner }) => owner === undefined && !this.owners.has(id));
      free.push(...unowned.filter((each) => isOurs(each) || needsStandIn(each)));
      // Its first deliverer changes the number of partitions, once all of them have been given up.
      const isOursToDivide = deliverers[0] === store.replica && unowned.length === partitions.length;
      if (count === undefined || !isOursToDivide) continue;
      await store.repartition(partitions, count, (...old) => divide(name, count, ...old));
      await poller.polled();
    }
    if (free.length === 0) return;
    const claimed = await store.claim(free.map(({ id }) => id));
    if (this.#host.hasEnded) return;
    for (const partition of claimed) {
      const owner = new Owner(this.#host, partition, isOurs(partition) && this.#phase === 'running');
      this.owners.set(partition.id, owner);
    }
    this.#host.reroute();
  }

  /** A handler that has outlived its timeout may never end, and the destination's other partitions must not wait for it. */
  #pins(): string[] {
    const isPinning = (owner: Owner): boolean => {
      const layout = this.#host.view.destinations.get(owner.share.destination);
      const isToChange = layout && wantedCount({ ...layout, isPinned: false }) !== undefined;
      return Boolean(isToChange && owner.status?.entities.overrunning);
    };
    return [...this.owners.values()].filter(isPinning).map(({ share }) => share.destination);
  }

  #isStillNeeded(standIn: Owner, isAwaited: boolean): boolean {
    const now = this.#host.replica.leaseClock.monotonic();
    if (isAwaited || !standIn.isQuiet || !this.#neededAt.has(standIn)) this.#neededAt.set(standIn, now);
    const neededAt = this.#neededAt.get(standIn) as number;
    return !this.#host.view.isDelivered(standIn.share.destination) && now - neededAt < LINGER_MS;
  }

  /** No request is cut off for the sake of balance, no handler is left running, and no command is broken off. */
  async #handOver(owner: Owner): Promise<void> {
    const { leaseClock: clock, environment } = this.#host.replica;
    const { at, drainMs } = this.#nextTries.get(owner) ?? { at: 0, drainMs: FIRST_DRAIN_MS };
    const { status } = owner;
    // Only this replica can tell when a handler ends that has outlived its timeout.
    if (status?.entities.overrunning || (status?.counts.sending && clock.monotonic() < at)) return;
    this.#leaving.add(owner);
    if (!(await owner.drain(drainMs))) {
      const { timeoutMs } = settingsOf(environment, owner.share.destination);
      const nextMs = Math.min(2 * drainMs, timeoutMs + FIRST_DRAIN_MS);
      this.#nextTries.set(owner, { at: clock.monotonic() + PAUSE_FACTOR * drainMs, drainMs: nextMs });
      this.#leaving.delete(owner);
      if (this.#phase === 'running') owner.engine?.resume();
      return;
    }
    await owner.finishCalls();
    await this.#release(owner);
  }

  /** It never rejects. */
  async #release(owner: Owner): Promise<void> {
    await owner.release().catch((error) => this.#host.fail(error));
    if (this.owners.get(owner.share.id) === owner) this.owners.delete(owner.share.id);
    this.#leaving.delete(owner);
    this.#host.poller.request();
    void this.review();
  }
}
