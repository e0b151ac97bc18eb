import { createTraceState, isSpanContextValid, type SpanContext, trace } from '@opentelemetry/api';
import type { Headers } from './headers.js';

// W3C Trace Context. It is written here and not by the app's propagator, which would add the baggage, and which another
// replica might not be able to read.

/** A span's place in its trace, as it is stored and as a request carries it. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

interface Traceable {
  trace?: TraceContext;
  headers?: Headers;
}

/** A later version of the header may add fields. */
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-|$)/;

export const isTraceHeader = (name: string): boolean => name === 'traceparent' || name === 'tracestate';

export function withoutTraceHeaders(headers: Readonly<Headers>): Headers {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isTraceHeader(name)));
}

export function toTraceContext(span: SpanContext | undefined): TraceContext | undefined {
  if (!span || !isSpanContextValid(span)) return undefined;
  const flags = span.traceFlags.toString(16).padStart(2, '0');
  const traceparent = `00-${span.traceId}-${span.spanId}-${flags}`.toLowerCase();
  const tracestate = span.traceState?.serialize();
  return tracestate ? { traceparent, tracestate } : { traceparent };
}

export function toSpanContext(given: Partial<TraceContext> | undefined): SpanContext | undefined {
  const [, traceId, spanId, flags] = TRACEPARENT.exec(given?.traceparent ?? '') ?? [];
  if (!traceId || !spanId || !flags) return undefined;
  const traceState = given?.tracestate ? createTraceState(given.tracestate) : undefined;
  const span = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true };
  return isSpanContextValid(span) ? span : undefined;
}

/** The span that made a message: that of its send, or else the one that its own `traceparent` header names. */
export function creationSpanOf({ trace, headers }: Traceable): SpanContext | undefined {
  return (trace || headers?.traceparent) === undefined ? undefined : toSpanContext(trace ?? headers);
}

/** The context of a message that the broker makes because of this one. */
export const traceFollowing = (message: Traceable): TraceContext | undefined =>
  toTraceContext(creationSpanOf(message));

/** Adds the caller's span to a message's headers, unless they name one. */
export function withActiveSpan(headers: Headers | undefined): Headers | undefined {
  const active = toTraceContext(trace.getActiveSpan()?.spanContext());
  // Headers of a wrong type are left for the broker to refuse.
  if (!active || (headers !== undefined && headers?.constructor !== Object)) return headers;
  const hasOwn = Object.keys(headers ?? {}).some((name) => name.toLowerCase() === 'traceparent');
  return hasOwn ? headers : { ...headers, ...active };
}
