import { Random } from './random.js';
import { aim, brokerSettings, commandsOf, disturbances, pick, SETTLE_MS, stops, work } from './scenario.js';

const MOST_COMMANDS = 150;
const ENTITIES = 12;

// Many entities, so that there is always a next in line.
const entity = (random) => `entity-${random.below(ENTITIES)}`;

const message = (random) => ({
  ...aim(random),
  subject: random.oneIn(8) ? {} : { entity: entity(random), version: 7 + random.below(7) },
  partial: random.oneIn(3),
  delayMs: random.oneIn(20) ? 100 : undefined,
  lifeMs: random.oneIn(20) ? random.of(1, 100, 2500) : undefined,
});

const backlog = (random) => ({ items: Array.from({ length: 4 + random.below(12) }, () => message(random)) });
const outcome = (random) =>
  random.oneIn(6) ? random.of('rejected', 'transient', 'throttled', 'unknown', 'lost') : 'success';

const rush = {
  ...work,
  send: [6, message],
  sendMany: [4, backlog],
  answer: [40, (random) => ({ ...pick(random), outcome: outcome(random) })],
  advance: [10, (random) => ({ ms: random.weighted([6, 1], [2, 100], [2, SETTLE_MS], [1, 2500]) })],
  resume: [4, aim],
  acknowledge: [0],
  callBack: [0],
};

const extras = {
  ...disturbances,
  ...stops,
  pause: [2, aim],
  forget: [1, (random) => ({ ...aim(random), entity: entity(random) })],
};

/** Mostly too few for a commit, so that answers come while one is in flight. */
const stepsAfter = (random) => random.weighted([1, Number.POSITIVE_INFINITY], [4, random.below(6)]);

/** A backlog, few slots and quick answers, so that messages are listed and leave early, and crashes catch them at it. */
export function rushScenarioOf(seed) {
  const random = new Random(seed);
  const settings = {
    ...brokerSettings(random),
    concurrency: random.of(1, 2, 4),
    attempts: random.of(5, 5, 2),
    breaker: random.of(false, false, { failures: 2 }),
    idempotent: !random.oneIn(10),
    isLocal: random.oneIn(2),
  };
  const isKept = ([type]) => type === 'crashAtCommit' || type === 'failCommit' || !random.oneIn(3);
  const kinds = [...Object.entries(rush), ...Object.entries(extras).filter(isKept)];
  const commands = [
    { type: 'sendMany', ...backlog(random), steps: Number.POSITIVE_INFINITY },
    ...commandsOf(random, kinds, 20 + random.below(MOST_COMMANDS - 20), stepsAfter),
  ];
  return { settings, commands, seedOfRun: random.below(2 ** 32) };
}
