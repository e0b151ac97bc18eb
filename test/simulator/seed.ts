import { brokenPromises } from './checkers/index.js';
import { withGroups } from './groups.js';
import { outageScenarioOf } from './outage-scenario.js';
import { rushScenarioOf } from './rush-scenario.js';
import { scenarioOf } from './scenario.js';
import { simulate } from './simulator.js';
import { withTopics } from './topics.js';
import { variantOf } from './variants.js';

/** The kinds of run take turns, by the seed's remainder. */
const KINDS = [outageScenarioOf, scenarioOf, scenarioOf, rushScenarioOf, scenarioOf];

/** Runs and judges one seed. If it breaks a promise, `failure` says which, and how to see it again. */
export async function runSeed(seed, surroundings = {}) {
  const scenario = withGroups(seed, withTopics(seed, variantOf(seed, KINDS[seed % KINDS.length](seed))));
  const history = await simulate(scenario, surroundings);
  return { history, failure: failureOf(seed, brokenPromises(history), `1 ${seed}`) };
}

export function failureOf(seed, broken, replay) {
  const lines = broken.map(({ promise, evidence }) => `Broken: ${promise}\n  ${evidence}`);
  if (lines.length === 0) return undefined;
  return [`Seed ${seed} failed.`, ...lines, `Replay it with: npm run simulate -- ${replay}`].join('\n');
}
