import { goesBack, isFinal, must, requestOf, sameEntity } from './history.js';

const distinct = (values) => [...new Set(values)];
const batchesOf = ({ requests }) => distinct(requests.flatMap(({ batch }) => batch ?? []));

/** Whether a transition ends an attempt that failed for what may be another message's fault, and so costs nothing. */
export function isSpared(history, transition) {
  if (transition.from !== 'sending' || transition.to !== 'retrying') return false;
  const request = requestOf(history, transition);
  return transition.reason === 'repacked' || (request?.outcome === 'rejected' && sharesOutcome(request));
}

const sharesOutcome = ({ batch }) => batch?.keys.length > 1 && !batch.hasResults;

export const batches = {
  'a batch keeps to its limits'(history) {
    for (const batch of batchesOf(history)) {
      const { max, maxBytes } = history.settings.batch;
      const bodies = history.requests.filter((request) => request.batch === batch).map(({ body }) => body);
      must(bodies.length <= max && (bodies.length === 1 || JSON.stringify(bodies).length <= maxBytes), batch);
    }
  },

  'only batches of the same messages share a key'(history) {
    const known = new Map();
    for (const batch of batchesOf(history)) {
      must((known.get(batch.key) ?? String(batch.keys)) === String(batch.keys), batch);
      known.set(batch.key, String(batch.keys));
    }
  },

  'a batch of unknown outcome that goes again as it was keeps its key, unless it was a trial'(history) {
    const { settings, orders, requests } = history;
    if (settings.breaker !== false || orders.some(({ type }) => type === 'configure')) return;
    for (const [index, later] of requests.entries()) {
      const earlier = requests.slice(0, index).findLast(({ id }) => id === later.id);
      if (!earlier?.batch || earlier.batch.hasResults || !['unknown', 'lost'].includes(earlier.outcome))
        continue;
      if (String(earlier.batch.keys) === String(later.batch.keys))
        must(earlier.batch.key === later.batch.key, { earlier, later });
    }
  },

  'no message is rejected for a batch that it shared'(history) {
    for (const transition of history.stream.filter(({ event }) => event === 'reject')) {
      const request = requestOf(history, transition);
      must(!request || !sharesOutcome(request), { transition, request });
    }
  },
};

export const replays = {
  'a replay is a copy of a delivered message, made while nothing else of its entity was unsettled'(history) {
    for (const { transition, message, others } of history.moments) {
      if (transition.from !== null || !message.replayOf) continue;
      const original = history.messages.get(message.replayOf);
      const content = ({ destination, entity, version, complete, epoch, body }) =>
        JSON.stringify([destination, entity, version, complete, epoch, body]);
      must(content(original) === content(message), { original, message });
      must(original.state === 'delivered' && original.last.seq < transition.seq, { original, message });
      must(
        others.every((other) => isFinal(other.transition.to)),
        { message, others },
      );
    }
  },

  'no replay takes the receiver back to something older'(history) {
    const { effects, requests, messages } = history;
    const applied = effects.map(({ began }) => requests.find((each) => each.began === began));
    const asOriginal = (request) => ({ ...request, id: messages.get(request.id).replayOf ?? request.id });
    for (const [index, later] of applied.entries()) {
      for (const earlier of applied.slice(0, index).filter((each) => sameEntity(each, later)))
        must(!goesBack(history, asOriginal(earlier), asOriginal(later)), { earlier, later });
    }
  },

  'each replay that is counted has made one message'({ orders, messages }) {
    const asked = orders.filter(({ type }) => type === 'replay');
    const counted = asked.reduce((sum, { result }) => sum + (result?.count ?? 0), 0);
    const made = [...messages.values()].filter(({ replayOf }) => replayOf).length;
    must(asked.every(({ result }) => result) ? made === counted : made >= counted, { made, counted });
  },
};
