import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import { codeOf, reasonOf } from '../../model/errors.js';
import type { Headers } from '../../model/headers.js';
import { limits } from '../../model/limits.js';
import { Reply } from '../../model/reply.js';
import { uninstrumented } from '../../tracing/tracer.js';
import { cutReply } from '../reply-limit.js';
import type { AttemptControl, Outcome } from '../transport.js';
import { decompress, maxEncodedBytes } from './decompress.js';
import type { Request } from './request.js';
import type { ReplyHandler } from './route.js';
import type { Loan } from './shared-sockets.js';
import { Unsendable } from './unsendable.js';

export interface Answer {
  reply: Reply;
  /** From when the request left until its status came. */
  waitedMs: number;
  /** The limit, if the reply was longer. A reply can also be truncated because it broke off. */
  cutAt: number | undefined;
}

type Resolve = (result: Answer | Outcome | Promise<Answer>) => void;

export const isAnswer = (result: Answer | Outcome): result is Answer => 'waitedMs' in result;

/** Reply headers that are not stored. Cookies are credentials, and the others describe only the connection. */
const UNSTORED_HEADERS = new Set(['set-cookie', 'connection', 'keep-alive', 'transfer-encoding']);

/**
 * Sends one request and reads as much of its reply as arrives, up to `maxBytes`. Gives an `Outcome` if no status
 * arrives, and rejects if `borrow` or the dialling refuses the address.
 */
export function exchange(
  borrow: () => Loan,
  request: Request,
  control: AttemptControl,
  maxBytes: number,
): Promise<Answer | Outcome> {
  return new Promise((resolve, reject) => {
    const exchange = new Exchange(request, control, maxBytes, resolve, reject);
    if (control.aborted) exchange.abort();
    else exchange.start(request, borrow());
  });
}

class Exchange implements ReplyHandler {
  readonly #control: AttemptControl;
  readonly #resolve: Resolve;
  readonly #reject: (error: Error) => void;
  readonly #cookies: string[] | undefined;
  readonly #chunks: Buffer[] = [];
  readonly #maxBytes: number;
  /** How much is read from the socket, which for a compressed body is more than `maxBytes`. */
  #maxRead: number;
  #loan: Loan | undefined;
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #headers: Headers = {};
  #size = 0;
  #leftAt = 0;
  #waitedMs = 0;
  #hasEnded = false;

  constructor(
    request: Request,
    control: AttemptControl,
    maxBytes: number,
    resolve: Resolve,
    reject: (error: Error) => void,
  ) {
    this.#maxBytes = this.#maxRead = maxBytes;
    this.#cookies = request.cookies;
    this.#control = control;
    this.#resolve = resolve;
    this.#reject = reject;
    control.onAbort(() => this.abort());
  }

  start(request: Request, loan: Loan): void {
    this.#loan = loan;
    uninstrumented(() => loan.link.dispatch(request, this));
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
    if (this.#headers['content-encoding']) this.#maxRead = maxEncodedBytes(this.#maxBytes);
    if (status < 300) this.#control.answered?.();
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size <= this.#maxRead) return;
    this.#answer(true);
    controller.abort(new Error('The reply is over the limit.'));
  }

  onResponseEnd(): void {
    this.#endLoan(this.#status);
    this.#answer(false);
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.#endLoan(undefined);
    // The status counts even if the body breaks off. A 204 has no body to lose, whatever length it claims.
    if (this.#status > 0) this.#answer(this.#status !== 204);
    else if (error instanceof Unsendable) this.#reject(error);
    else this.#resolve(outcomeOfError(error, this.#controller !== undefined));
  }

  abort(): void {
    const error = new Error('The attempt was aborted.');
    this.#controller?.abort(error);
    this.onResponseError(undefined, error);
  }

  #endLoan(status: number | undefined): void {
    this.#loan?.end(status, this.#control.leftOnNote === true);
    this.#loan = undefined;
  }

  #answer(truncated: boolean): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const bytes = Buffer.concat(this.#chunks.splice(0), Math.min(this.#size, this.#maxRead));
    const reply = new Reply(this.#status, this.#headers, bytes, truncated);
    this.#resolve(
      this.#headers['content-encoding']
        ? decompress(reply, this.#maxBytes).then((decoded) => this.#answerWith(decoded))
        : this.#answerWith(reply),
    );
  }

  #answerWith(reply: Reply): Answer {
    const isOverLimit = this.#size > this.#maxRead || reply.bytes.length > this.#maxBytes;
    return {
      reply: isOverLimit ? cutReply(reply, this.#maxBytes) : reply,
      waitedMs: this.#waitedMs,
      cutAt: isOverLimit ? this.#maxBytes : undefined,
    };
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
