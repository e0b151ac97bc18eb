// Ways to read a history. Like the checkers, they share no code with the engine or the simulator.

export const isFinal = (state) => ['delivered', 'superseded', 'cancelled'].includes(state);
export const isOut = (state) => state === 'sending' || state === 'awaiting';
export const mayBeAtWork = ({ outcome }) => ['accepted', 'unknown', 'lost'].includes(outcome);
export const sameEntity = (a, b) =>
  a.entity !== undefined && a.entity === b.entity && a.destination === b.destination;
export const isOlder = (a, b) =>
  sameEntity(a, b) && (a.epoch - b.epoch || (a.version ?? 0) - (b.version ?? 0) || a.arrival - b.arrival) < 0;

/** The last of a message's transitions that was on disk by a tick. */
export const standingAt = (message, tick) => message?.path.findLast(({ landed }) => landed < tick);

/** Whether the later attempt went back in order. A forget between the two clears the marks that forbid it. */
export function goesBack({ messages, orders }, earlier, later) {
  if (!isOlder(messages.get(later.id), messages.get(earlier.id))) return false;
  const [from, to] = [earlier, later].map(
    ({ id, attempt }) => messages.get(id).path.find((transition) => transition.attempt === attempt).sealed,
  );
  return !orders.some(
    (order) => order.type === 'forget' && sameEntity(order, later) && from < order.asked && order.asked < to,
  );
}

/** Adds what several checkers need. */
export function indexed(history) {
  const messages = messagesOf(history);
  return { ...history, messages, moments: momentsOf(history, messages), requestPairs: pairsOf(history) };
}

/** Each message that ever reached the disk, by id: what was sent, its transitions, and how it ended. */
function messagesOf({ arrivals, sends, stream }) {
  const messages = new Map();
  for (const [id, arrival] of arrivals) {
    // Of a message that the broker made itself, such as an alert, only the disk can tell.
    const { entity, version, complete, date, delay, expiresAt, idempotencyKey, poison, asked } =
      sends[arrival.n] ?? arrival;
    const path = stream.filter((transition) => transition.id === id);
    const sent = { entity, version, complete, date, delay, expiresAt, idempotencyKey, poison, asked };
    messages.set(id, { ...arrival, ...sent, path, last: path.at(-1), state: path.at(-1).to });
  }
  return messages;
}

/** Each transition, with its message and with the last transitions of the entity's others just before it. */
function momentsOf({ stream }, messages) {
  const standing = new Map();
  return stream.map((transition) => {
    const message = messages.get(transition.id);
    const others = [...standing.values()].filter(
      (other) => other.message !== message && sameEntity(other.message, message),
    );
    standing.set(message, { message, transition });
    return { transition, message, others };
  });
}

/** Each pair of requests for one entity, the earlier first. */
function pairsOf({ requests }) {
  return requests.flatMap((later, index) =>
    requests.slice(0, index).flatMap((earlier) => (sameEntity(earlier, later) ? [[earlier, later]] : [])),
  );
}

/** Fails the checker, and shows the evidence. */
export function must(holds, evidence) {
  if (!holds)
    throw new Error(JSON.stringify(evidence, (name, value) => (name === 'path' ? undefined : value)));
}
