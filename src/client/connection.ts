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
    const { query, body, contentType = typeof body === 'string' && 'application/json', signal } = call;
    const headers = {
      authorization: `Bearer ${this.token}`,
      ...(contentType && { 'content-type': contentType }),
    };
    let response: Response;
    let answer: unknown;
    try {
      // A redirect would turn a POST into a GET, and its 200 would pass for success.
      response = await fetch(this.url(path, query), { method, headers, body, signal, redirect: 'error' });
      const text = await response.text();
      if (!response.headers.get('content-type')?.includes('json'))
        throw new Error(`something else answered HTTP ${response.status}`);
      answer = JSON.parse(text);
    } catch (error) {
      signal?.throwIfAborted();
      throw this.#unreachable(reasonOf((error as Error).cause ?? error), error);
    }
    if (response.ok) return answer as Result;
    const { code, detail, index } = (answer ?? {}) as Partial<Problem>;
    throw code && detail
      ? new LastwordError(code, detail, { index })
      : this.#unreachable(`something else answered HTTP ${response.status}`);
  }

  #unreachable(reason: string, cause?: unknown): LastwordError {
    return new LastwordError('unreachable', `No answer from the broker at ${this.#base}: ${reason}.`, {
      cause,
    });
  }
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
