import { type ServerResponse, validateHeaderName, validateHeaderValue } from 'node:http';
import type { Answer } from '../server/answer.js';
import { fieldsOf } from './recording.js';

const WRITES = ['writeHead', 'flushHeaders', 'write', 'end'] as const;
const HEADER_EDITS = ['setHeader', 'appendHeader', 'removeHeader'] as const;

type Method = (typeof WRITES)[number] | (typeof HEADER_EDITS)[number];
type Call = [method: Method, args: unknown[]];

/**
 * Keeps what a handler writes from the sender until its transaction has committed. To the handler and its framework,
 * the response looks as if it had been sent.
 */
export class HeldResponse {
  readonly #response: ServerResponse;
  readonly #originals = new Map<Method, (...args: unknown[]) => unknown>();
  /** Those that were set before the handler ran, such as for CORS. */
  readonly #outerHeaders: ReturnType<ServerResponse['getHeaders']>;
  #calls: Call[] = [];
  /** As it was at the first write. */
  #status: Pick<ServerResponse, 'statusCode' | 'statusMessage'> | undefined;
  #state: 'held' | 'open' | 'replaced' = 'held';

  constructor(response: ServerResponse) {
    this.#response = response;
    this.#outerHeaders = response.getHeaders();
    for (const method of WRITES) this.#intercept(method, (args) => this.#write(method, args));
    for (const method of HEADER_EDITS) this.#intercept(method, (args) => this.#editHeader(method, args));
    Object.defineProperties(response, {
      headersSent: { configurable: true, get: () => this.#calls.length > 0 },
      writableEnded: { configurable: true, get: () => this.#calls.at(-1)?.[0] === 'end' },
    });
  }

  /** Sends what the handler has written. */
  release(): void {
    const calls = this.#open();
    Object.assign(this.#response, this.#status);
    for (const [method, args] of calls) this.#original(method, args);
  }

  /** Forgets the handler's response, so that the caller can write another. */
  discard(): void {
    this.#open();
    Object.assign(this.#response, { statusCode: 200, statusMessage: undefined });
    for (const name of this.#response.getHeaderNames()) this.#original('removeHeader', [name]);
    for (const field of Object.entries(this.#outerHeaders)) this.#original('setHeader', field);
  }

  /** Sends `answer` instead. The handler may still be running, so whatever it writes later is ignored. */
  replace({ status, headers, body }: Answer): void {
    const end = this.#calls.find(([method]) => method === 'end');
    this.discard();
    this.#original('writeHead', [status, headers]);
    this.#original('end', [body, end?.[1].find(isFunction)]);
    this.#state = 'replaced';
  }

  #open(): Call[] {
    this.#state = 'open';
    Reflect.deleteProperty(this.#response, 'headersSent');
    Reflect.deleteProperty(this.#response, 'writableEnded');
    return this.#calls.splice(0);
  }

  #write(method: Method, args: unknown[]): unknown {
    const response = this.#response;
    const isKept = this.#state === 'held' && !response.writableEnded;
    const callback = args.find(isFunction);
    // The handler may wait for a write before it ends the response, and only that end leads to the commit.
    if (callback && (method === 'write' || !isKept)) process.nextTick(callback);
    if (isKept && !(method === 'writeHead' && response.headersSent)) {
      if (method === 'writeHead') this.#takeHead(args);
      this.#status ??= { statusCode: response.statusCode, statusMessage: response.statusMessage };
      this.#calls.push([
        method,
        method === 'write' ? args.filter((arg) => arg !== callback).map(copy) : args,
      ]);
    }
    return method === 'write' || response;
  }

  /** A bad header has to throw in the handler, as it would without the inbox, and not after the commit. */
  #takeHead(args: unknown[]): void {
    for (const [name, value] of fieldsOf(args.at(-1))) {
      validateHeaderName(name);
      validateHeaderValue(name, value as string);
    }
    this.#response.statusCode = args[0] as number;
  }

  #editHeader(method: Method, args: unknown[]): unknown {
    if (this.#state === 'replaced') return this.#response;
    if (!this.#response.headersSent) return this.#original(method, args);
    const error = new Error('A header cannot be changed once the response has been written.');
    throw Object.assign(error, { code: 'ERR_HTTP_HEADERS_SENT' });
  }

  /** The interception is never removed, since later middleware may have wrapped it. */
  #intercept(method: Method, instead: (args: unknown[]) => unknown): void {
    this.#originals.set(method, this.#response[method] as (...args: unknown[]) => unknown);
    this.#response[method] = (...args: unknown[]) =>
      (this.#state === 'open' ? this.#original(method, args) : instead(args)) as never;
  }

  #original(method: Method, args: unknown[]): unknown {
    return this.#originals.get(method)?.apply(this.#response, args);
  }
}

const isFunction = (value: unknown): value is () => void => typeof value === 'function';

/** A writer may reuse its buffer once it has been called back. */
const copy = (value: unknown): unknown => (value instanceof Uint8Array ? Buffer.from(value) : value);
