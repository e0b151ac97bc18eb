import { withGroups } from '../groups.js';
import { failureOf } from '../seed.js';
import { withTopics } from '../topics.js';
import { variantOf } from '../variants.js';
import { brokenPromises } from './checkers/index.js';
import { replicaScenarioOf } from './scenario.js';
import { simulateReplicas } from './simulator.js';

/** Runs and judges one seed of several replicas. */
export async function runReplicaSeed(seed) {
  const history = await simulateReplicas(
    withGroups(seed, withTopics(seed, variantOf(seed, replicaScenarioOf(seed)))),
  );
  return { history, failure: failureOf(seed, brokenPromises(history), `--replicas 1 ${seed}`) };
}
