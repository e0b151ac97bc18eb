import { LEASE_MS } from '../../../src/store/shared.js';
import { Random } from '../random.js';
import {
  aim,
  brokerSettings,
  commandsOf,
  disturbances,
  message,
  pick,
  stepsAfter,
  work,
} from '../scenario.js';

// Two to four replicas, of which some only send and some have only one of the destinations. What a run injects:
// - Process: kills, freezes shorter and longer than the lease, `close`, rolling restarts, a new number of `partitions`.
// - Database: writes that are lost, land without an answer, or land after their failure. Outages that refuse or hang.
// - Statements: those that overtake each other or take seconds, pages of one entry, and a full backlog.
// - Clock: wall clocks that are 1.5 s ahead or behind.
// - Producer: sends and batches at any replica, transactions that commit late or roll back, good and bad sends from SQL.
// - Commands, callbacks, `call`, `settled` and readers at any replica. Retention, reports, alerts and schedules.
// It has no jumps of the clock, dates, expiry or `configure`.

const MOST_COMMANDS = 90;

/** What each replica has among its options. The first always has all, so that everything can settle. */
const roles = [
  [5, { names: ['latest', 'fifo'], deliver: true }],
  [2, { names: ['latest', 'fifo'], deliver: false }],
  [1, { names: ['latest'], deliver: true }],
  [1, { names: ['fifo'], deliver: true }],
];

/** With more entities than one process is given, so that every partition has some. */
function item(random) {
  const { subject, isDated: _dated, lifeMs: _life, ...rest } = message(random);
  const entity = subject.entity && random.oneIn(3) ? `${subject.entity} ${random.below(3)}` : subject.entity;
  return { ...rest, subject: entity ? { ...subject, entity } : {} };
}

const items = (random, least) => Array.from({ length: least + random.below(4) }, () => item(random));
const commitAfterMs = (random) => random.weighted([6, 0], [3, 40], [2, 600], [1, 3000]);

// Each command's weight, and how its fields are drawn.
const calls = {
  send: [12, item],
  /** One caller's sends to one entity, none of which waits for the last. */
  burst: [
    2,
    (random) => ({ ...item(random), subject: { entity: 'unversioned' }, count: 2 + random.below(4) }),
  ],
  sendMany: [3, (random) => ({ items: items(random, 2) })],
  transact: [
    4,
    (random) => ({
      ...{ items: items(random, 1), commitAfterMs: commitAfterMs(random) },
      ...{ rollsBack: random.oneIn(4), isFollowed: random.oneIn(2) },
    }),
  ],
  /** Enough to keep the slots busy, and too few to be read in slices, which go by the real clock. */
  backlog: [1, (random) => ({ ...aim(random), count: 8 + random.below(8) })],
  callBack: work.callBack,
  applyLate: work.applyLate,
  resume: work.resume,
  follow: [2, () => ({})],
  pass: [14, (random) => ({ ms: random.of(1, 5, 20, 80, 80, 300, 700) })],
};

const extras = {
  ...Object.fromEntries(
    ['sendAgain', 'cancel', 'redrive', 'cancelAll', 'redriveAll', 'pause', 'retryNow', 'purge', 'forget'].map(
      (type) => [type, disturbances[type]],
    ),
  ),
  sendRaw: [
    3,
    (random) => ({
      ...item(random),
      commitAfterMs: commitAfterMs(random),
      flaw: random.weighted([5, undefined], [1, 'body'], [1, 'option'], [1, 'destination']),
      isFollowed: random.oneIn(2),
    }),
  ],
  call: [2, item],
  settled: [2, pick],
};

const spellMs = (random) =>
  random.of(50, 500, 2000, LEASE_MS - 1500, LEASE_MS, LEASE_MS + 2000, LEASE_MS + 2000);

const delay = (random) => ({ skip: random.below(12), ms: random.of(100, 900, 3000) });
/** What meets the process that takes another's place, as it joins. */
const successor = (random) => ({ firstDelay: random.oneIn(3) ? delay(random) : undefined });

const faults = {
  kill: [
    3,
    (random) => ({
      ...successor(random),
      skip: random.below(12),
      downMs: random.of(0, 500, LEASE_MS + 2000),
    }),
  ],
  freeze: [3, (random) => ({ ms: spellMs(random), skip: random.below(12) })],
  close: [
    2,
    (random) => ({ ...successor(random), graceMs: random.of(0, 300, 2000), downMs: random.of(0, 500, 2000) }),
  ],
  delay: [2, delay],
  rollOut: [2, (random) => ({ graceMs: random.of(0, 300), partitions: random.of(undefined, 1, 2, 3, 4) })],
  failWrite: [
    4,
    (random) => ({
      skip: random.below(4),
      fate: random.of('is lost', 'lands', 'lands late'),
      only: random.of('commit', 'commit', undefined),
      lateMs: random.of(1, 30, 1000),
    }),
  ],
  cutOff: [2, (random) => ({ ms: spellMs(random), isSilent: random.oneIn(2), isForAll: random.oneIn(2) })],
};

/** With these, messages leave on their notes while a commit is in flight. */
const rush = {
  concurrency: 4,
  attempts: 5,
  rateLimit: false,
  idempotent: true,
  onTimeout: undefined,
  failsOneIn: 20,
  answerMs: [0],
};

/** Each run leaves some kinds out, since one that is always there hides what needs its absence. */
const someOf = (random, kinds) => Object.entries(kinds).filter(() => !random.oneIn(3));

/** All that is settled before a run of several replicas. */
export function replicaScenarioOf(seed) {
  const random = new Random(seed);
  const { store: _store, ...common } = brokerSettings(random);
  const isRush = random.oneIn(5);
  const settings = {
    ...common,
    retentionMs: random.weighted([6, Number.POSITIVE_INFINITY], [1, 400], [1, 2000]),
    pageSize: random.of(undefined, 1, 3),
    partitions: random.of(1, 1, 2, 3),
    concurrency: random.of(4, 8),
    attempts: random.of(5, 3, 1),
    breaker: random.of(false, { failures: 2, maxDelayMs: 500 }),
    rateLimit: random.weighted([4, false], [1, { max: 4, perMs: 300 }]),
    idempotent: !random.oneIn(4),
    isLocal: random.oneIn(2),
    onTimeout: random.of(undefined, undefined, 'fault', 'resend'),
    ...(random.oneIn(5) && { alerts: 'pager', pagerOrdering: 'fifo', stuckAfterMs: 1000 }),
    ...random.weighted([8, {}], [1, { hasSchedule: true }], [1, { maxBacklog: 6 }]),
    /** The destinations can find a message's entity in its body, as they must for some sends from SQL. */
    selectsEntity: random.oneIn(5),
    /** The longest way to the database, or back. */
    latencyMs: random.of(0, 0, 3, 25),
    /** One request in so many goes wrong. */
    failsOneIn: random.of(2, 4, 20),
    answerMs: [0, 0, 0, 5, 60, 300],
    ...(isRush && rush),
    replicas: Array.from({ length: 2 + random.below(3) }, (_, index) => ({
      ...(index === 0 ? roles[0][1] : random.weighted(...roles)),
      skewMs: random.weighted([3, 0], [1, -1500], [1, 1500]),
      listens: random.oneIn(2),
    })),
  };

  const kinds = [...Object.entries(calls), ...someOf(random, extras)];
  const commands = commandsOf(random, kinds, 10 + random.below(MOST_COMMANDS - 10), stepsAfter);
  // Most faults cost seconds of polling, so a run has few. Half of them come hard on the heels of another.
  let place = random.below(commands.length);
  for (const fault of commandsOf(
    random,
    Object.entries(faults),
    random.of(0, 1, 1, 1, 2, 3, 5, 8),
    stepsAfter,
  )) {
    place = random.oneIn(2) ? random.below(commands.length) : place + random.below(6);
    const wait = { type: 'pass', ms: LEASE_MS - 500, steps: Number.POSITIVE_INFINITY };
    // The calls that follow then meet the takeover.
    const isLong = fault.type === 'kill' || fault.ms >= LEASE_MS;
    if (isLong && random.oneIn(2)) commands.splice(place + random.below(8), 0, wait);
    // Work that is under way makes a fault harder.
    const backlog = commandsOf(random, [['backlog', calls.backlog]], random.below(2), stepsAfter);
    commands.splice(place, 0, ...backlog, fault);
  }
  if (isRush) {
    const type = random.of('kill', 'freeze', 'failWrite');
    const fault = { type, ...faults[type][1](random), skip: random.below(2) };
    commands.unshift({ type: 'atNextList', fault, steps: 0 });
  }
  for (const command of commands) command.via = random.below(12);
  return { settings, commands, seedOfRun: random.below(2 ** 32) };
}
