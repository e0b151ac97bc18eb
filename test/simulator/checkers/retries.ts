import { RETRY_AFTER_MS } from '../scenario.js';
import { isSpared } from './batches.js';
import { endOf, mayBeAtWork, must, requestOf, tuningAt } from './history.js';

/** Whether a `retryNow` can have taken effect after the answer that began a hold, and before a transition. */
function mayBeLifted(history, answered, transition) {
  return history.orders.some((order) => {
    const { type, destination, asked, refusal, result } = order;
    if (type !== 'retryNow' || destination !== answered.destination) return false;
    if (refusal === 'invalid_state' || refusal === 'unknown_message' || result?.count === 0) return false;
    return answered.ended < endOf(history, order) && asked < transition.decided;
  });
}

const switchesOf = ({ orders }, destination) =>
  orders.filter((order) => ['pause', 'resume'].includes(order.type) && order.destination === destination);

export const retries = {
  'a message that may have been applied keeps its key'({ requests }) {
    // A fault is the receiver's word that what it accepted came to nothing.
    const isInDoubt = (request) => !request.sending || (mayBeAtWork(request) && !request.refused);
    for (const earlier of requests.filter(isInDoubt)) {
      for (const later of requests.filter(({ id, began }) => id === earlier.id && began > earlier.began))
        must(later.key === earlier.key, { earlier, later });
    }
  },

  'only a redrive changes a key, and no two messages share one'({ requests, messages }) {
    for (const [index, later] of requests.entries()) {
      for (const earlier of requests.slice(0, index)) {
        const isBetween = ({ event, landed }) =>
          event === 'redrive' && earlier.began < landed && landed < later.began;
        if (earlier.id !== later.id) must(earlier.key !== later.key, { earlier, later });
        else
          must(earlier.key === later.key || messages.get(later.id).path.some(isBetween), { earlier, later });
      }
    }
  },

  'without idempotence, what may have been applied is not repeated unasked'({
    settings,
    requests,
    messages,
  }) {
    if (settings.idempotent) return;
    for (const request of requests.filter(({ outcome }) => outcome === 'unknown' || outcome === 'lost')) {
      const path = messages.get(request.id).path.filter(({ attempt }) => attempt >= request.attempt);
      const next = path.slice(1).find(({ event, to }) => event === 'redrive' || to === 'sending');
      must(next?.to !== 'sending', { request, next });
    }
  },

  'a destination keeps to its attempts and its concurrency'(history) {
    const spent = new Map();
    const sending = new Map();
    for (const transition of history.stream) {
      const { id, destination, event, to } = transition;
      sending.delete(id);
      if (event === 'redrive') spent.delete(id);
      if (isSpared(history, transition)) spent.set(id, spent.get(id) - 1);
      if (to !== 'sending') continue;
      spent.set(id, (spent.get(id) ?? 0) + 1);
      sending.set(id, transition);
      const { decided } = transition;
      const { attempts = Number.POSITIVE_INFINITY, concurrency } = tuningAt(history, destination, decided);
      must(spent.get(id) <= attempts, { transition, attempts });
      // An answer frees the slot before its outcome is decided, unless a crash would then fault one message more.
      const holdsSlot = (other) =>
        !(history.settings.idempotent && requestOf(history, other)?.ended < decided);
      const busy = [...sending.values()].filter(
        (other) => other.destination === destination && holdsSlot(other),
      );
      must(busy.length <= concurrency * (history.settings.batch?.max ?? 1), transition);
    }
  },

  'no more requests are on the wire than the concurrency allows'(history) {
    for (const request of history.requests) {
      const { destination, decided, began, othersOnWire } = request;
      const changes = history.orders
        .map(({ asked }) => asked + 1)
        .filter((tick) => decided < tick && tick <= began);
      const limits = [decided, ...changes].map((tick) => tuningAt(history, destination, tick).concurrency);
      must(othersOnWire < Math.max(...limits), request);
    }
  },

  'a paused destination starts nothing'(history) {
    for (const transition of history.stream.filter(({ to }) => to === 'sending')) {
      const { decided } = transition;
      const last = switchesOf(history, transition.destination).findLast(({ asked }) => asked < decided);
      must(!(last?.type === 'pause' && last.acknowledged), { transition, last });
    }
  },

  'no request begins once a pause has been acknowledged'(history) {
    for (const request of history.requests) {
      const switches = switchesOf(history, request.destination).filter(({ asked }) => asked < request.began);
      const pauses = switches.slice(switches.findLastIndex(({ type }) => type === 'resume') + 1);
      must(!pauses.some(({ acknowledged }) => acknowledged < request.began), { request, pauses });
    }
  },

  'Retry-After on a 429 holds the whole destination, unless retryNow ends it'(history) {
    const throttled = new Map();
    for (const transition of history.stream) {
      const { destination, from, to, reason, latest } = transition;
      if (from === 'sending' && reason?.endsWith('throttled'))
        throttled.set(destination, requestOf(history, transition));
      const answered = throttled.get(destination);
      if (!answered || to !== 'sending' || latest >= answered.endedAt + RETRY_AFTER_MS) continue;
      must(mayBeLifted(history, answered, transition), { answered, transition });
    }
  },

  'each fault is reported in the commit that records it'({ settings, messages }) {
    const reports = [...messages.values()].filter(({ destination }) => destination === 'reports');
    for (const { id, n, replayOf, path } of messages.values()) {
      const isOwed = settings.deadLetter && (n !== undefined || replayOf);
      const faults = path.filter(({ from, to }) => isOwed && to === 'faulted' && from !== 'faulted');
      const made = reports.filter(({ body }) => body.id === id);
      must(String(faults.map(({ landed }) => landed)) === String(made.map(({ landed }) => landed)), {
        faults,
        made,
      });
    }
  },
};
