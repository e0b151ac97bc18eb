import { isUtf8 } from 'node:buffer';
import type { z } from 'zod';
import { checkJson } from '../../input/json.js';
import { invalidOption, LastwordError, reasonOf } from '../../model/errors.js';
import { callable, options } from '../../model/options.js';
import { type Payload, toPayload } from '../../model/payload.js';
import type { Reply } from '../../model/reply.js';
import type { Stored } from '../../model/stored.js';
import { withoutTraceHeaders } from '../../model/trace-context.js';
import { finishNow, type Work } from '../../model/work.js';
import {
  type BatchedMessage,
  type BatchResult,
  type BatchSize,
  batched,
  batchSizeShape,
  outcomesOf,
} from '../batch.js';
import type { Protocol } from '../destination.js';
import type { AttemptControl, Batch, Delivery, Outcome, Transport } from '../transport.js';
import { hasPlaceholder } from './address.js';

type Encode<Body> = (messages: BatchedMessage<Stored<Body>>[]) => unknown;
type Results<Body> = (reply: Reply, messages: BatchedMessage<Stored<Body>>[]) => readonly BatchResult[];

/**
 * A `url`, `method` or `headers` function must take no parameter, and is called for each request. A placeholder in
 * `url` and the method `GET` are refused. Messages with different `headers` or `relatesTo` go in different requests,
 * but their content types and traces may differ.
 *
 * While the breaker is open, a probe or trial is a single message, unless it repeats a batch. If a message is
 * cancelled before its request has left, the others go without it and spend no attempt.
 */
export interface BatchOptions<Body = unknown> extends BatchSize {
  /**
   * Makes the request's body: a string, bytes or a JSON value. It may be async. By default it is a JSON array of the
   * bodies' own bytes, so long numbers keep their digits.
   */
  encode?: Encode<Body>;
  /** Reads a successful reply, and gives one result for each message. By default all have succeeded. */
  results?: Results<Body>;
}

export const batchOption = options(
  {
    ...batchSizeShape,
    encode: callable<Encode<never>>().optional(),
    results: callable<Results<never>>().optional(),
  },
  '{ max: 100 }',
);

type BatchSettings = z.output<typeof batchOption>;

/** The options of `http()` that may not go with `batch`. */
interface OtherSettings {
  url: unknown;
  method: unknown;
  headers?: unknown;
  classify?: unknown;
  fence?: boolean;
  callback?: unknown;
}

/** Makes the protocol of single requests into one of batches. */
export function inBatches({ connect }: Protocol, batch: BatchSettings, others: OtherSettings): Protocol {
  const conflict = findConflict(batch, others);
  if (conflict) throw invalidOption('http()', `batch cannot be combined with ${conflict}`);
  const { max, maxBytes, waitMs, encode } = batch;
  return {
    batch: { max, maxBytes, waitMs, sharesHeaders: true },
    admit: encode ? undefined : checkElement,
    connect(group) {
      const single = connect(group);
      return { ...single, attemptBatch: (given, control) => attempt(single, batch, given, control) };
    },
  };
}

function findConflict({ encode }: BatchSettings, others: OtherSettings): string | undefined {
  const { url, method, headers, classify, fence, callback } = others;
  const remedy = 'Say what differs in the body, with batch.encode, or make a destination for each';
  for (const [name, option] of Object.entries({ url, method, headers })) {
    if (typeof option === 'function' && option.length > 0)
      return `a ${name} function that takes the message, since one request carries many. ${remedy}`;
  }
  if (typeof classify === 'function' && classify.length > 1)
    return 'a classify function that takes the message, since one reply answers many. Use batch.results';
  if (typeof url !== 'function' && hasPlaceholder(String(url)))
    return `a placeholder in the url, since one request carries many messages. ${remedy}`;
  if (method === 'GET') return 'GET, which has no body';
  if (encode) return undefined;
  if (fence) return "fence, unless batch.encode puts each message's sequence in the body";
  return callback ? "callback, unless batch.encode puts each message's callbackUrl in the body" : undefined;
}

async function attempt(
  single: Transport,
  { encode, results }: BatchSettings,
  { key, deliveries }: Batch,
  control: AttemptControl,
): Promise<Outcome | Outcome[]> {
  let messages: BatchedMessage<never>[];
  let payload: Payload;
  try {
    messages = encode || results ? deliveries.map(batched<never>) : [];
    payload = encode ? toPayload(await encode([...messages])) : toArray(deliveries);
  } catch (error) {
    // As a rejection, it has the batch split until the message that causes it stands alone.
    const reason = `The batch could not be encoded: ${reasonOf(error)}`;
    return { kind: 'rejected', code: 'encode_failed', reason };
  }
  const outcome = await single.attempt(asOne(deliveries, key, payload), control);
  const { kind, reply } = outcome;
  if (!results || kind !== 'success' || !reply) return outcome;
  return outcomesOf(() => results(reply, messages), deliveries.length, reply, single.maxReplyBytes);
}

/** The batch as one message. Its messages have the same headers, but for those that describe their own bodies or traces. */
function asOne(deliveries: Delivery[], key: string, payload: Payload): Delivery {
  const first = deliveries[0] as Delivery;
  const { 'content-type': _, ...own } = first.headers;
  const sharesTrace = deliveries.every(({ trace }) => trace?.traceparent === first.trace?.traceparent);
  const [headers, trace] = [withoutTraceHeaders(own), sharesTrace ? first.trace : undefined];
  const none = { entity: undefined, version: undefined, sequence: undefined, callbackUrl: undefined };
  return { ...first, ...none, key, headers, trace, payload: { ...payload, format: 'bytes' } };
}

const [OPEN, COMMA, CLOSE] = [Buffer.from('['), Buffer.from(','), Buffer.from(']')];

/** Joins the bodies without parsing them, which would round their numbers. */
function toArray(deliveries: Delivery[]): Payload {
  const parts = deliveries.flatMap(({ payload }, index) => {
    // It may have been stored before the destination had `batch`, and text such as `1,2` would pass for two messages.
    if (payload.format !== 'json') finishNow(checkElement(payload));
    return [index === 0 ? OPEN : COMMA, payload.bytes];
  });
  return { bytes: Buffer.concat([...parts, CLOSE]), format: 'bytes', contentType: 'application/json' };
}

/** Refuses a body that cannot stand in a JSON array as it is. */
function* checkElement(payload: Payload): Work<Payload> {
  const { bytes, wereDoubles } = payload;
  if (wereDoubles) return payload;
  try {
    if (!isUtf8(bytes)) throw new Error('The body is not UTF-8.');
    yield* checkJson(new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes));
    return payload;
  } catch (error) {
    throw new LastwordError(
      'invalid_body',
      `${reasonOf(error)} This destination's batches are JSON arrays. Send JSON, or give it batch.encode.`,
    );
  }
}
