// In these runs the two destinations that users send to are members of groups. All else in the simulator goes on
// calling them `latest` and `fifo`, so every checker judges a member as it does a destination.
import { Destination } from '../../src/transports/destination.js';
import { group } from '../../src/transports/group.js';
import { Random } from './random.js';
import { aim, stepsAfter } from './scenario.js';

/** Tests name the seeds up to here for what they reach without groups. */
export const LAST_SEED_WITHOUT_GROUPS = 1500;

const MEMBERS = ['latest', 'fifo'];

export const hasGroups = (seed) => seed > LAST_SEED_WITHOUT_GROUPS && seed % 11 < 4;

/** A member cannot be configured, so it is reloaded instead. An outage run counts on every slot from the start. */
export function withGroups(seed, scenario) {
  const { settings, commands } = scenario;
  if (!hasGroups(seed) || settings.retry) return scenario;
  const random = new Random(seed * 37);
  // In one process the two share a group's slots. Replicas may each have only one of them, so there each has a group.
  const isShared = !settings.replicas;
  const groups = { isShared, concurrency: isShared ? random.of(1, 2, 8) : 8, failsOneIn: random.of(4, 1000) };
  const reload = () => ({ type: 'reload', ...aim(random), steps: stepsAfter(random), via: random.below(12) });
  return {
    ...scenario,
    settings: { ...settings, groups, hasSchedule: false },
    commands: commands.flatMap((command) => {
      if (command.type === 'configure') return reload();
      return random.oneIn(20) ? [command, reload()] : command;
    }),
  };
}

/** The name by which the broker knows one of the simulator's. */
export function brokerName({ groups }, name) {
  if (!groups || !MEMBERS.includes(name)) return name;
  return groups.isShared ? `hooks/${name}` : `${name}/member`;
}

export const plainName = (name) => name.replace(/^hooks\/|\/member$/, '');

/** Puts groups in the place of the two destinations. `resolve` takes a turn, and never throws twice in a row. */
export function asGroups({ groups }, destinations, { random, nextTurn }) {
  if (!groups) return destinations;
  const { latest, fifo, ...others } = destinations;
  const hasFailed = new Set();
  async function resolve(name) {
    await nextTurn();
    if (!hasFailed.delete(name) && random.oneIn(groups.failsOneIn) && hasFailed.add(name))
      throw new Error('The table of customers is away.');
    return withPlainNames(destinations[name]);
  }
  const { concurrency } = groups;
  const groupOf = (resolve, partitions) => group({ resolve, concurrency, partitions, idleMs: 1000 });
  if (groups.isShared) return { hooks: groupOf(resolve), ...others };
  const own = MEMBERS.filter((name) => name in destinations);
  const entries = own.map((name) => [name, groupOf(() => resolve(name), destinations[name].partitions)]);
  return { ...Object.fromEntries(entries), ...others };
}

function withPlainNames(destination) {
  const { attempt, attemptBatch } = destination.connect();
  const plain = (delivery) => ({ ...delivery, destination: plainName(delivery.destination) });
  const connect = () => ({
    attempt: (delivery, control) => attempt(plain(delivery), control),
    attemptBatch: (batch, control) =>
      attemptBatch({ ...batch, deliveries: batch.deliveries.map(plain) }, control),
  });
  return Object.assign(Object.create(Destination.prototype), destination, { connect });
}

/** The same broker, for users who give it the simulator's names. */
export function takingPlainNames(settings, broker) {
  if (!settings.groups) return broker;
  const named = (given) => {
    if (Array.isArray(given)) return given.map(named);
    if (typeof given === 'string') return brokerName(settings, given);
    return given?.destination ? { ...given, destination: named(given.destination) } : given;
  };
  const publish = async (...given) =>
    Object.fromEntries(
      Object.entries(await broker.publish(...given)).map(([name, each]) => [plainName(name), each]),
    );
  return new Proxy(broker, {
    get: (_, method) =>
      method === 'publish' ? publish : (first, ...rest) => broker[method](named(first), ...rest),
  });
}

/** A copy of a history with the simulator's names. What it shares, the copy shares too. */
export function withPlainHistory(value, copies = new Map()) {
  if (typeof value === 'string') return plainName(value);
  const isData = Array.isArray(value) || value instanceof Map || value?.constructor === Object;
  if (!isData || copies.has(value)) return copies.get(value) ?? value;
  const copy = new value.constructor();
  copies.set(value, copy);
  if (value instanceof Map) for (const [key, item] of value) copy.set(key, withPlainHistory(item, copies));
  else for (const [key, item] of Object.entries(value)) copy[key] = withPlainHistory(item, copies);
  return copy;
}
