import { isDeepStrictEqual } from 'node:util';

const keyOf = ({ sender, number }) => `${sender} ${number}`;
const show = (value) => JSON.stringify(value);

/** Every broken guarantee in the history of a cluster that has come to rest, as a sentence. */
export const violationsOf = (history) =>
  [durability, order, rollbacks, stream, refusals].flatMap((check) => [...check(history)]);

function* durability({ acknowledged, stored }) {
  const ids = new Set(stored.map(({ id }) => id));
  for (const message of acknowledged) if (!ids.has(message.id)) yield `Lost: ${show(message)}`;
  for (const message of stored) {
    if (message.state !== 'delivered' && message.state !== 'superseded')
      yield `Not settled well: ${show(message)}`;
  }
}

/**
 * Without versions, a message is older if it was acknowledged before the other was sent. A replica also keeps the order
 * of its own calls, awaited or not, outside transactions. Any other two overlap, and may go either way.
 */
function isOlder(a, b) {
  if (a.version !== undefined) return a.version < b.version;
  const isOneCaller = a.sender === b.sender && !a.isTransactional && !b.isTransactional;
  return isOneCaller ? a.number < b.number : a.acknowledgedAt < b.calledAt;
}

function* order({ acknowledged, applied }) {
  const known = new Map([...applied, ...acknowledged].map((message) => [keyOf(message), message]));
  const lines = new Map();
  const lineOf = ({ destination, entity }) => {
    const name = `${destination} ${entity}`;
    if (!lines.has(name)) lines.set(name, []);
    return lines.get(name);
  };

  for (const message of applied.map((each) => known.get(keyOf(each)))) {
    const line = lineOf(message);
    if (line.at(-1) === message) continue;
    if (line.includes(message)) yield `Repeated after another: ${show(message)} after ${show(line.at(-1))}`;
    const newer = line.find((earlier) => isOlder(message, earlier));
    if (newer) yield `Older after newer: ${show(message)} after ${show(newer)}`;
    line.push(message);
  }
  for (const message of acknowledged) {
    const line = lineOf(message);
    if (message.destination === 'events' && !line.includes(message))
      yield `Skipped in FIFO: ${show(message)}`;
    if (line.length === 0 || isOlder(line.at(-1), message))
      yield `The last state is older than ${show(message)}`;
  }
}

function* rollbacks({ rolledBack, applied, stream }) {
  const ids = new Set(rolledBack.map(({ id }) => id));
  for (const seen of [...applied, ...stream]) {
    if (seen.isRolledBack || ids.has(seen.id)) yield `Rolled back, but seen: ${show(seen)}`;
  }
}

function* stream({ stream, streams, stored }) {
  const states = new Map();
  for (const [index, transition] of stream.entries()) {
    const { seq, id, from, to } = transition;
    if (seq !== index + 1) yield `Transition ${index + 1} of the stream has seq ${seq}`;
    if (from !== (states.get(id) ?? null)) yield `Not from the message's last state: ${show(transition)}`;
    states.set(id, to);
  }
  for (const { id, state } of stored)
    if (states.get(id) !== state) yield `The stream never says that ${id} is ${state}`;
  for (const [place, own] of streams.entries()) {
    const at = stream.findIndex((each, index) => !isDeepStrictEqual(JSON.parse(show(each)), own[index]));
    if (at >= 0) yield `Replica ${place} read ${show(own[at])}, and the store has ${show(stream[at])}`;
    if (own.length > stream.length) yield `Replica ${place} read past the end: ${show(own[stream.length])}`;
  }
}

function* refusals({ refusals }) {
  for (const refusal of refusals) {
    if (refusal.code !== 'store_failed' && refusal.code !== 'broker_closed')
      yield `Unclear error: ${show(refusal)}`;
  }
}
