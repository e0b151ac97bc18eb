import type { Broker } from '../broker.js';
import type { LogFields, Logger } from '../logging/logger.js';
import { printable } from '../model/words.js';
import { jsonLine, timestamp } from './terminal.js';

// The log of `lastword serve`.

/** Writes one line: the text, or as JSON the event and its fields. */
type Log = (event: string, text: string, fields?: object) => void;

export function createLog(json: boolean | undefined): Log {
  return (event, text, fields) => {
    const at = timestamp(Date.now());
    console.log(json ? jsonLine({ at, event, ...fields }) : `${at}  ${printable(text)}`);
  };
}

/** The logger of a broker whose config file gives none. */
export class ServeLogger implements Logger {
  readonly #log: Log;
  /** Scripts read the address from the first line, so the broker's lines wait until that is written. */
  #early: Parameters<Log>[] | undefined = [];

  constructor(log: Log) {
    this.#log = log;
  }

  /** This log is the only place where an operator can read an error's message, so it has that too. */
  follow(broker: Broker): void {
    broker.on('error', ({ message }) => this.#write('error', `Error: ${message}`, { reason: message }));
  }

  start(): void {
    for (const line of this.#early ?? []) this.#log(...line);
    this.#early = undefined;
  }

  readonly info = ({ event, ...fields }: LogFields, text: string): void => {
    if (event !== 'error') this.#write(event, text, fields);
  };
  readonly debug = this.info;
  readonly warn = this.info;
  readonly error = this.info;

  #write(...line: Parameters<Log>): void {
    if (this.#early) this.#early.push(line);
    else this.#log(...line);
  }
}
