import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import { keyText } from '../model/entity.js';
import { callable, closeOptions, duration, folder, options, parseOptions } from '../model/options.js';
import { warn } from '../model/warn.js';
import type { KeyValueStore } from '../store/level/key-value.js';
import { LevelDatabase } from '../store/level/level-database.js';
import { type Clock, systemClock } from '../time/clock.js';
import { guardFetch } from './fetch.js';
import type { Guard, WrapOptions } from './identify.js';
import { InboxStore, inboxClosed } from './inbox-store.js';
import { guardNode } from './node-http.js';
import { Retention } from './retention.js';
import { type OnceOptions, type Policy, Runner } from './runner.js';

export interface InboxOptions {
  /** The store's folder, which must not be a broker's. */
  path: string | URL;
  /** How long a result is kept. It should outlast the senders' retries. Default 7 days. */
  retentionMs?: number;
  /** Decides about a call that a crash interrupted, when its key comes again. By default it is refused. */
  onInterrupted?: Policy['onInterrupted'];
}

const inboxOptions = options({
  path: folder,
  retentionMs: duration.min(1).default(7 * 24 * 60 * 60 * 1000),
  onInterrupted: callable<Policy['onInterrupted']>().default(() => () => 'refuse' as const),
});

const text = z.string().refine((given) => given.isWellFormed(), 'holds half of a surrogate pair');
const name = text.min(1);

const onceOptions = options({
  scope: text.optional(),
  payload: z.unknown().optional(),
  fence: options({
    entity: name,
    sequence: z
      .union([z.int(), z.bigint(), z.string().regex(/^\d{1,40}$/)], { error: 'expected a whole number' })
      .transform(BigInt),
  }).optional(),
});

const effectArgument = callable();
const wrapOptions = options({ keyHeader: z.string(), requireKey: z.boolean(), scope: callable() }).partial();

/** Opens an inbox: a receiver's record of which requests have run, and what they answered. */
export async function openInbox(given: InboxOptions): Promise<Inbox> {
  const { path, ...policy } = parseOptions(inboxOptions, given, 'openInbox()');
  const database = await LevelDatabase.open(path);
  try {
    return new Inbox(database, systemClock, policy);
  } catch (error) {
    await database.close();
    throw error;
  }
}

export class Inbox implements AsyncDisposable {
  readonly #store: InboxStore;
  readonly #clock: Clock;
  readonly #runner: Runner;
  readonly #retention: Retention;
  #closing: Promise<void> | undefined;

  constructor(database: KeyValueStore, clock: Clock, policy: Policy) {
    this.#store = new InboxStore(database, clock);
    this.#clock = clock;
    this.#runner = new Runner(this.#store, clock, policy);
    this.#retention = new Retention(this.#store, this.#runner, clock, policy.retentionMs);
  }

  /**
   * Runs `effect` once for this key, and saves its result, which must be JSON. A repeat gets the saved result, and
   * one that comes meanwhile waits for it. If `effect` throws, nothing is saved and a repeat runs it again.
   */
  async once<Result>(
    key: string,
    effect: () => Result | Promise<Result>,
    options: OnceOptions = {},
  ): Promise<Result> {
    parseOptions(name, key, 'once(): key');
    parseOptions(effectArgument, effect, 'once()');
    return (await this.#run(key, options, effect)) as Result;
  }

  /** Wraps a `node:http` request listener. What it throws is answered with a 500 and reported as a warning. */
  node<Req extends IncomingMessage, Res extends ServerResponse>(
    listener: (request: Req, response: Res) => unknown,
    options: WrapOptions<Req> = {},
  ): (request: Req, response: Res) => Promise<void> {
    parseOptions(wrapOptions, options, 'node()');
    return (request, response) =>
      guardNode(this.#guard, this.#clock, options, request, response, () =>
        listener(request, response),
      ).catch((error) => {
        warn(error);
        if (!response.headersSent) response.writeHead(500).end();
        else if (!response.writableEnded) response.destroy();
      });
  }

  /** Express middleware. It goes after authentication, and before the routes that it guards. */
  express<Req extends IncomingMessage>(
    options: WrapOptions<Req> = {},
  ): (request: Req, response: ServerResponse, next: (error?: unknown) => void) => void {
    parseOptions(wrapOptions, options, 'express()');
    return (request, response, next) =>
      void guardNode(this.#guard, this.#clock, options, request, response, next).catch(next);
  }

  /** Wraps a handler from `Request` to `Response`. */
  fetch<Rest extends unknown[]>(
    handler: (request: Request, ...rest: Rest) => Response | Promise<Response>,
    options: WrapOptions<Request> = {},
  ): (request: Request, ...rest: Rest) => Promise<Response> {
    parseOptions(wrapOptions, options, 'fetch()');
    return (request, ...rest) => guardFetch(this.#guard, options, request, () => handler(request, ...rest));
  }

  /** Waits up to `graceMs` (5 s) for effects that are running. One that is still running then counts as interrupted. */
  async close(options: { graceMs?: number } = {}): Promise<void> {
    this.#closing ??= this.#close(parseOptions(closeOptions, options, 'close()').graceMs);
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  readonly #guard: Guard = async ({ key, ...options }, effect) => this.#run(key, options, effect);

  #run(key: string | undefined, options: OnceOptions, effect: () => unknown): Promise<unknown> {
    if (this.#closing) throw inboxClosed();
    return this.#runner.run(
      { key: key && keyText('key', key), ...parseOptions(onceOptions, options, 'once()') },
      effect,
    );
  }

  async #close(graceMs: number): Promise<void> {
    await new Promise<void>((resolve) => {
      const cancel = this.#clock.setTimer(graceMs, resolve);
      void Promise.all([this.#runner.drained(), this.#retention.stop()]).then(cancel).then(resolve);
    });
    // The store must be closed even if it can no longer write.
    await this.#store.saveTime().catch(() => {});
    await this.#store.close();
  }
}
