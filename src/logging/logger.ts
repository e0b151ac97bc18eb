import { withoutContext } from '../model/context.js';
import { reasonOf } from '../model/errors.js';
import { warn } from '../model/warn.js';
import { plural, printable } from '../model/words.js';
import type { Clock } from '../time/clock.js';

export const levels = ['debug', 'info', 'warn', 'error'] as const;
export type Level = (typeof levels)[number];

/**
 * Anything with these four methods of pino's. Each is given a line's fields, among them `event`, and its text. A logger
 * that throws loses that line and causes one process warning, and the broker goes on.
 */
export type Logger = Record<Level, (fields: LogFields, message: string) => unknown>;

export interface LogFields {
  event: string;
  [field: string]: unknown;
}

export interface Line {
  level: Level;
  fields: LogFields;
  text: string;
}

/** So many lines of one event are written for a destination or a whole group in each window. The rest are counted. */
const LINES_PER_WINDOW = 100;
const WINDOW_MS = 10_000;

interface Tally {
  event: string;
  destination: string | undefined;
  level: Level;
  count: number;
}

/** Stands between the broker and the user's logger, so that neither can harm the other. */
export class Log {
  readonly #logger: Logger;
  readonly #clock: Clock;
  readonly #tallies = new Map<string, Tally>();
  #cancelTimer: (() => void) | undefined;
  #hasFailed = false;
  #isClosed = false;

  constructor(logger: Logger, clock: Clock) {
    this.#logger = logger;
    this.#clock = clock;
  }

  /** `destination` is the one whose limit the line counts against. For a member that is its group. */
  write(line: Line, destination?: string): void {
    const { event } = line.fields;
    const key = `${event} ${destination ?? ''}`;
    const tally = this.#tallies.get(key) ?? { event, destination, level: line.level, count: 0 };
    this.#tallies.set(key, tally);
    if (!this.#isClosed) this.#cancelTimer ??= this.#clock.setTimer(WINDOW_MS, () => this.#flush(), true);
    if (++tally.count <= LINES_PER_WINDOW) this.#emit(line);
  }

  /** The few lines that can still come start no timer. */
  close(): void {
    this.#isClosed = true;
    this.#flush();
  }

  /** Ends the window, and says how many lines it has left out. */
  #flush(): void {
    const tallies = [...this.#tallies.values()];
    this.#tallies.clear();
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    for (const { event, destination, level, count: all } of tallies) {
      const count = all - LINES_PER_WINDOW;
      if (count <= 0) continue;
      const text = `Left out: ${plural(count, `more "${event}" line`)}${destination ? ` for ${destination}` : ''}`;
      this.#emit({ level, fields: { event: 'suppressed', of: event, destination, count }, text });
    }
  }

  #emit({ level, fields, text }: Line): void {
    try {
      const result = withoutContext(() => this.#logger[level](fields, printable(text)));
      if (result instanceof Promise) result.catch(this.#noteFailure);
    } catch (error) {
      this.#noteFailure(error);
    }
  }

  readonly #noteFailure = (error: unknown): void => {
    if (!this.#hasFailed) warn(`The logger has failed, so lines are being lost: ${reasonOf(error)}`);
    this.#hasFailed = true;
  };
}
