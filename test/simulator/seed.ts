import { brokenPromises } from './checkers/index.js';
import { outageScenarioOf } from './outage-scenario.js';
import { rushScenarioOf } from './rush-scenario.js';
import { scenarioOf } from './scenario.js';
import { simulate } from './simulator.js';

/** The kinds of run take turns, by the seed's remainder. */
const KINDS = [outageScenarioOf, scenarioOf, scenarioOf, rushScenarioOf, scenarioOf];

/** Runs and judges one seed. If it breaks a promise, `failure` says which, and how to see it again. */
export async function runSeed(seed, surroundings = {}) {
  const scenario = KINDS[seed % KINDS.length](seed);
  const history = await simulate(scenario, surroundings);
  const broken = brokenPromises(history).map(({ promise, evidence }) => `Broken: ${promise}\n  ${evidence}`);
  const lines = [`Seed ${seed} failed.`, ...broken, `Replay it with: npm run simulate -- 1 ${seed}`];
  return { history, failure: broken.length > 0 ? lines.join('\n') : undefined };
}
