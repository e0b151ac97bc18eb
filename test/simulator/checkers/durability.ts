import { isFinal, must, standingAt } from './history.js';

export const durability = {
  'a send is acknowledged only once it is on disk'({ sends, messages }) {
    for (const send of sends.filter(({ acknowledged }) => acknowledged)) {
      const message = messages.get(send.id);
      must(message?.landed < send.acknowledged, send);
      must(message.body === send.body && message.destination === send.destination, { send, message });
    }
  },

  'a batch reaches the disk in one commit, or not at all'({ batches, messages }) {
    const bySend = new Map([...messages.values()].map((message) => [message.n, message]));
    // Retention ends a publish's key for each subscriber in its own time, so only some of a repeat may be new.
    const isRepeat = ({ n, topic, idempotencyKey: key }) =>
      topic &&
      key &&
      !bySend.has(n) &&
      [...bySend.values()].some((each) => each.n < n && each.idempotencyKey === key);
    for (const batch of batches) {
      const commits = batch.filter((send) => !isRepeat(send)).map(({ n }) => bySend.get(n)?.landed);
      must(new Set(commits).size <= 1, batch);
    }
  },

  'a command is acknowledged only once it is on disk'({ settings, orders, messages }) {
    for (const order of orders.filter(({ id, acknowledged }) => id && acknowledged)) {
      const message = messages.get(order.id);
      if (order.type === 'redrive') {
        const isIt = ({ event, sealed, landed }) =>
          event === 'redrive' && sealed > order.asked && landed < order.acknowledged;
        must(message.path.some(isIt), order);
      } else {
        // A cancel also frees an entity from a handler that overran, whose message may have ended meanwhile.
        const { to } = standingAt(message, order.acknowledged);
        must(to === 'cancelled' || (settings.isLocal && isFinal(to)), order);
      }
    }
  },

  'a send that is made before close is accepted, unless the store fails'({ sends, played, faults, starts }) {
    for (const send of sends.filter(({ refusal }) => refusal === 'broker_closed')) {
      const start = starts.findLast((tick) => tick < send.asked);
      const isLate = played.some(({ type, tick }) => type === 'close' && start < tick && tick < send.asked);
      must(isLate || faults.some(({ tick }) => start < tick && tick < send.refused), send);
    }
  },

  'a message stays until it has ended and is purged or past retention'(history) {
    const { settings, audits, messages, orders } = history;
    for (const { items, tick, elapsedMs } of audits) {
      const listed = new Map(items.map(({ id, state }) => [id, state]));
      for (const message of messages.values()) {
        const last = standingAt(message, tick);
        if (listed.get(message.id) === last?.to) continue;
        must(!listed.has(message.id) && isFinal(last.to), { tick, last });
        const isPurged = orders.some(
          ({ type, destination, asked, acknowledged = tick }) =>
            type === 'purge' &&
            destination === message.destination &&
            asked < tick &&
            acknowledged > last.landed,
        );
        must(isPurged || elapsedMs >= last.earliest + settings.retentionMs, { tick, last });
      }
    }
  },

  'purge and retention remove what they should'({ settings, audits, messages, orders, stored, calmed }) {
    for (const order of orders.filter(({ type, state }) => type === 'purge' && !state)) {
      const items = audits.find(({ tick }) => tick > order.acknowledged)?.items ?? [];
      for (const { id } of items.filter(({ destination }) => destination === order.destination))
        must(!isFinal(standingAt(messages.get(id), order.asked)?.to), { order, id });
    }
    if (!Number.isFinite(settings.retentionMs)) return;
    const { items } = audits.find(({ tick }) => tick > calmed);
    for (const { id, state } of [...items, ...stored]) must(!isFinal(state), id);
  },

  'a stored message has its body and all its attempts'({ stored, messages }) {
    for (const { id, body, attempts } of stored) {
      const message = messages.get(id);
      must(JSON.stringify(body) === JSON.stringify(message.body), { body, message });
      must(attempts.length === message.last.attempt, { attempts, message });
    }
  },

  'an idempotency key makes one message, until retention has passed'({ settings, messages, sends }) {
    const holders = new Map();
    for (const message of messages.values()) {
      if (!message.idempotencyKey) continue;
      const last = holders.get(message.idempotencyKey)?.last;
      const [accepted] = message.path;
      if (last)
        must(isFinal(last.to) && accepted.latest >= last.earliest + settings.retentionMs, { last, message });
      holders.set(message.idempotencyKey, message);
    }
    for (const send of sends.filter(({ acknowledged }) => acknowledged))
      must(send.duplicate === (messages.get(send.id).n !== send.n), send);
  },
};
