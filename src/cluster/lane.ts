import type { Partition } from '../store/shared.js';
import { BOUNCED } from './call.js';
import type { Courier } from './courier.js';
import type { Owner } from './owner.js';

/** How a destination's partitions are reached now. It is the same object for as long as that stays the same. */
export interface Route {
  /** By their index, each with its owner if that is in this process. */
  readonly partitions: { id: Partition['id']; owner: Owner | undefined }[];
  /** Some replica delivers to it. */
  readonly isDelivered: boolean;
  readonly courier: Courier;
}

/** A call, as its lane sees it. */
export interface LaneCall {
  /** It is a send, which goes straight into the intake while nobody delivers. */
  readonly isSending?: boolean;
  /** It is the rehearsal of a batch, which need not wait for the batches before it. */
  readonly passesGates?: boolean;
  /** Whether it takes several steps on this route, between which no other call may come. */
  goesAlone?(route: Route): boolean;
  /** Resolves with `BOUNCED` if it has to be dispatched again. */
  dispatch(route: Route): Promise<unknown>;
}

interface Queued {
  turn: number;
  call: LaneCall;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * Keeps one replica's calls to one destination in order while its partitions move. Calls that take the same way stay in
 * order by themselves, so they go without waiting. When the way changes, those that are out come back first.
 */
export class Lane {
  /** Resolves once the last batch that spans partitions has gone to the courier, or has been refused. */
  lastBatch: Promise<unknown> = Promise.resolve();
  readonly #route: () => Route | Error | undefined;
  readonly #unended = new Set<Promise<unknown>>();
  /** The turns of the batches that later calls have to wait for, in order. */
  readonly #gates = new Set<number>();
  #queue: Queued[] = [];
  #bounced: Queued[] = [];
  /** The way that the calls which are out have taken. A call that goes alone is a way of its own. */
  #way: Route | Queued | 'intake' | undefined;
  /** How many calls have been dispatched, and have not come back. */
  #out = 0;
  #lastTurn = 0;

  /** `route` gives nothing while calls have to wait for the store, and an error while they are refused. */
  constructor(route: () => Route | Error | undefined) {
    this.#route = route;
  }

  get isQuiet(): boolean {
    return this.#unended.size === 0;
  }

  /** Resolves once the calls that have been made so far have ended. */
  ended(): Promise<unknown> {
    return Promise.allSettled(this.#unended);
  }

  run(call: LaneCall): Promise<unknown> {
    return this.#track(
      new Promise((resolve, reject) => {
        this.#queue.push({ turn: ++this.#lastTurn, call, resolve, reject });
        if (this.#queue.length === 1) this.proceed();
      }),
    );
  }

  /** Holds later calls until the batch has been stored or refused. */
  holdFor(batch: Promise<unknown>): void {
    const turn = ++this.#lastTurn;
    const open = (): void => {
      this.#gates.delete(turn);
      this.proceed();
    };
    this.#gates.add(turn);
    void this.#track(batch.then(open, open));
  }

  /** To be called when the route may have changed. */
  proceed(): void {
    if (this.#bounced.length > 0) {
      if (this.#out > 0) return;
      this.#queue = [...this.#bounced.sort((a, b) => a.turn - b.turn), ...this.#queue];
      this.#bounced = [];
    }
    const route = this.#queue.length > 0 ? this.#route() : undefined;
    if (route instanceof Error) for (const { reject } of this.#queue.splice(0)) reject(route);
    else if (route) this.#dispatchQueue(route);
  }

  #dispatchQueue(route: Route): void {
    const queue = this.#queue;
    this.#queue = [];
    const firstLeft = queue.findIndex((queued) => !this.#tryToDispatch(queued, route));
    if (firstLeft >= 0) this.#queue = firstLeft === 0 ? queue : queue.slice(firstLeft);
  }

  #tryToDispatch(queued: Queued, route: Route): boolean {
    const { isSending, passesGates, goesAlone } = queued.call;
    const way = isSending && !route.isDelivered ? 'intake' : goesAlone?.(route) ? queued : route;
    const [gate = Number.POSITIVE_INFINITY] = this.#gates;
    if ((way !== this.#way && this.#out > 0) || (gate < queued.turn && !passesGates)) return false;
    this.#way = way;
    this.#out++;
    queued.call.dispatch(route).then(
      (result) =>
        this.#cameBack(() => (result === BOUNCED ? this.#bounced.push(queued) : queued.resolve(result))),
      (error) => this.#cameBack(() => queued.reject(error)),
    );
    return true;
  }

  #track(call: Promise<unknown>): Promise<unknown> {
    const forget = (): void => void this.#unended.delete(call);
    this.#unended.add(call);
    call.then(forget, forget);
    return call;
  }

  #cameBack(settle: () => void): void {
    settle();
    if (--this.#out === 0) this.proceed();
  }
}
