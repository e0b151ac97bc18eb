import type { Attributes, Context, Span, Tracer } from '@opentelemetry/api';
import type { Submission } from '../input/submission.js';
import { codeOf } from '../model/errors.js';
import { groupPart } from '../model/member.js';
import type { Receipt } from '../model/message.js';
import { toTraceContext } from '../model/trace-context.js';
import {
  type Address,
  api,
  contextOf,
  describeMessage,
  endSpan,
  findTracer,
  startSpan,
  toSpanContext,
} from './tracer.js';

type Accept = (submissions: Submission[]) => Promise<Receipt[]>;

/**
 * Puts a span around `accept`, and its context into the messages. The caller's context is taken now, since by the time
 * that the messages have their turn, another's may be active.
 */
export function traceSend(accept: Accept, { isRoot = false } = {}): Accept {
  const tracer = findTracer();
  if (!tracer) return accept;
  const caller = isRoot ? api().ROOT_CONTEXT : api().context.active();
  return async (submissions) => {
    const span = submissions.length > 0 ? start(tracer, submissions, caller) : undefined;
    if (!span) return accept(submissions);
    try {
      const receipts = await accept(submissions);
      endSpan(span, describeReceipts(receipts));
      return receipts;
    } catch (error) {
      endSpan(span, {}, codeOf(error) ?? '_OTHER');
      throw error;
    }
  };
}

/** A schedule's tick has no caller, so it starts a trace. */
export async function traceTick(submissions: Submission[], accept: () => Promise<unknown>): Promise<void> {
  await traceSend(() => accept().then(() => []), { isRoot: true })(submissions);
}

function start(tracer: Tracer, submissions: Submission[], caller: Context): Span | undefined {
  const first = submissions[0] as Submission;
  const { topic } = first;
  const named = submissions.map(({ headers }) => toSpanContext(headers));
  const active = api().trace.getSpanContext(caller);
  // A `traceparent` that all of the messages have, as from an HTTP sender, says more than the span that is active here.
  const shared = named.every((each) => each?.spanId === named[0]?.spanId) ? named[0] : undefined;
  const isRemote = shared !== undefined && shared.traceId !== active?.traceId;
  const related = isRemote ? [active] : shared ? [] : named;

  const span = startSpan(
    tracer,
    topic === undefined ? 'send' : 'publish',
    topic === undefined ? addressOf(first, submissions) : { name: topic },
    isRemote ? contextOf(shared) : caller,
    {
      links: related.flatMap((each) => (each ? { context: each } : [])),
      attributes:
        submissions.length === 1
          ? { ...describeMessage(first), 'messaging.message.body.size': first.payload.bytes.length }
          : { 'messaging.batch.message_count': submissions.length },
    },
  );
  const own = span?.spanContext();
  const stored = toTraceContext(own);
  for (const [index, submission] of submissions.entries()) {
    // A message whose header names another trace stays in that one.
    if (!named[index] || named[index].traceId === own?.traceId) submission.trace = stored;
  }
  return span;
}

function addressOf({ destination, member }: Submission, all: Submission[]): Address {
  if (all.some((each) => each.destination !== destination)) return {};
  return { name: destination, group: member && groupPart(destination) };
}

/** A repeat has the id of the first message, which stays in its own trace. */
function describeReceipts([receipt, ...others]: Receipt[]): Attributes {
  if (!receipt?.duplicate || others.length > 0) return {};
  return { 'messaging.message.id': receipt.id, 'messaging.lastword.duplicate': true };
}
