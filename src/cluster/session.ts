import { closed, failureOf } from '../engine/engine.js';
import { LastwordError } from '../model/errors.js';
import { lostCommits } from '../store/failures.js';
import type { News, SharedStore } from '../store/shared.js';
import { within } from '../time/clock.js';
import { Balancer } from './balancer.js';
import { Courier } from './courier.js';
import type { Route } from './lane.js';
import { Lease } from './lease.js';
import type { Owner, OwnerHost } from './owner.js';
import { Poller } from './poller.js';
import { View } from './view.js';

const LEAVING_MS = 2000;

/** The replica, as its session sees it. */
export type SessionHost = OwnerHost['replica'] & {
  /** Called each second, with the store's steady time. */
  renewed(session: Session, time: number): void;
  viewChanged(session: Session): void;
  routesChanged(): void;
  ended(session: Session, reason: LastwordError): void;
};

/**
 * One membership of the shared store, with the partitions that it owns. Any failed write ends it as a whole, since
 * memory may then be ahead of the store. The replica then joins again, and its partitions recover as after a crash.
 */
export class Session {
  readonly replica: SessionHost;
  readonly store: SharedStore;
  readonly lease: Lease;
  readonly poller: Poller;
  readonly courier: Courier;
  readonly balancer = new Balancer(this);
  view = new View();
  /** The store's last transition, as of the last poll. */
  seq = 0;
  hasEnded = false;
  /** Resolves with the reason. */
  readonly #ended: Promise<LastwordError>;
  /** A route that is not fresh is worked out again. It stays the same object if its `key` has not changed. */
  readonly #routes = new Map<string, { route: Route; key: string; isFresh: boolean }>();
  #isActive = false;
  #onEnded: (reason: LastwordError) => void = () => {};

  constructor(replica: SessionHost, store: SharedStore) {
    const { leaseClock } = replica;
    const fail = (error: unknown): void => this.fail(error);
    this.replica = replica;
    this.store = store;
    this.#ended = new Promise((resolve) => {
      this.#onEnded = resolve;
    });
    this.poller = new Poller(leaseClock, (number) => this.#poll(number), fail);
    this.lease = new Lease(store, leaseClock, {
      renewed: (time) => {
        replica.renewed(this, time);
        replica.routesChanged();
        this.#review();
      },
      lost: fail,
    });
    this.courier = new Courier(store, leaseClock, {
      posted: () => {
        this.poller.noteMail();
        if (this.view.hasOrphans) this.#review();
      },
      fail,
    });
  }

  get owners(): Owner[] {
    return [...this.balancer.owners.values()];
  }

  /** Resolves once the lease is held, `introduce` has run and the layout is known. */
  async start(introduce: (store: SharedStore) => Promise<void>): Promise<void> {
    const renewed = this.lease.renewed();
    this.lease.start();
    const failure = await Promise.race([
      Promise.all([renewed, introduce(this.store)]).then(() => {}),
      this.#ended,
    ]);
    if (failure) throw failure;
    await this.poller.polled();
  }

  /** The replica has taken it up, so from now on it follows the stream and claims partitions. */
  activate(): void {
    this.#isActive = true;
    this.reroute();
    this.poller.request();
    this.#review();
  }

  /** Absent while the lease is not held: what was written then might be refused, with no way to tell. */
  route(destination: string): Route | undefined {
    if (!this.lease.isHeld) return undefined;
    const known = this.#routes.get(destination);
    if (known?.isFresh) return known.route;
    const layout = this.view.destinations.get(destination);
    if (!layout) return undefined;
    const isDelivered = layout.deliverers.length > 0;
    const partitions = layout.partitions.map(({ id }) => {
      const owner = this.balancer.owners.get(id);
      return { id, owner: owner?.isTaking ? owner : undefined };
    });
    const key = JSON.stringify([isDelivered, partitions.map(({ id, owner }) => [id, owner?.share.epoch])]);
    const route = key === known?.key ? known.route : { partitions, isDelivered, courier: this.courier };
    this.#routes.set(destination, { route, key, isFresh: true });
    return route;
  }

  reroute(): void {
    if (this.hasEnded) return;
    for (const known of this.#routes.values()) known.isFresh = false;
    this.replica.routesChanged();
  }

  /** Ends the session at once. The replica stays in the store until it is removed, or its lease runs out. */
  fail(error: unknown): void {
    if (this.hasEnded) return;
    const reason = failureOf(error);
    this.#halt(reason);
    void this.store.close();
    this.replica.ended(this, reason);
  }

  /** Removes the replica from the store, so that nobody waits for its lease to run out. It never rejects. */
  async leave(): Promise<void> {
    if (this.hasEnded) return;
    this.courier.end(unanswered());
    this.#halt(closed());
    // Should it fail or hang, the lease runs out by itself.
    await within(
      this.replica.leaseClock,
      LEAVING_MS,
      this.store.remove(this.store.replica).catch(() => {}),
    );
    await this.store.close();
  }

  #halt(reason: LastwordError): void {
    this.hasEnded = true;
    this.#onEnded(reason);
    this.lease.end();
    this.poller.end(reason);
    this.balancer.end();
    this.courier.end(reason);
    for (const owner of this.owners) owner.halt(reason);
  }

  async #poll(number: number): Promise<void> {
    const { follower } = this.replica;
    const { owners } = this;
    const asking = new Set(owners.filter(({ wantsIntake }) => wantsIntake));
    const after = this.#isActive ? follower.cursor : undefined;
    const seqBefore = this.#isActive ? follower.seq : 0;
    const news = await this.store.poll({
      revision: this.view.revision,
      after,
      busy: owners.filter((owner) => !asking.has(owner)).map(({ share }) => share.id),
      held: owners.flatMap(({ held }) => [...held]),
      heard: this.courier.takeHeard(),
    });
    if (this.hasEnded) return;
    if (news.seq < seqBefore) throw lostCommits(seqBefore, news.seq);
    this.seq = news.seq;
    if (news.layout) this.#see(new View(news.layout));
    if (!this.#isActive) return;
    // A caller hears of its message's transitions before it gets its answer, as it does with a folder.
    if (!follower.hear(news, after)) this.poller.request();
    this.courier.hear(news.answers);
    this.#distribute(number, news, owners, asking);
    follower.announce();
  }

  #distribute(poll: number, news: News, owners: Owner[], asking: Set<Owner>): void {
    const { lastPosition, intake, requests, answers } = news;
    if (requests.length + answers.length > 0 || intake.some(({ entries }) => entries.length > 0))
      this.poller.noteMail();
    const pages = new Map(intake.map((page) => [page.partition, page]));
    for (const owner of owners) {
      const [{ id }, wasAsked] = [owner.share, asking.has(owner)];
      const own = requests.filter(({ partition }) => partition === id);
      owner.receive({ poll, lastPosition, wasAsked, page: wasAsked ? pages.get(id) : undefined }, own);
    }
  }

  #review(): void {
    if (this.#isActive) void this.balancer.review();
  }

  #see(view: View): void {
    this.view = view;
    this.replica.viewChanged(this);
    this.reroute();
    this.#review();
  }
}

function unanswered(): LastwordError {
  return new LastwordError(
    'store_failed',
    "The broker closed before the destination's owner had answered this call, which may still take effect.",
  );
}
