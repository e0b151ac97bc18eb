import type { SecureContext } from 'node:tls';
import { append } from '../../model/multimap.js';
import type { Dialler } from './dialler.js';
import type { Link, Network, Route } from './route.js';

/** A link that is lent to one request. */
export interface Loan {
  readonly link: Link;
  /**
   * To be called once, when the request is over. `status` is given if the reply was read to its end, and only then is
   * the link used again. `isHurried` says that the next request may follow at once, and would be safe to repeat.
   */
  end(status: number | undefined, isHurried: boolean): void;
}

/** The links of one route. */
interface Pool {
  dialler: Dialler;
  /** By origin, the most recently used last. An origin with no idle link has no entry. */
  idle: Map<string, PooledLink[]>;
  /** How many replies a socket had carried when it last lost a request. Its server may close each after as many. */
  lostAfter?: number;
}

interface PooledLink extends Loan {
  readonly pool: Pool;
  readonly origin: string;
  hasSocket: boolean;
  /** How many replies its present socket has carried. */
  replies: number;
}

/** Stands in for a route's `tls` if it has none. */
const DEFAULT_TLS = {};

/**
 * Keep-alive sockets, shared by all of a group's members or owned by one destination. undici's own pools cannot
 * limit idle sockets over all origins.
 */
export class SharedSockets {
  readonly #maxIdle: number;
  /** Weak, so that TLS settings cost nothing once their members and their sockets are gone. */
  readonly #pools: Record<Network, WeakMap<SecureContext | object, Pool>> = {
    public: new WeakMap(),
    any: new WeakMap(),
  };
  readonly #all = new Set<PooledLink>();
  /** The least recently used first. */
  readonly #idle = new Set<PooledLink>();
  /** The links that rest for one turn of the event loop, before they become idle or are discarded. */
  #returned: [link: PooledLink, isReusable: boolean][] = [];
  #Dialler: typeof Dialler | undefined;
  #isClosed = false;

  /** `maxIdle` is how many idle sockets are kept, over all origins. */
  constructor(maxIdle: number) {
    this.#maxIdle = maxIdle;
  }

  get isLoaded(): boolean {
    return this.#Dialler !== undefined;
  }

  /** undici takes longer to load than all the rest, and a program with only handlers has no use for it. */
  async load(): Promise<void> {
    this.#Dialler ??= (await import('./dialler.js')).Dialler;
  }

  /** Lends the origin's most recently used link, so that spare ones time out, or else a new one. Needs `load`. */
  borrow(route: Route, origin: string): Loan {
    if (this.#isClosed) throw new Error('The destination is closed.');
    const pool = this.#poolOf(route);
    const link = pool.idle.get(origin)?.at(-1);
    if (!link) return this.#dial(pool, origin);
    this.#leaveIdle(link);
    return link;
  }

  /** Also ends the requests that are under way. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#all].map((link) => this.#discard(link)));
  }

  #poolOf(route: Route): Pool {
    const pools = this.#pools[route.network];
    const key = route.tls ?? DEFAULT_TLS;
    let pool = pools.get(key);
    if (!pool) {
      pool = { dialler: new (this.#Dialler as typeof Dialler)(route), idle: new Map() };
      pools.set(key, pool);
    }
    return pool;
  }

  #dial(pool: Pool, origin: string): PooledLink {
    const pooled: PooledLink = {
      pool,
      origin,
      hasSocket: true,
      replies: 0,
      link: pool.dialler.link(origin, (isOpen) => {
        pooled.hasSocket = isOpen;
        pooled.replies = 0;
        if (!isOpen && this.#idle.has(pooled)) this.#return(pooled, 'discard');
      }),
      end: (status, isHurried) => this.#endLoan(pooled, status, isHurried),
    };
    this.#all.add(pooled);
    return pooled;
  }

  /**
   * Some servers close a socket right after their reply without saying so, be it the first, an error or the last
   * of a fixed number. So a link rests until the event loop has polled once more, unless it is in a hurry and this reply
   * was none of those.
   */
  #endLoan(link: PooledLink, status: number | undefined, isHurried: boolean): void {
    if (status === undefined) {
      if (link.replies > 1) link.pool.lostAfter = link.replies;
      this.#return(link, 'discard');
      return;
    }
    const replies = ++link.replies;
    const mayClose = replies === 1 || status >= 300 || replies === link.pool.lostAfter;
    this.#return(link, mayClose || !isHurried ? 'rest' : 'reuse');
  }

  #return(link: PooledLink, fate: 'reuse' | 'rest' | 'discard'): void {
    this.#leaveIdle(link);
    if (fate === 'reuse' && this.#idle.size < this.#maxIdle) this.#enterIdle(link);
    else if (this.#returned.push([link, fate !== 'discard']) === 1) setImmediate(() => this.#takeBack());
  }

  #takeBack(): void {
    const returned = this.#returned;
    this.#returned = [];
    for (const [link, isReusable] of returned) {
      if (isReusable && link.hasSocket && !this.#isClosed) this.#enterIdle(link);
      else void this.#discard(link);
    }
    if (this.#idle.size <= this.#maxIdle) return;
    for (const oldest of this.#idle) {
      void this.#discard(oldest);
      if (this.#idle.size <= this.#maxIdle) break;
    }
  }

  #enterIdle(link: PooledLink): void {
    this.#idle.add(link);
    append(link.pool.idle, link.origin, link);
  }

  #leaveIdle(link: PooledLink): void {
    if (!this.#idle.delete(link)) return;
    const { idle } = link.pool;
    const siblings = idle.get(link.origin) as PooledLink[];
    if (siblings.length === 1) idle.delete(link.origin);
    else siblings.splice(siblings.lastIndexOf(link), 1);
  }

  async #discard(link: PooledLink): Promise<void> {
    this.#leaveIdle(link);
    if (this.#all.delete(link)) await link.link.destroy();
  }
}
