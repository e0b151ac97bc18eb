import { limits } from '../../model/limits.js';
import type { RateLimit } from '../../model/settings.js';
import type { Wait } from '../../model/wait.js';
import { LinkedList } from '../base/linked-list.js';
import { OutflowShare } from '../base/outflow.js';
import type { Sleeper } from '../base/scheduler.js';
import type { Breaker, Pass } from './breaker.js';
import type { DestinationCore } from './destination-core.js';
import { RateLimiter } from './rate-limiter.js';
import type { OutboundRequest } from './request.js';

/** A member's share of its group's slots. */
export interface Quota {
  /** To be asked only for a request that would start. If it says no, the member is visited when that may have changed. */
  allowsRequest(): boolean;
  /** Why it has last said no, if that was for want of a slot. */
  readonly shortage: Wait | undefined;
  noteStart(): void;
  noteEnd(): void;
}

export type CapacityHost = DestinationCore & {
  readonly quota: Quota | undefined;
  readonly breaker: Breaker;
};

/** Whether a destination may start another request, by its concurrency, rate limit, holds and breaker, and if not, why. */
export class Capacity {
  /** The requests that take up a slot. */
  readonly requests = new LinkedList<OutboundRequest>();
  readonly rate = new RateLimiter();
  readonly memory: OutflowShare;
  readonly #destination: CapacityHost;
  /** Brings on a round when a hold, the rate limit or the breaker next lets a message go, or a batch is due. */
  readonly #reopening: Sleeper;
  /** The outflow does not count small bodies, which a raised `concurrency` can add up. */
  #sendingBytes = 0;
  /** A reply cannot be made to wait without risking its timeout, so each request expects one as long as the last. */
  #expectedReplyBytes = 0;

  constructor(destination: CapacityHost) {
    this.#destination = destination;
    const { context } = destination;
    const decide = () => destination.markBusy();
    this.#reopening = context.scheduler.waits.alarm(decide);
    // The room may come from another partition's runtime, so a round has to be asked for.
    this.memory = new OutflowShare(context.environment.outflow, destination, () =>
      context.handle({ declare() {}, decide }),
    );
  }

  /** Whether messages leave as fast as slots and the rate limit allow. */
  get isFlowing(): boolean {
    const { breaker, record, context } = this.#destination;
    return breaker.state === 'healthy' && record.retryAfter <= context.steady.now();
  }

  /** If only time is wanting and the queue is not empty, it also sets the timer. The quota is not asked. */
  allowsRequest(queue: { readonly isEmpty: boolean }): boolean {
    const { needsEndpoint, record, breaker, context } = this.#destination;
    if (needsEndpoint || !this.#hasFreeSlot || !this.#hasRoomForBodies) return false;
    const now = context.steady.now();
    const opensAt = Math.max(record.retryAfter, this.#rateOpensAt(now), breaker.opensAt);
    const needsTimer = opensAt > now && Number.isFinite(opensAt) && !queue.isEmpty;
    context.scheduler.waits.set(this.#reopening, needsTimer ? opensAt : undefined);
    return opensAt <= now;
  }

  /** Sets memory aside for a request with so many bytes of bodies. If there is none, the destination is visited when there is. */
  reserve(bytes: number): boolean {
    return this.memory.reserve(bytes + this.#expectedReplyBytes);
  }

  /** A visit has found nothing that needs memory. A member that waits for a slot keeps it, or it might never have both. */
  declineMemory(): void {
    if (this.#destination.quota?.shortage?.reason !== 'group_slots') this.memory.decline();
  }

  /** A request could start, but its batch may fill until this steady time. */
  awaitBatch(dueAt: number): void {
    this.#destination.context.scheduler.waits.set(this.#reopening, dueAt);
  }

  /** The request takes a slot, and counts against the rate limit and the breaker's passes. */
  occupy(request: OutboundRequest, pass: Pass, now: number): void {
    const { breaker, settings, quota } = this.#destination;
    this.requests.add(request);
    quota?.noteStart();
    this.#sendingBytes += request.bytes;
    request.heldBytes = request.bytes + this.#expectedReplyBytes;
    this.memory.take(request.heldBytes);
    this.memory.decline();
    breaker.use(pass, request, now);
    if (settings.rateLimit) this.#countStart(settings.rateLimit, now);
  }

  /** The request has to have a slot. Its reply stays in memory until `committed`. */
  release(request: OutboundRequest, committed: Promise<void>): void {
    const { heldBytes, replyBytes, hasReturned } = request;
    if (hasReturned) this.#expectedReplyBytes = Math.min(replyBytes, limits.replyBytes);
    if (replyBytes > limits.smallBytes) {
      this.memory.take(replyBytes);
      void committed.then(() => this.memory.give(replyBytes));
    }
    this.memory.give(heldBytes);
    this.requests.delete(request);
    this.#sendingBytes -= request.bytes;
    this.#destination.quota?.noteEnd();
  }

  /** What holds all of the destination's messages, in steady time. Some of the times may have passed. */
  holds(now: number): Wait[] {
    const { breaker, needsEndpoint, record } = this.#destination;
    const endpoint: Wait[] = needsEndpoint ? [{ reason: 'no_endpoint' }] : [];
    return [
      ...breaker.holds(),
      ...endpoint,
      { reason: 'throttled', until: record.retryAfter },
      { reason: 'rate_limit', until: this.#rateOpensAt(now) },
    ];
  }

  /** What keeps a request from starting while nothing `holds` the destination, in steady time. */
  shortage(now: number): Wait | undefined {
    const { settings, quota } = this.#destination;
    if (!this.#hasFreeSlot) return { reason: 'slots', limit: settings.concurrency };
    if (!this.#hasRoomForBodies || this.memory.isWaiting) return { reason: 'bytes' };
    // With all else open, the timer is set only for a batch that may still fill.
    const { wakeAt = now } = this.#reopening;
    return wakeAt > now ? { reason: 'batch', until: wakeAt } : quota?.shortage;
  }

  get #hasFreeSlot(): boolean {
    return this.requests.size < this.#destination.settings.concurrency;
  }

  get #hasRoomForBodies(): boolean {
    return this.#sendingBytes < limits.sendingBytes;
  }

  #rateOpensAt(now: number): number {
    const { rateLimit } = this.#destination.settings;
    return rateLimit ? this.rate.opensAt(rateLimit, now) : 0;
  }

  /** A partition changes hands at every deploy, and a member leaves memory. Neither may start with the whole limit again. */
  #countStart(limit: RateLimit, now: number): void {
    this.rate.note(limit, now);
    if (this.#destination.context.placement || this.#destination.quota)
      this.#destination.update().recentStarts = this.rate.recent;
  }
}
