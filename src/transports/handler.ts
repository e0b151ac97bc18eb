import { codeOf, reasonOf } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { callable, duration, options, parseOptions } from '../model/options.js';
import { toPayload } from '../model/payload.js';
import { Reply } from '../model/reply.js';
import type { Stored } from '../model/stored.js';
import { Destination, type DestinationOptions, destinationShape, type SchemaInput } from './destination.js';
import { cutReply, replyLimitOf } from './reply-limit.js';
import { type AttemptControl, type Outcome, type OutgoingMessage, outgoing } from './transport.js';

export interface HandlerContext {
  /** Aborts at `timeoutMs`, on `cancel`, and when `close` has run out of grace. */
  readonly signal: AbortSignal;
}

export type Handler<Body = unknown> = (
  message: OutgoingMessage<Stored<Body>>,
  context: HandlerContext,
) => unknown;

/** A handler's answer other than success. It can be returned or thrown. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    super(outcome.reason);
    this.outcome = outcome;
  }
}

/** A definite no: the message faults at once. `detail` must be a JSON value. */
export function reject(reason: string, about: { code?: string; detail?: unknown } = {}): Refusal {
  // The detail is copied now, so that a value which is not JSON fails in the handler and not later in the commit.
  const detail = about.detail === undefined ? undefined : JSON.parse(JSON.stringify(about.detail));
  return new Refusal({ kind: 'rejected', code: about.code?.toString(), reason: reasonOf(reason), detail });
}

/** Nothing was done: try again in `delayMs`. It spends none of the message's attempts. */
export function retryAfter(delayMs: number, reason = 'The handler asked to be called again later.'): Refusal {
  const retryInMs = parseOptions(duration, delayMs, 'retryAfter()');
  return new Refusal({ kind: 'transient', code: 'retry_after', reason: reasonOf(reason), retryInMs });
}

const handlerOptions = options(destinationShape);

/** A destination that runs `run` in this process. What it returns is the reply, and a throw is retried. */
export function handler<Body = unknown, Input = Body>(
  run: Handler<Body>,
  given: DestinationOptions<Body> & SchemaInput<Input> = {},
): Destination<NoInfer<Input>> {
  parseOptions(callable(), run, 'handler()');
  const common = parseOptions(handlerOptions, given, 'handler()');
  return new Destination(common, {
    isLocal: true,
    connect(group) {
      const maxReplyBytes = replyLimitOf(common, group);
      const read = (result: unknown) => returned(result, maxReplyBytes);
      return {
        maxReplyBytes,
        attempt: (delivery, control) =>
          callHandler((context) => run(outgoing(delivery), context), control, read),
      };
    },
  });
}

/** Makes the signal only if it is asked for. A getter in an object literal would cost as much as the signal. */
class Context implements HandlerContext {
  readonly #control: AttemptControl;

  constructor(control: AttemptControl) {
    this.#control = control;
  }

  get signal(): AbortSignal {
    return this.#control.signal;
  }
}

/** Runs the user's function. `read` gives the outcome of what it returns, unless that is a refusal. */
export async function callHandler<Read>(
  run: (context: HandlerContext) => unknown,
  control: AttemptControl,
  read: (result: unknown) => Read,
): Promise<Read | Outcome> {
  try {
    control.leaving();
    if (control.aborted) return { kind: 'transient' };
    const result = await run(new Context(control));
    return result instanceof Refusal ? result.outcome : read(result);
  } catch (error) {
    if (error instanceof Refusal) return error.outcome;
    // The handler may have done part of its work, like a server that answers 500.
    return {
      kind: 'unknown',
      basis: 'error',
      code: codeOf(error) ?? 'handler_error',
      reason: reasonOf(error),
    };
  }
}

/** A handler has returned. If the destination has `callback`, that only acknowledges the message. */
export const returned = (result: unknown, maxReplyBytes: number): Outcome =>
  Object.assign(success(result, maxReplyBytes), { provisional: true });

export function success(result: unknown, maxReplyBytes: number = limits.replyBytes): Outcome {
  const empty = new Reply(200, {}, new Uint8Array());
  if (result === undefined) return { kind: 'success', reply: empty };
  try {
    const { bytes, contentType } = toPayload(result);
    const reply = new Reply(200, { 'content-type': contentType }, bytes);
    return { kind: 'success', reply: cutReply(reply, maxReplyBytes) };
  } catch (error) {
    // The attempt still succeeds, since running the handler again would not make its result storable.
    return { kind: 'success', reply: empty, code: 'reply_not_kept', reason: reasonOf(error) };
  }
}
