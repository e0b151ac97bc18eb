import { createRequire } from 'node:module';
import type * as Api from '@opentelemetry/api';
import type {
  Attributes,
  Context,
  ProxyTracerProvider,
  Span,
  SpanContext,
  SpanOptions,
  Tracer,
} from '@opentelemetry/api';
import { hasSdk, parseTraceparent, type TraceContext } from '../model/trace-context.js';

const SYSTEM = 'lastword';

/** The key of `suppressTracing` in @opentelemetry/core, which SDKs, propagators and instrumentations obey. */
const SUPPRESS_TRACING = 'OpenTelemetry SDK Context Key SUPPRESS_TRACING';

let loaded: typeof Api | undefined;

/** The API takes 15 ms to load, so only an app that has an SDK does that. */
export function api(): typeof Api {
  loaded ??= createRequire(import.meta.url)('@opentelemetry/api') as typeof Api;
  return loaded;
}

/** `undefined` unless the app has an SDK. It is asked each time, since an SDK may start after the broker has opened. */
export function findTracer(): Tracer | undefined {
  if (!hasSdk()) return undefined;
  const provider = api().trace.getTracerProvider() as ProxyTracerProvider;
  return provider.getDelegateTracer ? provider.getDelegateTracer(SYSTEM) : provider.getTracer(SYSTEM);
}

/** What a span's messages were sent to. For a member that is also its group, which is absent otherwise. */
export interface Address {
  name?: string;
  group?: string;
}

/** Starts a span that is named and described as the messaging conventions ask. */
export function startSpan(
  tracer: Tracer,
  operation: 'send' | 'publish' | 'process',
  { name, group }: Address,
  parent: Context,
  { attributes, links }: SpanOptions,
): Span | undefined {
  const { SpanKind } = api();
  const isProcess = operation === 'process';
  // A span's name must not have a value for each of 100,000 members.
  const template = group && `${group}/{key}`;
  const target = template ?? name;
  const options = {
    kind: isProcess ? SpanKind.CONSUMER : SpanKind.PRODUCER,
    links,
    attributes: {
      'messaging.system': SYSTEM,
      'messaging.operation.name': operation,
      'messaging.operation.type': isProcess ? 'process' : 'send',
      'messaging.destination.name': name,
      'messaging.destination.template': template,
      ...attributes,
    },
  };
  return guarded(() => tracer.startSpan(target ? `${operation} ${target}` : operation, options, parent));
}

/** A failure is told by its code alone, since its text can quote a body or a secret. */
export function endSpan(span: Span, attributes: Attributes, errorType?: string): void {
  guarded(() => {
    span.setAttributes({ ...attributes, 'error.type': errorType });
    if (errorType !== undefined) span.setStatus({ code: api().SpanStatusCode.ERROR, message: errorType });
    span.end();
  });
}

export function describeMessage(message: { id: string; entity?: string; version?: string }): Attributes {
  return {
    'messaging.message.id': message.id,
    'messaging.lastword.entity': message.entity,
    'messaging.lastword.version': message.version,
  };
}

export function toSpanContext(given: Partial<TraceContext> | undefined): SpanContext | undefined {
  const span = parseTraceparent(given);
  const traceState = span && given?.tracestate ? api().createTraceState(given.tracestate) : undefined;
  return span && { ...span, traceState, isRemote: true };
}

export function contextOf(span: SpanContext | undefined): Context {
  const { trace, ROOT_CONTEXT } = api();
  return span ? trace.setSpanContext(ROOT_CONTEXT, span) : ROOT_CONTEXT;
}

/**
 * Hides a request from undici's instrumentation. That would add a second `traceparent`, and would record the whole URL,
 * whose path or query may be a secret.
 */
export function uninstrumented(send: () => void): void {
  if (hasSdk()) {
    const { context, createContextKey, ROOT_CONTEXT } = api();
    context.with(ROOT_CONTEXT.setValue(createContextKey(SUPPRESS_TRACING), true), send);
  } else send();
}

/** A sampler or a span processor that throws must not fail a send or an attempt. */
function guarded<Result>(call: () => Result): Result | undefined {
  try {
    return call();
  } catch (error) {
    api().diag.error('Lastword could not record a span.', error);
    return undefined;
  }
}
