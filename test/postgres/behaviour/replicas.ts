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
    const join = (deliver) => openIn({ ...surroundings, leaseClock }, { ...options, store, deliver });

    const owner = await join(true);
    const release = holdEvents(owner);
    // A look-up waits until its partition has recovered, and has taken what is in the intake.
    const lookUp = () =>
      Promise.all(Object.keys(options.destinations).map((name) => owner.entity(name, 'none')));
    // A folder has recovered when it opens or says so, and tests move the clock at once.
    await lookUp();
    const broker = role === 'owner' ? owner : inFrontOf(owner, await join(false));
    paceStats(broker, store, lookUp);
    const on = broker.on.bind(broker);
    broker.on = (event, listener) =>
      on(event, event === 'recovered' ? () => lookUp().then(listener) : listener);
    store.hooks = openStore.hooks ?? {};
    release();
    return broker;
  };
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
function inFrontOf(owner, visitor) {
  const [stats, close] = [visitor.stats.bind(visitor), visitor.close.bind(visitor)];
  for (const method of ['on', 'off']) {
    const own = visitor[method].bind(visitor);
    visitor[method] = (event, listener) => {
      if (OWNERS_EVENTS.includes(event)) owner[method](event, listener);
      return own(event, listener);
    };
  }
  for (const method of ['listen', 'mount']) {
    const own = visitor[method].bind(visitor);
    // The owner learns from a poll that callbacks are served, and tests move the clock sooner than that.
    visitor[method] = async (options) => {
      const server = await own(options);
      await stats().then(() => owner.stats());
      return server;
    };
  }
  visitor.stats = () => owner.stats().then(stats, stats);
  visitor.close = async (options) => void (await Promise.all([close(options), owner.close(options)]));
  return visitor;
}
