import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Broker, BrokerParts } from '../broker.js';
import type { Caller } from './access.js';
import { Sender } from './sender.js';
import { Upload } from './upload.js';

/** What all requests to one server or mount share. */
export interface Site {
  readonly broker: Broker;
  readonly parts: BrokerParts;
  readonly prefix: string;
  /** The waits that closing has to end. */
  readonly waiting: Set<AbortController>;
  isClosed: boolean;
}

/**
 * What a route has to work with. It is a class because V8 would allocate an object literal that outlives a
 * commit straight into old space, where it would keep its whole request alive until a full collection.
 */
export class Context {
  readonly request: IncomingMessage;
  readonly search: string;
  readonly caller: Caller;
  readonly upload: Upload;
  readonly #site: Site;
  readonly #response: ServerResponse;

  constructor(site: Site, response: ServerResponse, search: string, caller: Caller) {
    this.#site = site;
    this.#response = response;
    this.request = response.req;
    this.search = search;
    this.caller = caller;
    this.upload = new Upload(site.parts.engine.environment);
  }

  /** The caller, if its login can only send. */
  get sender(): Sender | undefined {
    return this.caller instanceof Sender ? this.caller : undefined;
  }

  get broker(): Broker {
    return this.#site.broker;
  }

  get prefix(): string {
    return this.#site.prefix;
  }

  get engine(): BrokerParts['engine'] {
    return this.#site.parts.engine;
  }

  get feed(): BrokerParts['feed'] {
    return this.#site.parts.feed;
  }

  get waits(): BrokerParts['waits'] {
    return this.#site.parts.waits;
  }

  get listeners(): BrokerParts['listeners'] {
    return this.#site.parts.listeners;
  }

  /** Runs a wait, and resolves with `undefined` if `ms` passes, the caller leaves or the server closes first. */
  readonly waitUpTo = async <Result>(
    ms: number,
    wait: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result | undefined> => {
    const { waiting, isClosed } = this.#site;
    if (isClosed || this.#response.destroyed) return undefined;
    const controller = new AbortController();
    const abort = () => controller.abort();
    const cancelTimer = this.engine.clock.setTimer(ms, abort);
    this.#response.once('close', abort);
    waiting.add(controller);
    try {
      return await wait(controller.signal);
    } catch (error) {
      if (error === controller.signal.reason) return undefined;
      throw error;
    } finally {
      cancelTimer();
      this.#response.off('close', abort);
      waiting.delete(controller);
    }
  };
}
