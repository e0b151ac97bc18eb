import type { Context, Span, SpanContext } from '@opentelemetry/api';
import type { Headers } from './headers.js';

// W3C Trace Context. It is written here and not by the app's propagator, which would add the baggage, and which another
// replica might not be able to read. Only types come from the OpenTelemetry API, so this works without loading it.

/** A span's place in its trace, as it is stored and as a request carries it. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

/** What an app's SDK has registered. */
interface Registered {
  trace?: unknown;
  context?: { active(): Context; with<Result>(context: Context, run: () => Result): Result };
}

// All copies of the OpenTelemetry API in a process find each other by these two keys, which hold for all of version 1.
const REGISTERED = Symbol.for('opentelemetry.js.api.1');
const ACTIVE_SPAN = Symbol.for('OpenTelemetry Context Key SPAN');

/** An id of zeros is invalid. A later version of the header may add fields. */
const TRACEPARENT =
  /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;

const registered = (): Registered | undefined => (globalThis as { [REGISTERED]?: Registered })[REGISTERED];

export const hasSdk = (): boolean => registered()?.trace !== undefined;

export const isTraceHeader = (name: string): boolean => name === 'traceparent' || name === 'tracestate';

export function withoutTraceHeaders(headers: Readonly<Headers>): Headers {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isTraceHeader(name)));
}

export function parseTraceparent(given: Partial<TraceContext> | undefined): SpanContext | undefined {
  const [, traceId, spanId, flags] = TRACEPARENT.exec(given?.traceparent ?? '') ?? [];
  return traceId && spanId && flags ? { traceId, spanId, traceFlags: Number.parseInt(flags, 16) } : undefined;
}

export function toTraceContext(span: SpanContext | undefined): TraceContext | undefined {
  if (!span) return undefined;
  const flags = span.traceFlags.toString(16).padStart(2, '0');
  const traceparent = `00-${span.traceId}-${span.spanId}-${flags}`.toLowerCase();
  return ifValid({ traceparent, tracestate: span.traceState?.serialize() });
}

/** The span that made a message: that of its send, or else the one that its own `traceparent` header names. */
export function creationOf(message: { trace?: TraceContext; headers?: Headers }): TraceContext | undefined {
  return message.trace ?? (message.headers && ifValid(message.headers));
}

/** A group's member is somebody else's system, and has no use for the vendor's `tracestate`. */
export const forReceiver = (trace: TraceContext | undefined, isMember: boolean): TraceContext | undefined =>
  trace && isMember ? { traceparent: trace.traceparent } : trace;

/** Adds the caller's span to a message's headers, unless they name one. */
export function withActiveSpan(headers: Headers | undefined): Headers | undefined {
  const span = registered()?.context?.active().getValue(ACTIVE_SPAN) as Span | undefined;
  const active = toTraceContext(span?.spanContext());
  // Headers of a wrong type are left for the broker to refuse.
  if (!active || (headers !== undefined && headers?.constructor !== Object)) return headers;
  const hasOwn = Object.keys(headers ?? {}).some((name) => name.toLowerCase() === 'traceparent');
  return hasOwn ? headers : { ...headers, ...active };
}

/** Runs a function outside the caller's trace. */
export function withoutActiveSpan<Result>(run: () => Result): Result {
  const manager = registered()?.context;
  return manager ? manager.with(manager.active().deleteValue(ACTIVE_SPAN), run) : run();
}

function ifValid({ traceparent = '', tracestate }: Partial<TraceContext>): TraceContext | undefined {
  if (!TRACEPARENT.test(traceparent)) return undefined;
  return tracestate ? { traceparent, tracestate } : { traceparent };
}
