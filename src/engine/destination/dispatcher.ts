import type { Attempt } from '../../model/message.js';
import type { Wait } from '../../model/wait.js';
import type { MarksRecord, MessageRecord } from '../../store/records.js';
import type { BatchLimits } from '../../transports/transport.js';
import type { Budget } from '../base/budget.js';
import type { Needs } from '../base/needs.js';
import { TimeSlice } from '../base/time-slice.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import { RunningAttempt } from './attempt.js';
import { BatchRequest } from './batch-request.js';
import { Batcher, type Plan } from './batcher.js';
import { Capacity, type CapacityHost } from './capacity.js';
import type { Health } from './health.js';
import { MayLeaveNotes } from './may-leave.js';
import type { PendingPermits, SendPermit } from './permits.js';
import { type Preference, ReadyQueue } from './ready-queue.js';
import { OutboundRequest, type Slots } from './request.js';
import type { Troubles } from './troubles.js';

/** A bulk cancel that is under way. It is shown each message that is about to leave. */
export interface Interceptor {
  declare(message: Message, needs: Needs): void;
  /** Returns true if it has cancelled the message. */
  intercept(message: Message): boolean;
}

/** What the dispatchers of one runtime share. */
export interface Outbound {
  /** Those of the commit that is being decided. */
  readonly permits: PendingPermits;
  readonly interceptors: ReadonlySet<Interceptor>;
  /** How long the last round that wrote something took, with its commit. */
  readonly roundMs: number;
  requestsEnded: number;
}

type DispatcherHost = CapacityHost & {
  readonly health: Health;
  readonly troubles: Troubles;
};

/** Gives one destination's slots to the entities that are ready, as far as its capacity allows. */
export class Dispatcher implements Slots {
  readonly capacity: Capacity;
  readonly notes: MayLeaveNotes;
  readonly #destination: DispatcherHost;
  readonly #outbound: Outbound;
  readonly #ready = new ReadyQueue<Sequencer>();
  readonly batcher = new Batcher(this.#ready);
  /** A handler can end without waiting for anything, and the next one then starts in the same turn of the event loop. */
  readonly #handlerTime: TimeSlice;
  #suspect: OutboundRequest | undefined;
  /** The batch that is being filled, which the attempts that start meanwhile join. */
  #filling: BatchRequest | undefined;

  constructor(destination: DispatcherHost, outbound: Outbound) {
    this.#destination = destination;
    this.#outbound = outbound;
    this.capacity = new Capacity(destination);
    this.notes = new MayLeaveNotes(destination, this.capacity.memory);
    const { context } = destination;
    this.#handlerTime = new TimeSlice(context.clock, () =>
      context.handle({ declare() {}, decide: () => this.refill() }),
    );
  }

  offer(sequencer: Sequencer, head: Message): void {
    this.#ready.offer(sequencer, head, this.#destination.troubles.has(sequencer));
  }

  withdraw(sequencer: Sequencer): void {
    this.#ready.withdraw(sequencer);
    this.notes.remove(sequencer);
  }

  forget(sequencer: Sequencer): void {
    this.#ready.forget(sequencer);
  }

  /** This entity goes next, if it is ready by then. */
  favour(sequencer: Sequencer): void {
    this.#ready.favour(sequencer);
  }

  /** Fills the free slots, and notes the messages that come next. Returns false if it needs a load or more budget. */
  dispatch(budget: Budget, needs: Needs): boolean {
    const batch = this.#destination.definition?.batch;
    if (batch) return this.#dispatchBatches(batch, budget, needs);
    if (!this.capacity.isFlowing) this.notes.clear();
    for (let next = this.#next(); next; next = this.#next()) {
      if (budget.isSpent) return false;
      if (!this.#checkLoaded(next, needs)) {
        this.#lookAhead(budget, needs);
        return false;
      }
      if (!this.#reserve([next])) return true;
      budget.spend();
      this.#grant(next);
    }
    this.capacity.declineMemory();
    // A note promises a slot, and a member's are its group's to give.
    return (
      !this.capacity.isFlowing ||
      this.#destination.quota !== undefined ||
      this.#addMayLeaveNotes(budget, needs)
    );
  }

  /** Between rounds, gives a freed slot to the next in line, for as long as noted messages wait. */
  refill(): void {
    while (!this.notes.isEmpty) {
      if (this.#destination.isLocal && !this.#handlerTime.allowsStep()) return;
      const next = this.#next();
      if (!next || !this.#checkLoaded(next, this.#destination.context.data.newNeeds())) return;
      if (!this.#reserve([next])) return;
      this.#grant(next);
    }
  }

  /** An attempt that recovery has found has no `marksBefore`. */
  startAttempt(message: Message, record: MessageRecord, marksBefore?: MarksRecord): RunningAttempt {
    const request = this.#filling ?? new OutboundRequest(this.#destination, this);
    return new RunningAttempt(this.#destination, request, message, record, marksBefore);
  }

  release(request: OutboundRequest): void {
    if (!this.capacity.requests.has(request)) return;
    this.capacity.release(request, this.#outbound.permits.committed);
    this.notes.countEnd();
    this.#outbound.requestsEnded++;
  }

  /** Why a message that nothing holds has not been given a slot, in steady time. */
  shortage({ standing, sequencer }: Message): Wait {
    const isSecondSuspect = standing === 'suspect' && !this.#preference().suspects;
    return this.capacity.shortage(sequencer.now) ?? { reason: isSecondSuspect ? 'suspect' : 'turn' };
  }

  /** The entity that may have a slot now, if any may. */
  #next(): Sequencer | undefined {
    const next = this.capacity.allowsRequest(this.#ready) ? this.#ready.peek(this.#preference()) : undefined;
    return next && this.#destination.quota?.allowsRequest() !== false ? next : undefined;
  }

  /** Sets memory aside for a request with the first in line of these entities, which have to be loaded. */
  #reserve(sequencers: Sequencer[]): boolean {
    let bytes = 0;
    for (const { head } of sequencers) bytes += (head as Message).record().size;
    if (this.capacity.reserve(bytes)) return true;
    // Notes hold memory too, and would keep it for as long as this request waits.
    this.notes.clear();
    return this.capacity.reserve(bytes);
  }

  #grant(sequencer: Sequencer): void {
    const { pass } = this.#destination.breaker;
    const note = this.notes.remove(sequencer);
    this.#ready.take(sequencer);
    const attempt = this.#begin(sequencer);
    if (!attempt) return;
    const { request, record } = attempt;
    this.capacity.occupy(request, pass, sequencer.now);
    request.leftOnNote = note !== undefined;
    // A note is a permit from an earlier commit.
    const permit = note ?? this.#strictPermit(sequencer, record);
    void permit.released.then(() => request.launch([permit.body as Uint8Array]));
  }

  /** Batches go the strict way, so that a crash leaves on disk which messages were together. */
  #dispatchBatches(limits: BatchLimits, budget: Budget, needs: Needs): boolean {
    const { breaker, context } = this.#destination;
    for (let next = this.#next(); next; next = this.#next()) {
      if (budget.isSpent) return false;
      const { misses } = needs;
      const candidates = this.batcher.candidates(next, limits, breaker.pass);
      for (const candidate of candidates) this.#checkLoaded(candidate, needs);
      if (needs.misses > misses) {
        this.#lookAhead(budget, needs, limits.max);
        return false;
      }
      const plan = this.batcher.plan(candidates, limits, breaker.pass);
      if (plan.dueAt > context.steady.now()) {
        this.capacity.awaitBatch(plan.dueAt);
        break;
      }
      if (!this.#reserve(plan.members)) return true;
      budget.spend(plan.members.length);
      this.#grantBatch(next, plan);
    }
    this.capacity.declineMemory();
    return true;
  }

  #grantBatch(first: Sequencer, { members, repeats }: Plan): void {
    const { breaker, context } = this.#destination;
    const { pass } = breaker;
    const request = new BatchRequest(this.#destination, this, { repeats, isTrial: pass === 'trial' });
    const permits: SendPermit[] = [];
    const batch = { id: request.id, size: 0 };
    this.#filling = request;
    for (const sequencer of members) {
      if (sequencer.state === 'backingOff') {
        sequencer.head?.endBackoff();
        sequencer.review();
      }
      if (sequencer === first) this.#ready.take(sequencer);
      else this.#ready.takeAlong(sequencer);
      const record = this.#begin(sequencer)?.record;
      if (!record) continue;
      record.batch = request.id;
      (record.attempt as Attempt).batch = batch;
      batch.size++;
      permits.push(this.#strictPermit(sequencer, record));
    }
    this.#filling = undefined;
    if (!permits[0]) return;
    const grantedAt = context.steady.now();
    this.capacity.occupy(request, pass, grantedAt);
    // Committing a batch and connecting take long enough for a receiver to see too many requests in one window.
    request.onLeaving = () => this.capacity.rate.postpone(grantedAt, context.steady.now());
    void permits[0].released.then(() => request.launch(permits.map(({ body }) => body as Uint8Array)));
  }

  /** Starts an attempt for the first in line, unless that is cancelled, is held or faults instead. */
  #begin(sequencer: Sequencer): RunningAttempt | undefined {
    const head = sequencer.head as Message;
    for (const interceptor of this.#outbound.interceptors) if (interceptor.intercept(head)) return undefined;
    // The message now enters `sending`, and its sequencer calls `startAttempt`.
    sequencer.grant();
    const attempt = sequencer.attempt as RunningAttempt | undefined;
    if (attempt && head.standing === 'suspect') this.#suspect = attempt.request;
    return attempt;
  }

  /** The strict way: the request waits until its `sending` is on disk. */
  #strictPermit(sequencer: Sequencer, record: MessageRecord): SendPermit {
    sequencer.raiseFence();
    // A listener hears of that `sending` first, and can then cancel the message before it leaves.
    this.#destination.context.data.rememberId(record);
    return this.#outbound.permits.add(record);
  }

  /** Returns false if it needs a load or more budget. */
  #addMayLeaveNotes(budget: Budget, needs: Needs): boolean {
    const { misses } = needs;
    for (const sequencer of this.#ready.nextUntried(this.notes.wanted)) {
      if (budget.isSpent || needs.isFull) return false;
      if (!sequencer.checkLoaded(needs) || !this.notes.accepts(sequencer)) continue;
      budget.spend();
      this.notes.add(sequencer, this.#outbound.permits.addNote((sequencer.head as Message).record()));
    }
    return needs.misses === misses;
  }

  /** Asks for the entities that this round may still reach, so that one load fetches them all. */
  #lookAhead(budget: Budget, needs: Needs, perSlot = 1): void {
    const { isFlowing, requests } = this.capacity;
    const slots = isFlowing ? this.#destination.settings.concurrency - requests.size : 1;
    const untried = this.#ready.nextUntried(Math.min(slots * perSlot + this.notes.wanted, budget.left));
    for (const sequencer of [
      ...untried,
      ...this.#ready.nextRetries(Math.min(slots * perSlot, budget.left)),
    ]) {
      if (needs.isFull) return;
      this.#checkLoaded(sequencer, needs);
    }
  }

  #checkLoaded(sequencer: Sequencer, needs: Needs): boolean {
    const { misses } = needs;
    if (!sequencer.checkLoaded(needs)) return false;
    for (const interceptor of this.#outbound.interceptors)
      interceptor.declare(sequencer.head as Message, needs);
    return needs.misses === misses;
  }

  #preference(): Preference {
    const { breaker, settings } = this.#destination;
    const suspects = this.#suspect?.hasEnded !== false;
    // Probes take turns, or one bad entity that is updated often would get them all.
    if (breaker.pass !== 'trial') return { untried: 'equal', suspects };
    // Trials would use up a number of attempts that the user has fixed, which is what the breaker is there to prevent.
    return { untried: settings.fixedAttempts ? 'only' : 'first', suspects };
  }
}
