import { Random } from './random.js';

// What an ordinary run injects:
// - Process: crashes before, during and after a commit, and `close` with calls still arriving.
// - Store: failed commits that did or did not land, failed reopening, slow commits, and short retention.
// - Reads: answers that come late and are stale by then, and loads that stop short. Three seeds in four have no cache,
//   so a decision that uses what was not loaded fails at once.
// - Clock: jumps of 1 ms to a year, in both directions.
// - Rounds: a budget of one or two steps, so that superseding, timers and bulk commands span commits.
// - Requests: rejected, throttled, lost, timed out, or applied after the broker gave up. Handlers ignore their abort.
// - Callbacks: early, late, missing, repeated and contradictory.
// - Producer: versions out of order, patches, delays, dates, expiry, and repeats under an idempotency key.
// - Operator: `cancel`, `redrive` and `retryNow` by id and by filter, `pause`, `resume`, `configure`, `purge`, `forget`.

export const SETTLE_MS = 700;
export const TIMEOUT_MS = 1000;
export const DEADLINE_MS = 2000;
export const RETRY_AFTER_MS = 2000;
export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const YEAR_MS = 365 * 24 * HOUR_MS;

const MOST_COMMANDS = 150;

const sometimes = (random, value) => (random.oneIn(6) ? value : undefined);
const spanMs = (random) => random.of(1, 100, 300, SETTLE_MS - 1, SETTLE_MS, TIMEOUT_MS, 2500);
const destination = (random) => random.weighted([5, 'latest'], [1, 'fifo']);
export const pick = (random) => ({ pick: random.below(60) });
export const aim = (random) => ({ destination: destination(random) });

// Few entities and few versions, so that messages meet and tie. From 9 to 10, text sorts the wrong way.
function subject(random) {
  const version = 7 + random.below(7);
  return random.weighted(
    [6, { entity: 'versioned', version }],
    [2, { entity: 'unversioned' }],
    [1, { entity: 'mixed', version: sometimes(random, version) }],
    [1, {}],
  );
}

export const message = (random) => ({
  ...aim(random),
  subject: subject(random),
  partial: random.oneIn(2),
  delayMs: sometimes(random, spanMs(random)),
  isDated: random.oneIn(3),
  lifeMs: sometimes(random, spanMs(random)),
  keyed: random.oneIn(3),
});

const tuning = (random) => ({
  concurrency: random.of(4, 1),
  attempts: random.of(5, 3, 1),
  breaker: random.of(false, { failures: 2 }),
  rateLimit: random.weighted([4, false], [1, { max: 2, perMs: 300 }]),
});

/** One of the next few commits, and whether it reaches the disk. */
const boundary = (random) => ({ skip: random.below(3), lands: random.oneIn(2) });

// Each command's weight, and how its fields are drawn.
export const work = {
  send: [14, message],
  sendMany: [2, (random) => ({ items: Array.from({ length: 2 + random.below(5) }, () => message(random)) })],
  answer: [
    12,
    (random) => ({
      ...pick(random),
      outcome: random.of('success', 'success', 'rejected', 'transient', 'throttled', 'unknown', 'lost'),
    }),
  ],
  acknowledge: [5, pick],
  callBack: [5, (random) => ({ ...pick(random), fault: random.oneIn(3) })],
  applyLate: [3, pick],
  advance: [8, (random) => ({ ms: spanMs(random) })],
  resume: [2, aim],
  follow: [1, () => ({})],
  audit: [1, () => ({})],
};

export const disturbances = {
  sendAgain: [2, pick],
  cancel: [3, pick],
  redrive: [4, pick],
  cancelAll: [
    1,
    (random) => ({
      ...aim(random),
      entity: sometimes(random, 'versioned'),
      state: random.of(
        ['faulted'],
        ['pending', 'retrying'],
        ['faulted', 'pending'],
        ['sending', 'awaiting', 'pending'],
      ),
    }),
  ],
  redriveAll: [1, aim],
  pause: [1, aim],
  retryNow: [
    2,
    (random) => ({ ...aim(random), ...pick(random), by: random.of('destination', 'id', 'filter') }),
  ],
  configure: [1, (random) => ({ ...aim(random), ...tuning(random) })],
  purge: [1, (random) => ({ ...aim(random), state: random.of(undefined, 'faulted') })],
  forget: [1, (random) => ({ ...aim(random), entity: random.of('versioned', 'unversioned', 'mixed') })],
  jump: [2, (random) => ({ ms: random.of(1, -1) * random.of(1, 300, 2500, HOUR_MS, YEAR_MS) })],
  stall: [2, (random) => ({ commands: 1 + random.below(8) })],
};

export const stops = {
  close: [1, (random) => ({ graceMs: random.of(0, 0, 300) })],
  crash: [1, () => ({})],
  crashAtCommit: [1, boundary],
  failCommit: [1, (random) => ({ ...boundary(random), failedOpens: random.of(0, 0, 1) })],
};

/** The settings that every kind of scenario draws alike. */
export const brokerSettings = (random) => ({
  fence: random.oneIn(3),
  deadLetter: random.oneIn(5) ? 'reports' : undefined,
  // So small that superseding, timers and bulk commands each take several commits.
  stepsPerRound: random.of(undefined, 1, 2),
  // With no cache, a decision that needs what was not loaded shows at once.
  cacheBytes: random.weighted([3, 0], [1, undefined]),
  // LevelDB's own encodings, over a map in memory, or else the plain store, whose loads may stop short.
  store: random.of('level', 'memory'),
  maxAnswers: random.of(undefined, 1, 3),
  retentionMs: random.weighted([3, Number.POSITIVE_INFINITY], [1, 200], [1, 3000]),
});

/** How many steps the broker takes before the next command. With none, the two share a commit. */
export const stepsAfter = (random) => random.weighted([3, Number.POSITIVE_INFINITY], [2, random.below(5)]);

/** Each of `kinds` is a command's type, with its weight and how its fields are drawn. */
export function commandsOf(random, kinds, length, drawSteps) {
  const choices = kinds.map(([type, [weight, draw]]) => [weight, { type, draw }]);
  return Array.from({ length }, () => {
    const { type, draw } = random.weighted(...choices);
    return { type, ...draw(random), steps: drawSteps(random) };
  });
}

/** All that is settled before a run. Without `restarts`, one engine lasts through all the commands. */
export function scenarioOf(seed, { restarts = true } = {}) {
  const random = new Random(seed);
  const settings = {
    ...brokerSettings(random),
    ...tuning(random),
    idempotent: !random.oneIn(4),
    isLocal: random.oneIn(2),
    // Without it, the destinations expect no callbacks.
    onTimeout: random.of(undefined, 'fault', 'resend'),
  };

  // Each run leaves some kinds out, since one that is always there hides what needs its absence.
  const extras = Object.entries({ ...disturbances, ...(restarts && stops) }).filter(() => !random.oneIn(3));
  const kinds = [...Object.entries(work), ...extras];
  const commands = commandsOf(random, kinds, 10 + random.below(MOST_COMMANDS - 10), stepsAfter);
  return { settings, commands, seedOfRun: random.below(2 ** 32) };
}
