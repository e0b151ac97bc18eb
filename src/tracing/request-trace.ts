import type { Attributes, Span, Tracer } from '@opentelemetry/api';
import { withoutContext } from '../model/context.js';
import type { Attempt } from '../model/message.js';
import { creationOf, forReceiver, type TraceContext, toTraceContext } from '../model/trace-context.js';
import type { MessageRecord } from '../store/records.js';
import {
  type Address,
  api,
  contextOf,
  describeMessage,
  endSpan,
  startSpan,
  toSpanContext,
} from './tracer.js';

/**
 * The spans of one request. Each attempt has one, in its message's trace. A batch cannot be in all of those, so it has a
 * trace of its own, which links to its messages, and their attempts link back.
 */
export class RequestTrace {
  /** The span that the transport runs in: the batch's, or that of the only attempt. */
  readonly #span: Span | undefined;
  readonly #isBatch: boolean;
  readonly #isForMember: boolean;
  /** The spans of the attempts that have not ended. */
  readonly #open = new Map<MessageRecord, Span | undefined>();
  #request: Attributes | undefined;
  #firstError: string | undefined;

  constructor(tracer: Tracer, records: MessageRecord[], group: string | undefined, isBatch: boolean) {
    const first = records[0] as MessageRecord;
    const address = { name: first.destination, group };
    const batch = isBatch ? startBatch(tracer, address, records) : undefined;
    for (const record of records) this.#open.set(record, startAttempt(tracer, address, record, batch));
    this.#span = isBatch ? batch : this.#open.get(first);
    this.#isBatch = isBatch;
    this.#isForMember = group !== undefined;
  }

  /** What the request carries. */
  get headers(): TraceContext | undefined {
    return forReceiver(toTraceContext(this.#span?.spanContext()), this.#isForMember);
  }

  run<Result>(call: () => Result): Result {
    const { context, trace, ROOT_CONTEXT } = api();
    return context.with(this.#span ? trace.setSpan(ROOT_CONTEXT, this.#span) : ROOT_CONTEXT, call);
  }

  /** Only the origin is recorded, since the path or the query may be a secret. */
  noteRequest(method: string, origin: string): void {
    const { hostname, port, protocol } = new URL(origin);
    this.#request = {
      'http.request.method': method,
      'server.address': hostname.replace(/^\[|\]$/g, ''),
      'server.port': Number(port) || (protocol === 'https:' ? 443 : 80),
    };
  }

  /** Ends an attempt's span, and with the last of them the batch's. */
  end(record: MessageRecord, { outcome, code, status }: Pick<Attempt, 'outcome' | 'code' | 'status'>): void {
    const span = this.#open.get(record);
    if (!this.#open.delete(record)) return;
    const error = outcome === 'success' || code === 'retry_after' ? undefined : (code ?? outcome);
    const request = this.#request && { ...this.#request, 'http.response.status_code': status };
    this.#firstError ??= error;
    endLater(span, { ...request, 'messaging.lastword.outcome': outcome }, error);
    if (this.#isBatch && this.#open.size === 0) endLater(this.#span, { ...request }, this.#firstError);
  }

  /** The engine has stopped, and will give these attempts no outcome. */
  abandon(code: string): void {
    for (const record of [...this.#open.keys()]) this.end(record, { outcome: 'unknown', code });
  }
}

function startBatch(tracer: Tracer, address: Address, records: MessageRecord[]): Span | undefined {
  return startSpan(tracer, 'process', address, api().ROOT_CONTEXT, {
    attributes: { 'messaging.batch.message_count': records.length },
    links: records.flatMap((record) => {
      const creation = toSpanContext(creationOf(record));
      return creation ? { context: creation, attributes: { 'messaging.message.id': record.id } } : [];
    }),
  });
}

function startAttempt(
  tracer: Tracer,
  address: Address,
  record: MessageRecord,
  batch: Span | undefined,
): Span | undefined {
  const creation = toSpanContext(creationOf(record));
  const linked = batch?.spanContext() ?? creation;
  // In a batch, a message that has no trace joins the batch's.
  return startSpan(tracer, 'process', address, contextOf(creation ?? linked), {
    links: creation && linked && [{ context: linked }],
    attributes: {
      ...describeMessage(record),
      'messaging.message.body.size': record.size,
      'messaging.lastword.attempt': record.attempt?.number,
      'messaging.lastword.topic': record.topic,
      'messaging.lastword.replay_of': record.replayOf,
    },
  });
}

/** Span processors are users' code, which must not run in the middle of a decision. */
function endLater(span: Span | undefined, attributes: Attributes, error: string | undefined): void {
  if (span) queueMicrotask(() => withoutContext(() => endSpan(span, attributes, error)));
}
