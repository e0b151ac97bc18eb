import { Random } from './random.js';
import { aim, brokerSettings, disturbances, HOUR_MS, pick, stepsAfter, stops, YEAR_MS } from './scenario.js';

// An outage run tests healing and alerts, which go to a pager. Time passes from timer to timer, so that the checkers can
// measure it. Beside the receiver's troubles it has backlogs, patches, updates to one entity that keep coming, and an
// ordinary run's faults of the process, the store, the rounds and the clock. It has no handlers, callbacks, delays,
// expiry or versions out of order.

const MOST_EPISODES = 40;

/** What a receiver can do to every request. A number is an HTTP status. */
const outages = ['unreachable', 'timeout', 'throttled', 401, 403, 404, 500, 502, 503];
/** What one entity, or one version of it, can get from a receiver that takes the rest. */
const poisons = ['timeout', 400, 404, 500, 500, 502];

const entity = (random) => random.of('a', 'a', 'b', 'c', 'd', 'e');
const subject = (random) => ({ ...aim(random), entity: entity(random) });
const pass = (ms) => ({ type: 'pass', ms });

const message = (random) => ({
  ...aim(random),
  subject: random.oneIn(8) ? {} : { entity: entity(random) },
  partial: random.oneIn(5),
  poison: random.oneIn(10) ? random.of(...poisons) : undefined,
});

const backlog = (random) => ({
  type: 'sendMany',
  items: Array.from({ length: 2 + random.below(7) }, () => message(random)),
});

const outage = (random, destination = aim(random).destination) => ({
  type: 'breakDown',
  destination,
  trouble: random.of(...outages),
});

/** One entity is updated again and again, while time passes. */
function updates(random, { destination, entity } = subject(random)) {
  const everyMs = random.of(100, 300, 1000);
  const update = { type: 'send', destination, subject: { entity } };
  return Array.from({ length: 5 + random.below(25) }, () => [update, pass(everyMs)]).flat();
}

// Each episode's weight, and how its commands are drawn.
const work = [
  [6, (random) => ({ type: 'send', ...message(random) })],
  [3, backlog],
  [3, (random) => ({ type: 'serve', ...pick(random) })],
  [6, (random) => pass(random.of(1, 100, 700, 2000, 5000))],
  [1, updates],
  [2, outage],
  [3, (random) => ({ type: 'recover', ...aim(random) })],
  [2, (random) => ({ type: 'resume', ...aim(random) })],
  [1, () => ({ type: 'audit' })],
];

const extras = [
  [2, (random) => ({ type: 'breakDown', ...subject(random), trouble: random.of(...poisons) })],
  [1, (random) => ({ type: 'recover', ...subject(random) })],
  [1, (random) => ({ type: random.of('breakDown', 'recover'), destination: 'pager', trouble: 503 })],
  // It outlasts the 40 attempts of a message or two.
  [
    1,
    (random) => [
      outage(random, 'latest'),
      { type: 'send', ...message(random) },
      pass(15_000),
      { type: 'recover', destination: 'latest' },
    ],
  ],
  // An outage ends, and leaves a bad entity that is never out of new versions.
  [
    1,
    (random) => {
      const bad = { destination: 'latest', entity: entity(random) };
      return [
        ...[outage(random, 'latest'), backlog(random), pass(2000)],
        { type: 'breakDown', ...bad, trouble: random.of(...poisons) },
        { type: 'recover', destination: 'latest' },
        ...updates(random, bad),
      ];
    },
  ],
  // An outage ends, and a good message waits behind a crowd of bad ones, which new versions then put right.
  [
    1,
    (random) => {
      const destination = 'latest';
      const poison = random.of(500, 500, 404, 502);
      const crowd = Array.from({ length: 4 + random.below(9) }, (_, n) => ({
        destination,
        subject: { entity: `crowd-${n}` },
      }));
      return [
        outage(random, destination),
        { type: 'sendMany', items: crowd.map((item) => ({ ...item, poison })) },
        pass(random.of(100, 1000, 4000)),
        { type: 'send', destination, subject: { entity: entity(random) } },
        pass(random.of(0, 1000)),
        { type: 'recover', destination },
        pass(random.of(2000, 6000)),
        { type: 'sendMany', items: crowd },
      ];
    },
  ],
  // The broker takes a jump of 50 ms or less for jitter, and may count a wait wrong by that much.
  [1, (random) => ({ type: 'jump', ms: random.of(1, -1) * random.of(300, 2500, HOUR_MS, YEAR_MS) })],
  ...['cancel', 'redrive', 'pause', 'retryNow', 'stall', ...Object.keys(stops)].map((type) => {
    const [, draw] = disturbances[type] ?? stops[type];
    return [1, (random) => ({ type, ...draw(random) })];
  }),
];

/** Outages and bad messages under the default policy for attempts, with its waits scaled down. */
export function outageScenarioOf(seed) {
  const random = new Random(seed);
  const settings = {
    ...brokerSettings(random),
    concurrency: random.of(16, 4, 1),
    retry: { maxDelayMs: random.of(200, 400, 1500) },
    breaker: { failures: random.of(2, 3, 5), maxDelayMs: random.of(100, 300, 1500) },
    stuckAfterMs: random.of(2000, 6000),
    alerts: 'pager',
    pagerOrdering: random.of('latest', 'fifo'),
    idempotent: true,
  };

  const kinds = [...work, ...extras.filter(() => !random.oneIn(3))];
  const episodes = Array.from({ length: 5 + random.below(MOST_EPISODES - 5) }, () =>
    random.weighted(...kinds)(random),
  );
  const ending = [
    ...['latest', 'fifo'].flatMap((destination) => [
      { type: 'recover', destination },
      { type: 'resume', destination },
    ]),
    pass(random.of(0, 5000)),
    { type: 'mend' },
    pass(10_000),
    ...(random.oneIn(2) ? ['latest', 'fifo'] : []).map((destination) => ({
      type: 'redriveAll',
      destination,
    })),
    pass(10_000),
  ];
  const commands = [...episodes.flat(), ...ending].map((each) => ({ ...each, steps: stepsAfter(random) }));
  return { settings, commands, seedOfRun: random.below(2 ** 32) };
}
