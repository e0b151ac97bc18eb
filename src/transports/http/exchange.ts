import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import { codeOf, reasonOf } from '../../model/errors.js';
import type { Headers } from '../../model/headers.js';
import { limits } from '../../model/limits.js';
import { Reply } from '../../model/reply.js';
import type { AttemptControl, Outcome } from '../transport.js';
import { decompress } from './decompress.js';

export interface Request {
  origin: string;
  path: string;
  method: string;
  headers: Headers;
  body: Uint8Array | undefined;
  /** Collects the reply's cookies, which are otherwise dropped. */
  cookies?: string[];
}

export interface Answer {
  reply: Reply;
  /** From when the request left until its status came. */
  waitedMs: number;
}

type Resolve = (result: Answer | Outcome | Promise<Answer>) => void;

export const isAnswer = (result: Answer | Outcome): result is Answer => 'waitedMs' in result;

/** Reply headers that are not stored. Cookies are credentials, and the others describe only the connection. */
const UNSTORED_HEADERS = new Set(['set-cookie', 'connection', 'keep-alive', 'transfer-encoding']);

/** Sends one request and reads as much of its reply as arrives. Gives an `Outcome` if no status arrives. */
export function exchange(
  dispatcher: Dispatcher,
  request: Request,
  control: AttemptControl,
): Promise<Answer | Outcome> {
  return new Promise((resolve) => {
    const exchange = new Exchange(request, control, resolve);
    if (control.aborted) exchange.abort();
    else dispatcher.dispatch(request, exchange);
  });
}

class Exchange implements Dispatcher.DispatchHandler {
  readonly #control: AttemptControl;
  readonly #resolve: Resolve;
  readonly #cookies: string[] | undefined;
  readonly #chunks: Buffer[] = [];
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #headers: Headers = {};
  #size = 0;
  #leftAt = 0;
  #waitedMs = 0;
  #hasEnded = false;

  constructor(request: Request, control: AttemptControl, resolve: Resolve) {
    this.#cookies = request.cookies;
    this.#control = control;
    this.#resolve = resolve;
    control.onAbort(() => this.abort());
  }

  /** undici calls this once it has a connection, just before it writes. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    this.#leftAt = performance.now();
    this.#control.leaving();
    if (this.#control.aborted) this.abort();
  }

  onResponseStart(_controller: unknown, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return;
    this.#status = status;
    this.#waitedMs = performance.now() - this.#leftAt;
    this.#cookies?.push(...[headers['set-cookie'] ?? []].flat());
    this.#headers = headersToStore(headers);
    if (status < 300) this.#control.answered?.();
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size <= limits.replyBytes) return;
    this.#answer(true);
    controller.abort(new Error('The reply is over the limit.'));
  }

  onResponseEnd(): void {
    this.#answer(false);
  }

  onResponseError(_controller: unknown, error: Error): void {
    // The status counts even if the body breaks off. A 204 has no body to lose, whatever length it claims.
    if (this.#status > 0) this.#answer(this.#status !== 204);
    else this.#resolve(outcomeOfError(error, this.#controller !== undefined));
  }

  abort(): void {
    const error = new Error('The attempt was aborted.');
    this.#controller?.abort(error);
    this.onResponseError(undefined, error);
  }

  #answer(truncated: boolean): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const bytes = Buffer.concat(this.#chunks, Math.min(this.#size, limits.replyBytes));
    const reply = new Reply(this.#status, this.#headers, bytes, truncated);
    const waitedMs = this.#waitedMs;
    this.#resolve(
      this.#headers['content-encoding']
        ? decompress(reply).then((decoded) => ({ reply: decoded, waitedMs }))
        : { reply, waitedMs },
    );
  }
}

function headersToStore(headers: IncomingHttpHeaders): Headers {
  const kept: Headers = {};
  let room = limits.replyHeaderBytes;
  for (const name in headers) {
    if (UNSTORED_HEADERS.has(name)) continue;
    const value = String(headers[name]);
    const size = name.length + value.length;
    if (size > room) continue;
    kept[name] = value;
    room -= size;
  }
  return kept;
}

/** undici reports a proxy's 407 only in an error's words, both for a request and for a tunnel. */
const PROXY_REFUSAL = /^Proxy .*\(407\)/;

function outcomeOfError(error: Error, hasLeft: boolean): Outcome {
  const reason = reasonOf(error);
  if (PROXY_REFUSAL.test(reason)) {
    return {
      kind: 'transient',
      basis: 'error',
      code: 'HTTP 407',
      reason: 'The proxy answered HTTP 407. Give its credentials in the URL of HTTP_PROXY or HTTPS_PROXY.',
    };
  }
  const kind = hasLeft ? 'unknown' : 'transient';
  return { kind, basis: 'error', code: errorCode(error), reason, mayBeRunning: hasLeft };
}

const UNDICI_CODES: Record<string, string> = {
  UND_ERR_SOCKET: 'ECONNRESET',
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: 'ECONNRESET',
  UND_ERR_CONNECT_TIMEOUT: 'ETIMEDOUT',
};

/** Translates undici's codes to Node's familiar ones, which `retry.errors` lists. */
function errorCode(error: Error): string {
  const code = codeOf(error) ?? 'network_error';
  return UNDICI_CODES[code] ?? code;
}
