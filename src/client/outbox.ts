import { limits } from '../model/limits.js';
import type { Receipt } from '../model/message.js';
import { withoutActiveSpan } from '../model/trace-context.js';
import type { SendOutcome } from '../model/wire.js';
import { type Exchange, toError } from './connection.js';

/** In characters, which take up to three bytes each. A longer message goes alone. */
const MAX_REQUEST_LENGTH = 4 * 1024 * 1024;
/** A request that is unanswered for this long stops holding up the next, since its connection may be dead. */
const PATIENCE_MS = 5000;

interface Send {
  /** The message, as JSON text. */
  item: string;
  signal: AbortSignal | undefined;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
}

/** The sends that leave together. */
interface SharedRequest {
  sends: Send[];
  length: number;
  hasLeft: boolean;
  /** Resolves when the next request to the destination may leave. */
  done?: Promise<void>;
}

type Post = (route: string, body: string, signal?: AbortSignal) => Promise<Exchange>;

/**
 * Gathers concurrent sends into one request. A destination has one request in flight, which keeps the callers' order,
 * and the sends that are made meanwhile share the next. Destinations share none, so a slow one holds up no other.
 */
export class Outbox {
  readonly #post: Post;
  /** The latest request of each destination that has sends under way. */
  readonly #latest = new Map<string, SharedRequest>();
  #maxLength = MAX_REQUEST_LENGTH;

  constructor(post: Post) {
    this.#post = post;
  }

  /** If `signal` aborts before the message has left, it is never sent. */
  send(destination: string, item: string, signal?: AbortSignal): Promise<Receipt> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener('abort', () => reject(signal.reason));
      const request = this.#requestWithRoom(destination, item.length);
      request.sends.push({ item, signal, resolve, reject });
      request.length += item.length;
    });
  }

  #requestWithRoom(destination: string, length: number): SharedRequest {
    const latest = this.#latest.get(destination);
    const isOpen = latest && !latest.hasLeft && latest.sends.length < limits.separateSends;
    if (isOpen && latest.length + length <= this.#maxLength) return latest;
    const request: SharedRequest = { sends: [], length: 0, hasLeft: false };
    request.done = this.#dispatch(destination, request, latest?.done);
    this.#latest.set(destination, request);
    return request;
  }

  async #dispatch(
    destination: string,
    request: SharedRequest,
    ahead: Promise<void> | undefined,
  ): Promise<void> {
    // With nothing ahead this is one microtask, in which the caller's next sends join.
    await ahead;
    request.hasLeft = true;
    const { sends } = request;
    // An instrumented `fetch` would put all of them into the trace of the first.
    const answered =
      sends.length > 1 ? withoutActiveSpan(() => this.#sendEach(sends)) : this.#sendBatch(sends);
    await atMost(
      PATIENCE_MS,
      answered.catch((error) => rejectAll(sends, error)),
    );
    if (this.#latest.get(destination) === request) this.#latest.delete(destination);
  }

  async #sendEach(all: Send[]): Promise<void> {
    const sends = all.filter(isWanted);
    if (sends.length < 2) return this.#sendBatch(sends);
    const answer = await this.#postAll('/messages/each', sends);
    // An older server lacks the route, and a proxy may not pass it on.
    if (isTurnedAway(answer)) return this.#sendBatch(sends);
    if (answer.error) return rejectAll(sends, answer.error);
    for (const [index, { resolve, reject }] of sends.entries()) {
      const outcome = (answer.result as SendOutcome[])[index] as SendOutcome;
      if ('error' in outcome) reject(toError(outcome.error));
      else resolve(outcome);
    }
  }

  /** A batch is accepted whole or not at all. So one that is refused is halved, until each refusal is about one message. */
  async #sendBatch(all: Send[]): Promise<void> {
    const sends = all.filter(isWanted);
    if (sends.length === 0) return;
    const answer = await this.#postAll('/messages', sends);
    if (sends.length > 1 && isTurnedAway(answer)) {
      const middle = sends.length >> 1;
      await this.#sendBatch(sends.slice(0, middle));
      return this.#sendBatch(sends.slice(middle));
    }
    if (answer.error) return rejectAll(sends, answer.error);
    const receipts = answer.result as Receipt[];
    for (const [index, { resolve }] of sends.entries()) resolve(receipts[index] as Receipt);
  }

  async #postAll(route: string, sends: Send[]): Promise<Exchange> {
    const body = `[${sends.map(({ item }) => item).join(',')}]`;
    const answer = await this.#post(route, body, whenAllAbort(sends));
    // A proxy's limit. The broker's own refusals of this kind are about one message, or lie far higher.
    if (answer.status === 413 && answer.error?.code === 'unreachable' && sends.length > 1)
      this.#maxLength = Math.min(this.#maxLength, body.length / 2);
    return answer;
  }
}

const isWanted = ({ signal }: Send): boolean => !signal?.aborted;

/** A request that nobody waits for any more must not keep the process alive. */
function whenAllAbort(sends: Send[]): AbortSignal | undefined {
  if (!sends.every(({ signal }) => signal)) return undefined;
  const controller = new AbortController();
  let wanted = sends.length;
  for (const { signal } of sends)
    signal?.addEventListener('abort', () => --wanted === 0 && controller.abort());
  return controller.signal;
}

/** Whether it is certain that nothing was accepted, and some of the messages might be if they came another way. */
function isTurnedAway({ status = 0, error }: Exchange): boolean {
  if (status === 401 || status === 429) return false;
  const isFull = error?.code === 'backlog_full' || error?.code === 'overloaded';
  return (status >= 400 && status < 500) || error?.index !== undefined || isFull;
}

function rejectAll(sends: Send[], error: unknown): void {
  for (const { reject } of sends) reject(error);
}

async function atMost(ms: number, work: Promise<void>): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  await Promise.race([
    work,
    new Promise((resolve) => {
      timer = setTimeout(resolve, ms);
    }),
  ]);
  clearTimeout(timer);
}
