import { brokerName } from './groups.js';
import { Random } from './random.js';

/** Tests name the seeds up to here for what they reach without topics. */
export const LAST_SEED_WITHOUT_TOPICS = 1200;

const SUBSCRIBERS = ['latest', 'fifo'];

export const subscribersAmong = (names) => SUBSCRIBERS.filter((name) => names.includes(name));

/** Each has these subscribers: known at once, named after a wait, or with a body that is mapped after one. */
export function topicsOf(settings, names, nextTurn) {
  const subscribers = subscribersAmong(names).map((name) => brokerName(settings, name));
  const listed = Object.fromEntries(subscribers.map((name) => [name, {}]));
  const map = ({ body }) => nextTurn().then(() => body);
  return {
    listed: { to: listed },
    named: { to: () => nextTurn().then(() => subscribers) },
    mapped: { to: { ...listed, [subscribers[0]]: { map } } },
  };
}

export const hasTopics = (seed) => seed > LAST_SEED_WITHOUT_TOPICS && seed % 7 < 4;

/** Turns a third of the sends and of the transactions into publishes. An outage run's sends stay, since it aims them. */
export function withTopics(seed, scenario) {
  if (!hasTopics(seed) || scenario.settings.retry) return scenario;
  const random = new Random(seed * 31);
  const commands = scenario.commands.map((command) => {
    const topic = random.of('listed', 'named', 'mapped');
    if (!['send', 'transact'].includes(command.type) || !random.oneIn(3)) return command;
    return { ...command, topic, type: command.type === 'send' ? 'publish' : 'publishInTransaction' };
  });
  return { ...scenario, commands };
}
