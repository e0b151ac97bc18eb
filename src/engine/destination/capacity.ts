import { limits } from '../../model/limits.js';
import { defaultSettings, type RateLimit } from '../../model/settings.js';
import type { Wait } from '../../model/wait.js';
import { LinkedList } from '../base/linked-list.js';
import type { Sleeper } from '../base/scheduler.js';
import type { Breaker, Pass } from './breaker.js';
import type { DestinationCore } from './destination-core.js';
import { RateLimiter } from './rate-limiter.js';
import type { OutboundRequest } from './request.js';

/** The bodies of one destination's requests, together. Only a raised `concurrency` can reach it. */
const SENDING_BYTES = defaultSettings.concurrency * limits.bodyBytes;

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
  readonly #destination: CapacityHost;
  /** Brings on a round when a hold, the rate limit or the breaker next lets a message go, or a batch is due. */
  readonly #reopening: Sleeper;
  #sendingBytes = 0;

  constructor(destination: CapacityHost) {
    this.#destination = destination;
    this.#reopening = destination.context.scheduler.waits.alarm(() => destination.markBusy());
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
    breaker.use(pass, request, now);
    if (settings.rateLimit) this.#countStart(settings.rateLimit, now);
  }

  /** The request has to have a slot. */
  release(request: OutboundRequest): void {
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
    if (!this.#hasRoomForBodies) return { reason: 'bytes' };
    // With all else open, the timer is set only for a batch that may still fill.
    const { wakeAt = now } = this.#reopening;
    return wakeAt > now ? { reason: 'batch', until: wakeAt } : quota?.shortage;
  }

  get #hasFreeSlot(): boolean {
    return this.requests.size < this.#destination.settings.concurrency;
  }

  get #hasRoomForBodies(): boolean {
    return this.#sendingBytes < SENDING_BYTES;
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
