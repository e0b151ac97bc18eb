import { context, propagation, trace } from '@opentelemetry/api';
import { UndiciInstrumentation } from '@opentelemetry/instrumentation-undici';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { onTestFinished } from 'vitest';

/** The real SDK, for one test. `spans` has those that have ended. */
export function startSdk({ undici = false, processors = [], ...options } = {}) {
  const spans = [];
  let wake = () => {};
  const collector = {
    onStart() {},
    onEnd(span) {
      spans.push(span);
      wake();
    },
    async forceFlush() {},
    async shutdown() {},
  };
  const provider = new NodeTracerProvider({ spanProcessors: [collector, ...processors], ...options });
  provider.register();
  const instrumentation = undici ? new UndiciInstrumentation() : undefined;
  onTestFinished(() => {
    for (const each of [instrumentation, trace, context, propagation]) each?.disable();
  });

  return {
    spans,
    /** Resolves with the spans of this name, once there are so many. */
    async named(name, count = 1) {
      for (;;) {
        const found = spans.filter((span) => span.name === name);
        if (found.length >= count) return found;
        await new Promise((resolve) => {
          wake = resolve;
        });
      }
    },
    /** Runs `work` in a new trace, and resolves with its result, `traceId` and `spanId`. */
    inTrace: (work) =>
      provider.getTracer('app').startActiveSpan('checkout', { root: true }, async (span) => ({
        result: await work(),
        ...span.spanContext(),
      })),
  };
}

export const traceIdOf = (span) => span.spanContext().traceId;
export const spanIdOf = (span) => span.spanContext().spanId;
export const parentOf = (span) => span.parentSpanContext?.spanId;
export const linksOf = (span) => span.links.map((link) => link.context.spanId);
export const traceparentOf = (span) => `00-${traceIdOf(span)}-${spanIdOf(span)}-01`;
