import type { Engine } from '../engine/engine.js';
import type { Draft } from '../input/submission.js';
import { groupPart, isInGroup } from '../model/member.js';
import { footprintOf, type Submitter } from './submitter.js';

/** The lane of the commands that may change any destination. Every later call waits for it. */
const COMMANDS = Symbol('commands');

/** The lane of a `publish` whose subscribers are not known yet. All later calls pass through it, as it may be for theirs. */
const UNROUTED = Symbol('unrouted');

type Lane = string | typeof COMMANDS | typeof UNROUTED;

/** Messages whose drafts may take a while to make. */
export interface Upcoming {
  /** All that they can be for, if that is known. */
  readonly destinations: string[] | undefined;
  /** Makes the drafts. `reserve` is told of the memory that they are about to take, and throws if there is no room. */
  start(reserve: (bytes: number) => void): Draft[] | Promise<Draft[]>;
}

/**
 * Keeps the callers' order while a large body is read in slices, or waits for its WSDL or for the store. Later sends to its
 * destination wait behind it, and so do commands that may be about it. Other destinations are not held up.
 */
export class SendQueue {
  readonly #engine: Engine;
  /** For each lane that has calls waiting, a promise that resolves when the last of them has started. */
  readonly #last = new Map<Lane, Promise<void>>();
  #waitingBytes = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Reads the drafts, and submits them in their turn. That is at once, if they are small and nobody waits. */
  send<Result>(drafts: Draft[], submitter: Submitter<Result>): Promise<Result> {
    if (!this.#last.has(UNROUTED)) return this.#send(drafts, submitter);
    return this.#whenRouted(() => this.#send(drafts, submitter), footprintOf(drafts));
  }

  /** The same for drafts that are still to come. They keep their turn meanwhile. */
  async sendUpcoming<Result>(upcoming: Upcoming, submitter: Submitter<Result>): Promise<Result> {
    const { destinations } = upcoming;
    const { reserve, release } = this.#newReservation();
    const send = (drafts: Draft[]): Promise<Result> => {
      release();
      return this.#send(drafts, submitter);
    };
    try {
      const drafts = upcoming.start(reserve);
      if (Array.isArray(drafts)) return await this.#whenRouted(() => send(drafts));
      // A refusal waits its turn too, or the calls behind it would overtake those ahead of it.
      const settled = Promise.allSettled([drafts]);
      const after = (lanes: Lane[]) => Promise.all([settled, this.#endOf(lanes)]).then(() => drafts);
      if (!destinations) return await this.#join([UNROUTED], after([UNROUTED]), send, 0);
      return await this.#whenRouted(() => {
        const turn = after([COMMANDS, ...destinations]).then((each) => submitter.read(each));
        return this.#join(destinations, turn.finally(release), submitter.submit, 0);
      });
    } finally {
      release();
    }
  }

  /**
   * Starts a command once the calls before it have had their turn, and later calls wait for it to start. If it is
   * `about` one destination, the calls for the others are left out of both.
   */
  command<Result>(command: () => Promise<Result>, about?: string): Promise<Result> {
    return this.#whenRouted(() => {
      const ahead = this.#endOfAll(about);
      return ahead ? this.#join([about ?? COMMANDS], ahead, command, 0) : command();
    });
  }

  /** The same for a query, which nobody has to wait for. */
  query<Result>(query: () => Promise<Result>, about?: string): Promise<Result> {
    return this.#whenRouted(() => this.#endOfAll(about)?.then(query) ?? query());
  }

  /** Bytes that count as waiting until they are released. */
  #newReservation(): { reserve(bytes: number): void; release(): void } {
    let reserved = 0;
    return {
      reserve: (bytes) => {
        this.#engine.checkLoad(this.#waitingBytes + bytes);
        this.#waitingBytes += bytes;
        reserved += bytes;
      },
      release: () => {
        this.#waitingBytes -= reserved;
        reserved = 0;
      },
    };
  }

  #whenRouted<Result>(start: () => Promise<Result>, bytes = 0): Promise<Result> {
    const ahead = this.#last.get(UNROUTED);
    if (!ahead) return start();
    if (bytes > 0) this.#engine.checkLoad(this.#waitingBytes + bytes);
    return this.#join([UNROUTED], ahead, start, bytes);
  }

  #send<Result>(drafts: Draft[], submitter: Submitter<Result>): Promise<Result> {
    let ahead: Promise<unknown> | undefined;
    if (this.#last.size > 0) {
      this.#engine.checkLoad(this.#waitingBytes + footprintOf(drafts));
      ahead = this.#endOf([COMMANDS, ...lanesOf(drafts)]);
    }
    const submissions = ahead ? ahead.then(() => submitter.read(drafts)) : submitter.read(drafts);
    if (Array.isArray(submissions)) return submitter.submit(submissions);
    return this.#join(lanesOf(drafts), submissions, submitter.submit, footprintOf(drafts));
  }

  /** The end of the lanes that a command or a query waits for. What is in the unrouted lane by now has come later. */
  #endOfAll(about: string | undefined): Promise<unknown> | undefined {
    const concerns = (lane: Lane): boolean =>
      typeof lane === 'string' ? about === undefined || isInGroup(lane, about) : lane === COMMANDS;
    return this.#endOf([...this.#last.keys()].filter(concerns).concat(about ?? []));
  }

  /** A member also waits for the commands to its whole group. */
  #endOf(lanes: Lane[]): Promise<unknown> | undefined {
    const groups = new Set(lanes.flatMap((lane) => (typeof lane === 'string' && groupPart(lane)) || []));
    const lasts = [...lanes, ...groups].flatMap((lane) => this.#last.get(lane) ?? []);
    return lasts.length > 0 ? Promise.all(lasts) : undefined;
  }

  /** Calls `start` once `turn` has resolved. Until then it holds up these lanes, and its bytes count as waiting. */
  #join<Input, Result>(
    lanes: Lane[],
    turn: Promise<Input>,
    start: (input: Input) => Promise<Result>,
    bytes: number,
  ): Promise<Result> {
    const uncount = (): void => {
      this.#waitingBytes -= bytes;
    };
    const leave = (): void => {
      for (const lane of lanes) if (this.#last.get(lane) === last) this.#last.delete(lane);
    };
    // The call counts its bytes again if it has to wait in another lane.
    turn.then(uncount, uncount);
    // `then` callbacks run in the order they were added, so the next call goes on once this one has started, not ended.
    const result = turn.then(start);
    const last = turn.then(leave, leave);
    for (const lane of lanes) this.#last.set(lane, last);
    this.#waitingBytes += bytes;
    return result;
  }
}

const lanesOf = (drafts: Draft[]): Lane[] => [...new Set(drafts.map(({ destination }) => destination))];
