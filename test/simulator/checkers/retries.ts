import { RETRY_AFTER_MS } from '../scenario.js';
import { mayBeAtWork, must } from './history.js';

/** The destination's settings when a transition was decided. `configure` lasts as long as its process. */
function tuningAt({ settings, orders, starts }, { destination, sealed }) {
  const start = starts.findLast((tick) => tick < sealed);
  const isInForce = (order) =>
    order.type === 'configure' &&
    order.destination === destination &&
    order.acknowledged > start &&
    order.asked < sealed;
  return orders.findLast(isInForce) ?? settings;
}

/** Whether a `retryNow` can have taken effect after the answer that began a hold, and before a transition. */
function mayBeLifted({ requests, orders, starts }, hold, { sealed }) {
  const { ended } = requests.find(({ id, attempt }) => id === hold.id && attempt === hold.attempt);
  return orders.some(({ type, by, destination, asked, answered, refusal, result }) => {
    if (type !== 'retryNow' || destination !== hold.destination || asked > sealed) return false;
    if (refusal === 'invalid_state' || refusal === 'unknown_message' || result?.count === 0) return false;
    // A destination's hold ends at the call. Messages have to be looked up first.
    return (by === 'destination' ? asked : (answered ?? starts.find((tick) => tick > asked))) > ended;
  });
}

export const retries = {
  'a message that may have been applied keeps its key'({ requests }) {
    // A fault is the receiver's word that what it accepted came to nothing.
    for (const earlier of requests.filter((request) => mayBeAtWork(request) && !request.refused)) {
      for (const later of requests.filter(({ id, began }) => id === earlier.id && began > earlier.began))
        must(later.key === earlier.key, { earlier, later });
    }
  },

  'only a redrive changes a key, and no two messages share one'({ requests, messages }) {
    for (const [index, later] of requests.entries()) {
      for (const earlier of requests.slice(0, index)) {
        const isBetween = ({ event, attempt }) =>
          event === 'redrive' && attempt >= earlier.attempt && attempt < later.attempt;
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
      if (to !== 'sending') continue;
      spent.set(id, (spent.get(id) ?? 0) + 1);
      sending.set(id, destination);
      const { attempts = Number.POSITIVE_INFINITY, concurrency } = tuningAt(history, transition);
      must(spent.get(id) <= attempts, { transition, attempts });
      must([...sending.values()].filter((each) => each === destination).length <= concurrency, transition);
    }
  },

  'a paused destination starts nothing'({ stream, orders }) {
    const switches = orders.filter(({ type }) => type === 'pause' || type === 'resume');
    for (const transition of stream.filter(({ to }) => to === 'sending')) {
      const { destination, sealed } = transition;
      const last = switches.findLast((order) => order.destination === destination && order.asked < sealed);
      must(!(last?.type === 'pause' && last.acknowledged), { transition, last });
    }
  },

  'Retry-After on a 429 holds the whole destination, unless retryNow ends it'(history) {
    const { stream } = history;
    const holds = new Map();
    for (const transition of stream) {
      const { destination, from, to, reason, latest } = transition;
      if (from === 'sending' && reason?.endsWith('throttled')) holds.set(destination, transition);
      const hold = holds.get(destination);
      if (!hold || to !== 'sending' || latest >= hold.earliest + RETRY_AFTER_MS) continue;
      must(mayBeLifted(history, hold, transition), { hold, transition });
    }
  },

  'each fault is reported in the commit that records it'({ settings, messages }) {
    const reports = [...messages.values()].filter(({ destination }) => destination === 'reports');
    for (const { id, n, path } of messages.values()) {
      const isOwed = settings.deadLetter && n !== undefined;
      const faults = path.filter(({ from, to }) => isOwed && to === 'faulted' && from !== 'faulted');
      const made = reports.filter(({ body }) => body.id === id);
      must(String(faults.map(({ landed }) => landed)) === String(made.map(({ landed }) => landed)), {
        faults,
        made,
      });
    }
  },
};
