import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import { keyText } from '../model/entity.js';
import { LastwordError } from '../model/errors.js';
import { callable, closeOptions, options, parseOptions } from '../model/options.js';
import { warn } from '../model/warn.js';
import { type EffectContext, type InboxStore, type InboxTransaction, inboxClosed } from '../store/inbox.js';
import { type Clock, within } from '../time/clock.js';
import { guardFetch } from './fetch.js';
import type { Guard, WrapOptions } from './identify.js';
import { guardNode } from './node-http.js';
import { Retention } from './retention.js';
import { type Call, digestOf, type OnceOptions, type OnInterrupted, Runner } from './runner.js';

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

/** `Context` is what its effects are given: `EffectContext` in a database, and nothing in a folder. */
export class Inbox<Context = unknown> implements AsyncDisposable {
  readonly #store: InboxStore<Context>;
  readonly #clock: Clock;
  readonly #runner: Runner<Context>;
  readonly #retention: Retention;
  readonly #guard: Guard;
  /** By the requests that the wrappers have let through. */
  readonly #contexts = new WeakMap<object, Context>();
  #closing: Promise<void> | undefined;

  constructor(store: InboxStore<Context>, clock: Clock, onInterrupted: OnInterrupted) {
    this.#store = store;
    this.#clock = clock;
    this.#runner = new Runner(store, clock, onInterrupted);
    this.#retention = new Retention(() => store.sweep(), clock);
    this.#guard = {
      isTransactional: store.isTransactional,
      run: (request, { key, digest, scope, fence }, effect) => {
        const checked = parseOptions(onceOptions, { scope, fence }, 'once()');
        return this.#run({ key, digest, scope, fence: checked.fence, isResponse: true }, (context) => {
          if (context) this.#contexts.set(request, context);
          return effect();
        });
      },
    };
  }

  /**
   * Runs `effect` once for this key, and saves its result, which must be JSON. A repeat gets the saved result, and
   * one that comes meanwhile waits for it. If `effect` throws, nothing is saved and a repeat runs it again.
   */
  async once<Result>(
    key: string,
    effect: (context: Context) => Result | Promise<Result>,
    options: OnceOptions = {},
  ): Promise<Result> {
    parseOptions(name, key, 'once(): key');
    parseOptions(effectArgument, effect, 'once()');
    const { scope, payload, fence } = parseOptions(onceOptions, options, 'once()');
    return (await this.#run({ key, digest: digestOf(payload), scope, fence }, effect)) as Result;
  }

  /**
   * Wraps a `node:http` request listener. What it throws is answered with a 500 and reported as a warning. In a
   * folder, the response is sent at once and saved just after. A listener that never ends its response holds its key
   * and entity until five minutes after its sender has hung up and its promise has resolved.
   */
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

  /**
   * Express middleware. It goes after authentication, and before the routes that it guards. A body parser can come
   * before or after it, except for one that turns XML into an object, which must come after. Responses are saved as
   * by `node`. Express does not show whether a route is still working, so the five minutes for an open response start
   * at the hang-up.
   */
  express<Req extends IncomingMessage>(
    options: WrapOptions<Req> = {},
  ): (request: Req, response: ServerResponse, next: (error?: unknown) => void) => void {
    parseOptions(wrapOptions, options, 'express()');
    return (request, response, next) =>
      void guardNode(this.#guard, this.#clock, options, request, response, next).catch(next);
  }

  /** Wraps a handler from `Request` to `Response`. The response is saved before it is returned. */
  fetch<Rest extends unknown[]>(
    handler: (request: Request, ...rest: Rest) => Response | Promise<Response>,
    options: WrapOptions<Request> = {},
  ): (request: Request, ...rest: Rest) => Promise<Response> {
    parseOptions(wrapOptions, options, 'fetch()');
    return (request, ...rest) => guardFetch(this.#guard, options, request, () => handler(request, ...rest));
  }

  /**
   * The transaction that records the key of a request which a wrapped handler has been given. A request with neither
   * a key nor a fence has none.
   */
  transactionOf(this: Inbox<EffectContext>, request: object): InboxTransaction {
    const context = this.#contexts.get(request);
    if (context) return context.transaction;
    throw new LastwordError(
      'invalid_state',
      this.#store.isTransactional
        ? 'This request has no transaction, as it has no key or has not passed the inbox. Wrap its handler with requireKey.'
        : 'An inbox in a folder has no transactions. Open it with a store.',
    );
  }

  /**
   * Waits up to `graceMs` (5 s) for effects that are running. One that is still running then counts as interrupted,
   * or in a database is rolled back.
   */
  async close(options: { graceMs?: number } = {}): Promise<void> {
    this.#closing ??= this.#close(parseOptions(closeOptions, options, 'close()').graceMs);
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #run(call: Call, effect: (context: Context) => unknown): Promise<unknown> {
    if (this.#closing) throw inboxClosed();
    if (call.key) keyText('key', call.key);
    return this.#runner.run(call, effect);
  }

  async #close(graceMs: number): Promise<void> {
    await within(this.#clock, graceMs, Promise.all([this.#runner.drained(), this.#retention.stop()]));
    await this.#store.close();
  }
}
