import type { Headers } from '../model/headers.js';
import type { OutcomeKind } from '../model/message.js';
import { bodyOf, type Payload } from '../model/payload.js';
import type { Reply } from '../model/reply.js';
import type { TraceContext } from '../model/trace-context.js';
import type { SharedSockets } from './http/shared-sockets.js';

/** What a group imposes on its members. A member's options may come from a customer, so they can only be stricter. */
export interface GroupLimits {
  network: 'public' | 'any';
  maxReplyBytes: number;
  sockets: SharedSockets;
}

/** Makes one attempt and reports one outcome. It knows nothing of retries, order or storage. */
export interface Transport {
  /** How much of a reply is kept. The transport cuts its own replies, and the engine cuts callbacks. */
  readonly maxReplyBytes?: number;
  /** Never rejects. Once `control` is aborted the outcome is ignored, unless `control.answered` was called first. */
  attempt(delivery: Delivery, control: AttemptControl): Promise<Outcome>;
  /** Takes the place of `attempt` if the destination has `batch`. It gives one outcome for all, or one for each message. */
  attemptBatch?(batch: Batch, control: AttemptControl): Promise<Outcome | Outcome[]>;
  /** Throws if the destination can never work, and then the broker does not open. */
  open?(): Promise<void>;
  /** With `idempotent: 'auto'`: for how long an attempt that may have been applied can be repeated. */
  repeatWindowMs?(message: Pick<Delivery, 'entity' | 'partial'>): number;
  /** Whether SAP's log in a callback says how the message fared. */
  readsSapLog?(): boolean;
  close?(): Promise<void>;
}

/** A message as a handler, or a destination's `url`, `method` and `headers` functions, see it. */
export interface OutgoingMessage<Body = unknown> {
  readonly id: string;
  readonly destination: string;
  readonly entity: string | undefined;
  readonly version: string | undefined;
  readonly partial: boolean;
  /** As it was sent: a string, bytes or a JSON value. */
  readonly body: Body;
  readonly headers: Readonly<Headers>;
  /** Counts from 1. */
  readonly attempt: number;
  /** The wire key: the same on every attempt. */
  readonly key: string;
  /** With `fence`, a number that rises with each of the entity's attempts. */
  readonly sequence: number | undefined;
  /** Where to post the result, if the destination has `callback`. It holds a secret. */
  readonly callbackUrl: string | undefined;
  /** For a follow-on operation, the wire key of the message that it is about. */
  readonly relatesTo: string | undefined;
}

export interface Delivery extends Omit<OutgoingMessage, 'body'> {
  /** The span that made the message. A request carries it unless it has a span of its own. */
  readonly trace?: TraceContext;
  readonly payload: Payload;
  /** Whether the receiver is told the wire key, to recognise a repeat by. */
  readonly idempotent: boolean;
  /** The user has declared that repeats are safe, which may depend on the receiver getting the wire key. */
  readonly reliesOnKey: boolean;
}

export interface Batch {
  /** The request's wire key. Only a repeat with the same messages has the same one. */
  readonly key: string;
  readonly deliveries: Delivery[];
}

/** What goes into one batch. */
export interface BatchLimits {
  readonly max: number;
  readonly maxBytes: number;
  readonly waitMs: number;
  /** A request has one set of headers, so only messages that have the same can share it. */
  readonly sharesHeaders: boolean;
}

export interface AttemptControl {
  /** Aborts at the deadline, on cancel and on close. Made on first use, since it is costly. */
  readonly signal: AbortSignal;
  readonly aborted: boolean;
  /** Listens for an abort without the cost of `signal`. A later listener replaces an earlier one. */
  onAbort(listener: () => void): void;
  /** To be called just before the receiver could see the request. If it is `aborted` afterwards, it must not leave. */
  leaving(): void;
  /**
   * To be called when the status has arrived and only the rest of the reply is missing. If the deadline then
   * passes, the transport must return at once with what it has, and that outcome counts.
   */
  answered?(): void;
  /** It had a note that it may leave. Such a request is safe to repeat, and another may follow it without a commit. */
  readonly leftOnNote?: boolean;
  /** Asks the retry policy again whether this attempt is safe, for a transport that has just learnt more. */
  mayRepeat?(): boolean;
  /** The request's span, if the app has an OpenTelemetry SDK. */
  readonly trace?: {
    readonly headers: TraceContext | undefined;
    noteRequest(method: string, origin: string): void;
  };
}

export interface Outcome {
  kind: OutcomeKind;
  /**
   * The source of `kind`, which selects the retry policy's list: `statuses`, `errors` or `faults`. Absent when the
   * receiver or the user's code gave an explicit verdict.
   */
  basis?: 'status' | 'error' | 'fault';
  reply?: Reply;
  /** The reply that refused a token, CSRF or WSDL request. Its `Retry-After` is honoured, and it is never stored. */
  sideReply?: Reply;
  /** The cause in short, safe for the stream. */
  code?: string;
  subcodes?: string[];
  reason?: string;
  detail?: unknown;
  /** The success means only that the request was accepted. If the destination has `callback`, the message awaits it. */
  provisional?: boolean;
  /** The receiver may still be working on the request. */
  mayBeRunning?: boolean;
  /** A rejection of some of the request's items, while others may have been applied. */
  partlyApplied?: boolean;
  /** A rejection that came before the request left. The engine sets it. */
  unsent?: boolean;
  /** The exact wait that a handler asked for. */
  retryInMs?: number;
}

export function outgoing<Body>(delivery: Delivery): OutgoingMessage<Body> {
  const {
    id,
    destination,
    entity,
    version,
    partial,
    headers,
    attempt,
    key,
    sequence,
    callbackUrl,
    relatesTo,
  } = delivery;
  const body = bodyOf(delivery.payload) as Body;
  return {
    id,
    destination,
    entity,
    version,
    partial,
    body,
    headers,
    attempt,
    key,
    sequence,
    callbackUrl,
    relatesTo,
  };
}
