import { describeBatches } from '../engine/inputs/batches.js';
import type { Operation, Router } from '../engine/operation.js';
import type { Batches } from '../model/topology.js';

export const batches: Operation<string, Batches> = {
  name: 'batches',
  isRepeatable: true,
  run: (engine, name) => engine.submit(describeBatches(name)),
};

/** Only a partition's owner knows its requests, so each is asked. */
export async function batchesOf(router: Router, destination: string): Promise<Batches> {
  const parts = await router.ask({ destination }, batches, destination);
  return {
    limits: parts.find(({ limits }) => limits)?.limits,
    inFlight: parts.flatMap(({ inFlight }) => inFlight).sort((a, b) => a.startedAt - b.startedAt),
  };
}
