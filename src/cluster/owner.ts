import { type Environment, findDefinition, type Placement } from '../engine/engine.js';
import { type Input, PartitionEngine, type Survivors } from '../engine/partition-engine.js';
import type { Submission } from '../input/submission.js';
import { codeOf, type LastwordError } from '../model/errors.js';
import { bucketOf, isIn, type Routed } from '../store/bucket.js';
import type { News, Partition, ReceivedRequest, SharedStore } from '../store/shared.js';
import type { MaintainedStore, QueryStore } from '../store/store.js';
import type { Clock } from '../time/clock.js';
import { BOUNCED, type Call } from './call.js';
import type { Follower } from './follower.js';
import type { Lease } from './lease.js';
import { Mailroom, type Task } from './mailroom.js';
import { Outbox } from './outbox.js';
import type { Poller } from './poller.js';

/** How often the intake is tried again while the backlog is full. */
const FULL_RETRY_MS = 250;

/** The session, as an owner sees it. */
export interface OwnerHost {
  readonly store: SharedStore;
  readonly lease: Lease;
  readonly poller: Poller;
  readonly replica: {
    readonly environment: Environment;
    readonly leaseClock: Clock;
    readonly follower: Follower;
    readonly queries: QueryStore & MaintainedStore;
    readonly survivors: Set<Survivors[number]>;
    equip(engine: PartitionEngine): void;
  };
  /** A partition has stopped taking calls. */
  reroute(): void;
  fail(error: unknown): void;
}

interface Waiting {
  /** It may start once the intake has been emptied as of the poll with this number. */
  poll: number;
  task: Task;
  /** Absent for another replica's request, which stays in the store for the next owner. */
  bounce?(): void;
}

type Page = News['intake'][number];

/**
 * One partition, for as long as this replica owns it. A message in the intake counts as sent once it is visible, so a
 * call waits for a poll that began after it, and goes behind what that finds.
 */
export class Owner implements Placement {
  readonly share: Partition;
  readonly delivers: boolean;
  readonly lease: Lease;
  isAlertedElsewhere = false;
  /** Absent while it recovers. */
  engine: PartitionEngine | undefined;
  /** False once it is being given up. */
  isTaking = true;
  /** The positions of the requests that it has been given, and has not answered yet. */
  readonly held = new Set<number>();
  readonly #host: OwnerHost;
  readonly #outbox: Outbox;
  readonly #recovered: Promise<void>;
  readonly #running = new Set<Promise<unknown>>();
  #mailroom: Mailroom | undefined;
  #waiting: Waiting[] = [];
  #page: (Page & { poll: number }) | undefined;
  /** A page of the intake has been fetched, and its commit has not landed yet. */
  #hasPage = false;
  #emptiedAt = 0;
  #lastPoll = 0;
  #isWorking = false;
  #halted: LastwordError | undefined;
  #cancelTimer: (() => void) | undefined;

  constructor(host: OwnerHost, partition: Partition, delivers: boolean) {
    this.#host = host;
    this.share = partition;
    this.delivers = delivers;
    this.lease = host.lease;
    this.#outbox = new Outbox(host.store.open(partition), host.lease, (transitions, lastSeq, answered) => {
      for (const position of answered) this.held.delete(position);
      if (!host.replica.follower.hearOwn(transitions, lastSeq)) host.poller.request();
    });
    // Without its settings, a destination's messages cannot be put in order. They wait for a replica that has them.
    if (partition.wasConfigured && !findDefinition(host.replica.environment, partition.destination)) {
      this.#hasPage = true;
      this.#emptiedAt = Number.POSITIVE_INFINITY;
    }
    this.#recovered = this.#recover().catch((error) => host.fail(error));
  }

  get wantsIntake(): boolean {
    return this.isTaking && this.#mailroom !== undefined && !this.#hasPage;
  }

  /** Whether no call waits or runs. */
  get isQuiet(): boolean {
    return this.engine !== undefined && this.#waiting.length + this.#running.size + this.held.size === 0;
  }

  owns(message: Routed & { destination: string }): boolean {
    const { share } = this;
    return message.destination === share.destination && (share.count === 1 || isIn(share, bucketOf(message)));
  }

  forward(submission: Submission): void {
    this.#outbox.forward(submission);
    this.#host.poller.noteMail();
  }

  /** For a call that is made in this process. It resolves with `BOUNCED` if the partition is given up first. */
  call(call: Call): Promise<unknown> {
    return new Promise((resolve, reject) => {
      // A halted engine is closed too, but the broker is not.
      const fail = (error: unknown): void =>
        reject((codeOf(error) === 'broker_closed' && this.#halted) || error);
      const task: Task = {
        isUrgent: 'args' in call && call.operation.isUrgent,
        submissions: 'submissions' in call ? call.submissions : undefined,
        start: () => (this.#mailroom as Mailroom).start(call).then(resolve, fail),
      };
      this.#add({ poll: this.#host.poller.begun + 1, task, bounce: () => resolve(BOUNCED) });
      this.#host.poller.request();
    });
  }

  /** Tells the engine of a change around it. One that is still recovering is told when it is ready. */
  apply(input: Input<void>): void {
    if (!this.isTaking) return;
    if (this.engine) this.engine.apply(input);
    else void this.#recovered.then(() => this.engine && this.apply(input));
  }

  /** Takes its share of a poll's news. `page` is null if that poll did not ask for one. */
  receive(poll: number, page: Page | undefined | null, requests: ReceivedRequest[]): void {
    if (!this.isTaking || !this.#mailroom) return;
    if (page) [this.#page, this.#hasPage] = [{ ...page, poll }, true];
    else if (page === undefined) [this.#emptiedAt, this.#mailroom.isFull] = [poll, false];
    // A request may be from this replica's last session, so the calls that waited for this poll go behind it.
    const firstNew = this.#waiting.findIndex((each) => each.poll > this.#lastPoll);
    const behind = firstNew < 0 ? [] : this.#waiting.splice(firstNew);
    this.#lastPoll = poll;
    for (const request of requests) {
      const task = this.#mailroom.taskOf(request);
      this.held.add(request.position);
      if (task.isUrgent) this.#start(task);
      else this.#waiting.push({ poll, task });
    }
    for (const waiting of behind) this.#waiting.push(waiting);
    void this.#work();
  }

  /** Starts no more requests, and resolves once those under way have ended, or after `limitMs`. */
  async drain(limitMs?: number): Promise<void> {
    await this.#recovered;
    await this.engine?.drain(limitMs);
  }

  /** Takes no more calls, and resolves once those that have started are done. */
  async finishCalls(): Promise<void> {
    this.#stopTaking();
    await Promise.allSettled(this.#running);
  }

  /** Cuts off what is still under way, and leaves the partition to the next owner. */
  async release(): Promise<void> {
    this.#stopTaking();
    await this.#recovered;
    await this.#closeEngine();
    if (!this.#halted) await this.#host.store.release(this.share);
  }

  /** The lease is lost, or the store has failed. Nothing more is decided, written or sent. */
  halt(reason: LastwordError): void {
    this.#halted = reason;
    this.#stopTaking();
    this.engine?.fail(reason);
    void this.#closeEngine();
  }

  async #recover(): Promise<void> {
    const host = this.#host;
    const { environment, queries, follower, survivors, equip } = host.replica;
    const engine = await PartitionEngine.takeOver(this.#outbox.asStore(queries), environment, this);
    this.engine = engine;
    if (this.#halted) return this.halt(this.#halted);
    engine.listeners.push({
      committed: (_transitions, alerts) => follower.announce([], alerts),
      stopped: (reason) => reason.code !== 'broker_closed' && host.fail(reason),
    });
    const own = [...survivors].filter(({ record }) => this.owns(record));
    for (const attempt of own) survivors.delete(attempt);
    engine.holdFor(own);
    equip(engine);
    this.#mailroom = new Mailroom(engine, this.#outbox, host.store);
    this.#waiting = this.#waiting.filter(({ task }) => !task.isUrgent || void this.#start(task));
    host.poller.request();
    void this.#work();
  }

  #add(waiting: Waiting): void {
    if (waiting.task.isUrgent && this.#mailroom) this.#start(waiting.task);
    else this.#waiting.push(waiting);
    if (waiting.poll <= this.#emptiedAt || this.#mailroom?.isFull) void this.#work();
  }

  async #work(): Promise<void> {
    const mailroom = this.#mailroom;
    if (this.#isWorking || !mailroom) return;
    this.#isWorking = true;
    try {
      while (this.isTaking && (this.#page || this.#mayStart(this.#waiting[0]))) {
        if (this.#page) await this.#takePage(mailroom, this.#page);
        else await this.#startWaiting(mailroom);
      }
    } catch (error) {
      // A partition that has been given up meanwhile refuses what was being prepared for it.
      if (this.isTaking) this.#host.fail(error);
    }
    this.#isWorking = false;
  }

  #mayStart(waiting: Waiting | undefined): boolean {
    return waiting !== undefined && (waiting.poll <= this.#emptiedAt || this.#mailroom?.isFull === true);
  }

  async #startWaiting(mailroom: Mailroom): Promise<void> {
    const firstHeld = this.#waiting.findIndex((each) => !this.#mayStart(each));
    const count = firstHeld < 0 ? this.#waiting.length : firstHeld;
    await mailroom.findRelated(this.#waiting.slice(0, count).flatMap(({ task }) => task.submissions ?? []));
    for (const { task } of this.#waiting.splice(0, count)) this.#start(task);
  }

  async #takePage(mailroom: Mailroom, { entries, hasMore, poll }: Page & { poll: number }): Promise<void> {
    this.#page = undefined;
    const { committed } = await mailroom.take(entries, hasMore);
    if (!hasMore) this.#emptiedAt = poll;
    const { poller, replica } = this.#host;
    const askForMore = (): void => {
      this.#hasPage = false;
      poller.request();
    };
    this.#start({
      start: async () => {
        await committed;
        if (mailroom.isFull && this.isTaking)
          this.#cancelTimer = replica.leaseClock.setTimer(FULL_RETRY_MS, askForMore);
        else askForMore();
        void this.#work();
      },
    });
  }

  /** A task fails only when the engine has stopped, and the engine reports that itself. */
  #start(task: Task): void {
    const forget = (): void => void this.#running.delete(running);
    const running: Promise<unknown> = task.start().then(forget, forget);
    this.#running.add(running);
  }

  #stopTaking(): void {
    this.isTaking = false;
    this.#cancelTimer?.();
    this.#host.reroute();
    for (const { bounce } of this.#waiting.splice(0)) bounce?.();
  }

  async #closeEngine(): Promise<void> {
    for (const attempt of this.engine?.survivors ?? []) this.#host.replica.survivors.add(attempt);
    await this.engine?.close(0);
  }
}
