import { callable, options, parseOptions } from '../model/options.js';
import { Reply } from '../model/reply.js';
import type { Stored } from '../model/stored.js';
import { type BatchedMessage, type BatchSize, batched, batchSizeShape, outcomesOf } from './batch.js';
import { Destination, type DestinationOptions, destinationShape, type SchemaInput } from './destination.js';
import { callHandler, type HandlerContext, returned } from './handler.js';
import { replyLimitOf } from './reply-limit.js';
import type { Transport } from './transport.js';

/** It returns an array with a `BatchResult` for each message, or else answers for all of them as a handler does. */
export type BatchHandler<Body = unknown> = (
  messages: BatchedMessage<Stored<Body>>[],
  context: HandlerContext,
) => unknown;

export interface BatchHandlerOptions<Body = unknown> extends DestinationOptions<Body>, BatchSize {}

const batchHandlerOptions = options({ ...batchSizeShape, ...destinationShape });

/** A destination that runs `run` in this process, with the first in line of several entities at once. */
export function batchHandler<Body = unknown, Input = Body>(
  run: BatchHandler<Body>,
  given: BatchHandlerOptions<Body> & SchemaInput<Input> = {},
): Destination<NoInfer<Input>> {
  parseOptions(callable(), run, 'batchHandler()');
  const { max, maxBytes, waitMs, ...common } = parseOptions(batchHandlerOptions, given, 'batchHandler()');
  return new Destination(common, {
    isLocal: true,
    batch: { max, maxBytes, waitMs, sharesHeaders: false },
    connect: (group) => transportOf(run, replyLimitOf(common, group)),
  });
}

function transportOf<Body>(run: BatchHandler<Body>, maxReplyBytes: number): Transport {
  const empty = new Reply(200, {}, new Uint8Array());
  return {
    maxReplyBytes,
    attempt: () => Promise.reject(new Error('A batch handler takes only batches.')),
    attemptBatch: ({ deliveries }, control) =>
      callHandler(
        (context) => run(deliveries.map(batched<Stored<Body>>), context),
        control,
        (result) =>
          Array.isArray(result)
            ? outcomesOf(() => result, deliveries.length, empty, maxReplyBytes)
            : returned(result, maxReplyBytes),
      ),
  };
}
