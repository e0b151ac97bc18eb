import { SETTLE_MS } from '../scenario.js';
import { goesBack, isFinal, isOlder, isOut, must, sameEntity } from './history.js';

// A delay counts elapsed time, and a date goes by the wall clock.
const mayBeDue = ({ date = 0, delay }, { peak, latest }) =>
  peak >= date && (!delay || latest >= delay.latest);

function isSurelyDue({ date = 0, delay, path: [accepted] }, { at, surely, sealed }, starts) {
  if (!delay) return at >= date;
  // A new process that finds the clock back where it had been takes the earlier jump for a mistake, and deducts it.
  const hasRestarted = starts.some((tick) => accepted.sealed < tick && tick < sealed);
  // The delay may count from the acceptance, which can come well after the call.
  return surely >= accepted.latest + delay.ms - (hasRestarted ? 0 : delay.doubtMs);
}

export const ordering = {
  'one request is in flight for each entity'({ requestPairs }) {
    for (const [earlier, later] of requestPairs) must(earlier.ended < later.began, { earlier, later });
  },

  'at most one message of an entity is sending or awaiting'({ moments }) {
    for (const { transition, others } of moments) {
      if (isOut(transition.to)) must(!others.some((other) => isOut(other.transition.to)), transition);
    }
  },

  'nothing older is sent after something newer that may have been applied'(history) {
    for (const [earlier, later] of history.requestPairs) {
      if (['rejected', 'transient', 'throttled'].includes(earlier.outcome) || earlier.refused) continue;
      must(!goesBack(history, earlier, later), { earlier, later });
    }
  },

  'the next message waits settleMs after a request that may still be running'({ requestPairs }) {
    for (const [earlier, later] of requestPairs) {
      if (earlier.abandonedAt === undefined || earlier.id === later.id) continue;
      must(later.beganAt - earlier.abandonedAt >= SETTLE_MS, { earlier, later });
    }
  },

  'the next message waits settleMs after a wait that ends without its callback'({ stream }) {
    const givenUp = [];
    for (const transition of stream) {
      const { id, from, to, event, latest } = transition;
      if (from === 'awaiting' && (event === 'timeOut' || event === 'cancel')) givenUp.push(transition);
      if (to !== 'sending') continue;
      for (const earlier of givenUp.filter((other) => other.id !== id && sameEntity(other, transition)))
        must(latest - earlier.earliest >= SETTLE_MS, { earlier, transition });
    }
  },

  'the fence rises with each request of an entity'({ settings, requestPairs }) {
    if (!settings.fence) return;
    for (const [earlier, later] of requestPairs) must(earlier.sequence < later.sequence, { earlier, later });
  },

  'a message leaves only in its turn and in its time'({ starts, moments }) {
    const redriven = new Set();
    for (const { transition, message, others } of moments) {
      if (transition.event === 'redrive') redriven.add(message);
      if (transition.to !== 'sending') continue;
      // A clock set ahead can expire a message during its delay. To redrive it is to send it anyway.
      const isSentAnyway = redriven.has(message) && message.path[1].event === 'expire';
      must(isSentAnyway || mayBeDue(message, transition), { transition, message });
      if (message.expiresAt && !redriven.has(message))
        must(transition.at < message.expiresAt, { transition, message });
      for (const other of others) {
        const { to, event } = other.transition;
        if (isFinal(to) || event === 'overtake' || !isSurelyDue(other.message, transition, starts)) continue;
        must(!isOlder(other.message, message) && !other.message.complete, { transition, other });
      }
    }
  },

  'a message is dropped only for a newer complete one'({ messages }) {
    for (const message of messages.values()) {
      if (message.state !== 'superseded') continue;
      const successor = messages.get(message.last.reason.replace('by ', ''));
      must(successor?.complete && isOlder(message, successor), { message, successor });
    }
  },

  'a message is out of order only behind a newer one that was sent, or that a crash found listed'(history) {
    for (const { transition, message, others } of history.moments) {
      if (transition.event !== 'overtake') continue;
      const mayHaveLeft = ({ id, attempt }) =>
        attempt > 0 || history.strandings.some((each) => each.id === id && each.decided < transition.sealed);
      must(
        others.some((other) => mayHaveLeft(other.transition) && isOlder(message, other.message)),
        transition,
      );
    }
  },

  // The other checkers take a message's epoch from the disk, since a forget that was cut off may have landed.
  'an entity starts afresh with each forget, and only then'({ messages, orders }) {
    for (const message of [...messages.values()].filter(({ replayOf }) => !replayOf)) {
      const forgets = orders.filter(
        (order) => order.type === 'forget' && sameEntity(order, message) && order.asked < message.asked,
      );
      const certain = forgets.filter(({ acknowledged }) => acknowledged);
      must(certain.length <= message.epoch && message.epoch <= forgets.length, { message, forgets });
    }
  },
};
