import { invalidOption, LastwordError, quote, reasonOf } from '../model/errors.js';
import type { Problem } from '../model/wire.js';

export interface ClientOptions {
  /** The server's origin, with the prefix if it is mounted under one. */
  url: string | URL;
  token: string;
}

export interface Call {
  query?: object;
  body?: string | Uint8Array<ArrayBuffer>;
  /** The default for a string body is JSON. */
  contentType?: string;
  signal?: AbortSignal;
}

/** How a request ended. It has no `status` if nothing answered. */
export interface Exchange {
  status?: number;
  result?: unknown;
  error?: LastwordError;
}

/** Holds the server's address and token, and makes requests to it. */
export class Connection {
  readonly token: string;
  readonly #base: string;

  constructor({ url, token }: ClientOptions) {
    if (!/^https?:\/\/[^/]/.test(String(url)))
      throw invalidOption('connect()', 'url must start with http:// or https://');
    if (typeof token !== 'string' || !/^[\x21-\x7e]+$/.test(token)) {
      throw invalidOption('connect()', "token must be the server's token");
    }
    this.#base = String(url).replace(/\/+$/, '');
    this.token = token;
  }

  url(path: string, query: object = {}): string {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(
      given.map(([name, value]): [string, string] => [
        name,
        String(value instanceof Date ? value.getTime() : value),
      ]),
    );
    return `${this.#base}${path}${given.length > 0 ? `?${search}` : ''}`;
  }

  async request<Result>(method: string, path: string, call: Call = {}): Promise<Result> {
    const { result, error } = await this.exchange(method, path, call);
    if (!error) return result as Result;
    call.signal?.throwIfAborted();
    throw error;
  }

  /** The same without throwing, for a caller that needs the status of a failure. */
  async exchange(method: string, path: string, call: Call): Promise<Exchange> {
    const { query, body, contentType = typeof body === 'string' && 'application/json', signal } = call;
    const headers = {
      authorization: `Bearer ${this.token}`,
      ...(contentType && { 'content-type': contentType }),
    };
    let response: Response | undefined;
    let result: unknown;
    try {
      // A redirect would turn a POST into a GET, and its 200 would pass for success.
      response = await fetch(this.url(path, query), { method, headers, body, signal, redirect: 'error' });
      const text = await response.text();
      if (!response.headers.get('content-type')?.includes('json'))
        throw new Error(`something else answered HTTP ${response.status}`);
      result = JSON.parse(text);
    } catch (error) {
      return {
        status: response?.status,
        error: this.#unreachable(reasonOf((error as Error).cause ?? error), error),
      };
    }
    const { ok, status } = response;
    if (ok) return { status, result };
    const problem = result as Problem | null;
    const isOurs = problem?.code && problem.detail;
    return {
      status,
      error: isOurs ? toError(problem) : this.#unreachable(`something else answered HTTP ${status}`),
    };
  }

  #unreachable(reason: string, cause?: unknown): LastwordError {
    return new LastwordError('unreachable', `No answer from the broker at ${this.#base}: ${reason}.`, {
      cause,
    });
  }
}

export function toError({ code, detail, index }: Problem): LastwordError {
  return new LastwordError(code, detail, { index });
}

/** A template tag that encodes each value as a single path segment. */
export function path(texts: TemplateStringsArray, ...values: unknown[]): string {
  const segments = values.map((value) => {
    // URL parsers resolve `.` and `..` even when they are encoded, so the request would reach another route.
    if (/^\.{0,2}$/.test(String(value)))
      throw new LastwordError('invalid_option', `${quote(value)} cannot be part of a URL's path.`);
    return encodeURIComponent(String(value));
  });
  return String.raw(texts, ...segments);
}
