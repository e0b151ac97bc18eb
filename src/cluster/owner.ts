import type { Environment, Placement } from '../engine/engine.js';
import { type Input, PartitionEngine, type Survivors } from '../engine/partition-engine.js';
import type { Submission } from '../input/submission.js';
import { codeOf, type LastwordError } from '../model/errors.js';
import { isInGroup } from '../model/member.js';
import { bucketIn, isIn, type Routed } from '../store/bucket.js';
import type { Partition, ReceivedRequest, SharedStore } from '../store/shared.js';
import type { DestinationStatus, MaintainedStore, QueryStore } from '../store/store.js';
import type { Clock } from '../time/clock.js';
import type { Transport } from '../transports/transport.js';
import { BOUNCED, type Call } from './call.js';
import type { Follower } from './follower.js';
import { IntakeGate, type PartitionNews } from './intake-gate.js';
import type { Lease } from './lease.js';
import { Mailroom, type Task } from './mailroom.js';
import { OutgoingMail } from './outgoing-mail.js';
import type { Poller } from './poller.js';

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
    /** Attempts that run on after their engine has closed. The next owner in this process holds their entities. */
    readonly survivors: Set<Survivors[number]>;
    readonly transports: ReadonlyMap<string, Transport>;
    equip(engine: PartitionEngine): void;
    pin(destinations: string[]): void;
  };
  /** A partition has stopped taking calls. */
  reroute(): void;
  fail(error: unknown): void;
}

/** One partition, for as long as this replica owns it. */
export class Owner implements Placement {
  readonly share: Partition;
  readonly lease: Lease;
  readonly transport: Transport | undefined;
  /** False for a stand-in, which only answers calls. */
  delivers: boolean;
  isAlertedElsewhere = false;
  /** Absent while it recovers. */
  engine: PartitionEngine | undefined;
  /** Whether it takes calls, which ends once it is being given up. */
  isTaking = true;
  /** The positions of the requests that it has been given, and has not answered yet. */
  readonly held = new Set<number>();
  readonly #host: OwnerHost;
  readonly #mail: OutgoingMail;
  readonly #recovered: Promise<void>;
  readonly #running = new Set<Promise<unknown>>();
  #ready: { mailroom: Mailroom; gate: IntakeGate } | undefined;
  /** What has come while it recovers. */
  readonly #early = { tasks: [] as Task[], requests: [] as ReceivedRequest[] };
  #halted: LastwordError | undefined;

  constructor(host: OwnerHost, partition: Partition, delivers: boolean) {
    this.#host = host;
    this.share = partition;
    this.delivers = delivers;
    this.lease = host.lease;
    this.transport = host.replica.transports.get(partition.destination);
    this.#mail = new OutgoingMail(
      host.store.open(partition),
      host.lease,
      (transitions, lastSeq, answered) => {
        for (const position of answered) this.held.delete(position);
        if (!host.replica.follower.hearOwn(transitions, lastSeq)) host.poller.request();
      },
    );
    this.#recovered = this.#recover().catch(this.#fail);
  }

  get wantsIntake(): boolean {
    return this.#ready?.gate.wantsPage === true;
  }

  get isFull(): boolean {
    return this.#ready?.mailroom.isFull === true;
  }

  /** Absent while it recovers. */
  get status(): DestinationStatus | undefined {
    return this.engine?.destination(this.share.destination).status();
  }

  /** Whether no call waits or runs. */
  get isQuiet(): boolean {
    return this.#ready?.gate.isEmpty === true && this.#running.size + this.held.size === 0;
  }

  owns(message: Routed & { destination: string }): boolean {
    const { share } = this;
    const { destination } = message;
    const isHome = share.isGroup
      ? isInGroup(destination, share.destination)
      : destination === share.destination;
    return isHome && (share.count === 1 || isIn(share, bucketIn(share.destination, message)));
  }

  forward(submission: Submission): void {
    this.#mail.forward(submission);
    this.#host.poller.noteMail();
  }

  /** For a call that is made in this process. It resolves with `BOUNCED` if the partition is given up first. */
  call(call: Call): Promise<unknown> {
    return new Promise((resolve, reject) => {
      // A halted engine is closed too, but the broker is not.
      const fail = (error: unknown): void =>
        reject((codeOf(error) === 'broker_closed' && this.#halted) || error);
      this.#add({
        isUrgent: 'args' in call && call.operation.isUrgent,
        isBarrier: 'args' in call && call.operation.isBarrier,
        submissions: 'submissions' in call ? call.submissions : undefined,
        start: async () => this.#ready?.mailroom.start(call).then(resolve, fail),
        bounce: () => resolve(BOUNCED),
      });
    });
  }

  /** Tells the engine of a change around it. One that is still recovering is told when it is ready. */
  apply(input: Input<void>): void {
    if (!this.isTaking) return;
    if (this.engine) this.engine.apply(input);
    else void this.#recovered.then(() => this.engine && this.apply(input));
  }

  /** Takes its share of a poll's news. It holds the requests in any case, or every poll would bring them again. */
  receive(news: Omit<PartitionNews, 'requests'>, requests: ReceivedRequest[]): void {
    for (const { position } of requests) this.held.add(position);
    if (!this.isTaking) return;
    if (!this.#ready) return void this.#early.requests.push(...requests);
    const { mailroom, gate } = this.#ready;
    const all = [...this.#early.requests.splice(0), ...requests];
    gate.receive({ ...news, requests: all.map((each) => ({ ...each, task: mailroom.taskOfRequest(each) })) });
    for (const task of this.#early.tasks.splice(0)) this.#add(task);
  }

  /** Starts no more requests, and resolves with whether those under way have ended within `limitMs`. */
  async drain(limitMs: number): Promise<boolean> {
    if (this.engine) return this.engine.drain(limitMs);
    this.delivers = false;
    return true;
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
    const { environment, queries, follower, survivors, equip, leaseClock } = host.replica;
    const store = this.#mail.asStore(queries, () => this.isTaking);
    const engine = await PartitionEngine.takeOver(store, environment, this);
    this.engine = engine;
    if (this.#halted) return this.halt(this.#halted);
    engine.listeners.push({
      committed: (_transitions, alerts) => follower.announce([], alerts),
      stopped: (reason) => reason.code !== 'broker_closed' && host.fail(reason),
    });
    const own = [...survivors].filter(({ record }) => this.owns(record));
    for (const attempt of own) survivors.delete(attempt);
    engine.holdFor(own);
    if (!this.isTaking) return;
    equip(engine);
    const mailroom = new Mailroom(engine, this.#mail, host.store, this.share);
    const hooks = { start: this.#start, requestPoll: () => host.poller.request(), fail: this.#fail };
    this.#ready = { mailroom, gate: new IntakeGate(mailroom, leaseClock, hooks) };
    host.poller.request();
  }

  #add(task: Task): void {
    if (this.#ready && this.#early.tasks.length === 0)
      this.#ready.gate.add(task, this.#host.poller.begun + 1);
    else this.#early.tasks.push(task);
  }

  readonly #start = (task: Task): void => {
    const running: Promise<unknown> = task
      .start()
      .catch(this.#fail)
      .then(() => this.#running.delete(running));
    this.#running.add(running);
  };

  /** A partition that is being given up refuses what was under way for it, and that is no failure. */
  readonly #fail = (error: unknown): void => {
    if (this.isTaking) this.#host.fail(error);
  };

  #stopTaking(): void {
    this.isTaking = false;
    this.#host.reroute();
    for (const task of [...(this.#ready?.gate.close() ?? []), ...this.#early.tasks.splice(0)])
      task.bounce?.();
  }

  async #closeEngine(): Promise<void> {
    const { survivors } = this.#host.replica;
    for (const attempt of this.engine?.survivors ?? []) {
      if (!attempt.request.hasLeft || attempt.request.hasReturned) continue;
      survivors.add(attempt);
      attempt.onReturn = () => survivors.delete(attempt);
    }
    await this.engine?.close(0);
    // An old route may still lead here, and must not keep the backlog in memory.
    this.engine = this.#ready = undefined;
  }
}
