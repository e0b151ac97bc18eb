import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  diag,
  type ProxyTracerProvider,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';

const SYSTEM = 'lastword';

/** The key of `suppressTracing` in @opentelemetry/core, which SDKs, propagators and instrumentations obey. */
const SUPPRESS_TRACING = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');

/** `undefined` unless the app has an SDK. It is asked each time, since an SDK may start after the broker has opened. */
export function findTracer(): Tracer | undefined {
  const provider = trace.getTracerProvider() as ProxyTracerProvider;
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
    if (errorType !== undefined) span.setStatus({ code: SpanStatusCode.ERROR, message: errorType });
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

export const contextOf = (span: SpanContext | undefined): Context =>
  span ? trace.setSpanContext(ROOT_CONTEXT, span) : ROOT_CONTEXT;

/**
 * Hides a request from undici's instrumentation. That would add a second `traceparent`, and would record the whole URL,
 * whose path or query may be a secret.
 */
export function uninstrumented(send: () => void): void {
  if (findTracer()) context.with(ROOT_CONTEXT.setValue(SUPPRESS_TRACING, true), send);
  else send();
}

/** A sampler or a span processor that throws must not fail a send or an attempt. */
function guarded<Result>(call: () => Result): Result | undefined {
  try {
    return call();
  } catch (error) {
    diag.error('Lastword could not record a span.', error);
    return undefined;
  }
}
