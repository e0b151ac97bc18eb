import { LevelStore } from '../../../src/store/level/level-store.js';
import { systemClock } from '../../../src/time/clock.js';
import { placeAt } from './places.js';
import { StagedDatabase } from './staged-database.js';

/** These are raised only at the replica that owns the partition. */
const OWNERS_EVENTS = ['stuck', 'unstuck', 'skip', 'warning', 'error'];

/** Polls and leases run in real time, also in a test that fakes `Date` or `performance`. */
const realTime = () => Number(process.hrtime.bigint()) / 1e6;
const leaseClock = { ...systemClock, now: realTime, monotonic: realTime };

/**
 * Makes an `openIn` that takes a `path` for a schema. An `owner` is the only replica. A `visitor` delivers nothing, and
 * a hidden replica with the same options owns every partition.
 */
export function onReplicas(openIn, role) {
  return async ({ openStore, ...surroundings }, { path, ...options }) => {
    if (openStore !== LevelStore.open && !openStore.hooks)
      throw new Error('This test brings a store of its own. Use hookedStore, or list it in left-out.ts.');
    const store = new StagedDatabase(placeAt(path), surroundings.clock);
    const clock = holdable(surroundings.clock);
    const join = (deliver) => openIn({ ...surroundings, clock, leaseClock }, { ...options, store, deliver });

    const owner = await join(true);
    const release = holdEvents(owner);
    // A look-up waits until its partition has recovered, and has taken what is in the intake.
    const lookUp = () =>
      Promise.all(Object.keys(options.destinations).map((name) => owner.entity(name, 'none')));
    // A folder has recovered when it opens or says so, and tests move the clock at once.
    await lookUp();
    const broker = role === 'owner' ? owner : inFrontOf(owner, await join(false), clock);
    paceStats(broker, store, lookUp);
    const on = broker.on.bind(broker);
    broker.on = (event, listener) =>
      on(event, event === 'recovered' ? () => lookUp().then(listener) : listener);
    store.hooks = openStore.hooks ?? {};
    release();
    return broker;
  };
}

/** The same clock, on which no round begins before `heldUntil` has resolved. */
function holdable(clock) {
  const held = Object.create(clock);
  held.nextTurn = () => (held.heldUntil ? held.heldUntil.then(clock.nextTurn) : clock.nextTurn());
  return held;
}

/** Collects a broker's events until the returned function is called. Whoever listens in that turn hears them then. */
function holdEvents(broker) {
  const held = [];
  const holders = OWNERS_EVENTS.map((event) => [event, (value) => held.push({ event, value })]);
  for (const holder of holders) broker.on(...holder);
  const on = broker.on.bind(broker);
  broker.on = (event, listener) => {
    for (const each of held) if (each.event === event) queueMicrotask(() => listener(each.value));
    return on(event, listener);
  };
  return () => {
    for (const holder of holders) broker.off(...holder);
    setImmediate(() => held.splice(0));
  };
}

/**
 * Tests call `stats` to wait for the engine. In a folder it returns just as a round ends, and a message that the broker
 * has made for another destination has arrived by then.
 */
function paceStats(broker, store, lookUp) {
  const stats = broker.stats.bind(broker);
  broker.stats = async () => {
    const result = await stats();
    await store.betweenRounds();
    if (!store.hasForwarded) return result;
    store.hasForwarded = false;
    return lookUp().then(broker.stats, () => result);
  };
}

/** Has the visitor hear the owner's events, wait for its rounds, and take it along when it closes. */
function inFrontOf(owner, visitor, clock) {
  const wrap = (object, method, around) => {
    const own = object[method].bind(object);
    object[method] = (...args) => around(own, ...args);
    return own;
  };
  for (const method of ['on', 'off']) {
    wrap(visitor, method, (own, event, listener) => {
      if (OWNERS_EVENTS.includes(event)) owner[method](event, listener);
      return own(event, listener);
    });
  }
  wrap(
    visitor,
    'close',
    async (own, options) => void (await Promise.all([own(options), owner.close(options)])),
  );
  const flush = wrap(visitor, 'stats', async (own) => {
    await clock.heldUntil;
    return owner.stats().then(own, own);
  });

  // The owner learns of a tuning or a server from its next poll, and tests move the clock sooner than that.
  const poll = () => owner.transitions({ after: Number.MAX_SAFE_INTEGER }).next();
  const letOwnerLearn = () => {
    // That cursor is refused, but only after a poll.
    clock.heldUntil = flush()
      .then(poll)
      .catch(() => {});
    return clock.heldUntil;
  };
  for (const method of ['listen', 'mount'])
    wrap(visitor, method, (own, options) => own(options).finally(letOwnerLearn));
  wrap(visitor, 'destination', (own, name) => {
    const control = own(name);
    wrap(control, 'configure', (configure, tuning) => {
      const settings = configure(tuning);
      void letOwnerLearn();
      return settings;
    });
    return control;
  });
  return visitor;
}
