import type { Batches, BatchInFlight } from '../../model/topology.js';
import { BatchRequest } from '../destination/batch-request.js';
import type { Input } from '../loop/runtime.js';

const MESSAGES_NAMED = 10;

/** It needs nothing loaded, since a message's record stays in memory during its attempt. */
export const describeBatches = (name: string): Input<Batches> => ({
  decide({ destinations }) {
    const destination = destinations.find(name);
    const batch = destination?.definition?.batch;
    const requests =
      destination?.withMembers().flatMap(({ dispatcher }) => [...dispatcher.capacity.requests]) ?? [];
    return {
      limits: batch && { max: batch.max, maxBytes: batch.maxBytes, waitMs: batch.waitMs },
      inFlight: requests.filter((request) => request instanceof BatchRequest).flatMap(describe),
    };
  },
});

function describe({ id, attempts, bytes }: BatchRequest): BatchInFlight[] {
  // A message that was cancelled meanwhile may have been purged, and must not be named.
  const records = attempts.filter(({ hasEnded }) => !hasEnded).map(({ record }) => record);
  const [first] = records;
  if (!first?.attempt) return [];
  const { destination, attempt } = first;
  const messages = records.slice(0, MESSAGES_NAMED).map(({ id, entity }) => ({ id, entity }));
  return [{ id, destination, startedAt: attempt.startedAt, size: attempts.length, bytes, messages }];
}
