// Ways to read a history. Like the checkers, they share no code with the engine or the simulator.

export const isFinal = (state) => ['delivered', 'superseded', 'cancelled'].includes(state);
export const isOut = (state) => state === 'sending' || state === 'awaiting';
export const mayBeAtWork = ({ outcome }) => ['accepted', 'unknown', 'lost'].includes(outcome);
/** Limits count a batch once, as its first message. */
export const standsForBatch = ({ batch, key }) => !batch || batch.keys[0] === key;
export const sameEntity = (a, b) =>
  a.entity !== undefined && a.entity === b.entity && a.destination === b.destination;
export const isOlder = (a, b) =>
  sameEntity(a, b) && (a.epoch - b.epoch || (a.version ?? 0) - (b.version ?? 0) || a.arrival - b.arrival) < 0;

/** The last of a message's transitions that was on disk by a tick. */
export const standingAt = (message, tick) => message?.path.findLast(({ landed }) => landed < tick);

/** The tick by which an order had been decided, if it ever was: that of its answer, or the end of its process. */
export const endOf = ({ starts }, { asked, answered }) =>
  answered ?? starts.find((tick) => tick > asked) ?? Number.POSITIVE_INFINITY;

/** A destination's settings at a tick. `configure` is decided at the call, and lasts as long as its process. */
export function tuningAt({ settings, orders, starts }, destination, tick) {
  const start = starts.findLast((each) => each < tick);
  const isInForce = (order) =>
    order.type === 'configure' &&
    order.destination === destination &&
    order.acknowledged > start &&
    order.asked < tick;
  return orders.findLast(isInForce) ?? settings;
}

/** The request of the attempt that a transition starts or ends. There is none if that was cut off before it left. */
export const requestOf = ({ requests }, { id, attempt }) =>
  requests.find((request) => request.id === id && request.sending?.attempt === attempt);

/** Whether the later request went back in order. A forget between the two clears the marks that forbid it. */
export function goesBack(history, earlier, later) {
  const { messages, orders } = history;
  if (!isOlder(messages.get(later.id), messages.get(earlier.id))) return false;
  const mayBeBetween = (order) =>
    earlier.decided < endOf(history, order) && order.asked < (later.decidedBy ?? later.decided);
  return !orders.some((order) => order.type === 'forget' && sameEntity(order, later) && mayBeBetween(order));
}

/** Adds what several checkers need. */
export function indexed(history) {
  const messages = messagesOf(history);
  /** A life of the engine lasts from one opening of the store to the next. */
  const lifeAt = (tick) => history.opens.findLastIndex((open) => open.tick < tick);
  const requests = requestsOf(history, messages, lifeAt);
  return {
    ...{ ...history, messages, requests, lifeAt },
    moments: momentsOf(history, messages),
    requestPairs: pairsOf(requests),
    strandings: strandingsOf(history, messages),
  };
}

/**
 * Each request, with its `sending` transition and whether it left before that was on disk. One that left early may
 * never get its `sending`, and then a request in a later life has the same attempt number.
 */
function requestsOf({ requests }, messages, lifeAt) {
  return requests.map((request) => {
    const { id, attempt, began } = request;
    const isIt = (each) =>
      each.to === 'sending' && each.attempt === attempt && lifeAt(each.sealed) === lifeAt(began);
    const sending = messages.get(id)?.path.find(isIt);
    const isEarly = !sending || began < sending.landed;
    return { ...request, sending, isEarly, decided: sending?.decided ?? began };
  });
}

/** Each time that opening the store found a message listed and still pending, so that it may have left. */
function strandingsOf({ opens, commits }, messages) {
  return opens.flatMap(({ tick, elapsedMs }) =>
    (commits.findLast(({ landed }) => landed < tick)?.listed ?? [])
      .map((id) => messages.get(id))
      .filter((message) => standingAt(message, tick)?.to === 'pending')
      .map(({ id, destination, entity }) => ({ id, destination, entity, decided: tick, elapsedMs })),
  );
}

/** Each message that ever reached the disk, by id: what was sent, its transitions, and how it ended. */
export function messagesOf({ arrivals, sends, stream }) {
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
export function momentsOf({ stream }, messages) {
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
export function pairsOf(requests) {
  return requests.flatMap((later, index) =>
    requests.slice(0, index).flatMap((earlier) => (sameEntity(earlier, later) ? [[earlier, later]] : [])),
  );
}

/** Fails the checker, and shows the evidence. */
export function must(holds, evidence) {
  if (!holds)
    throw new Error(JSON.stringify(evidence, (name, value) => (name === 'path' ? undefined : value)));
}
