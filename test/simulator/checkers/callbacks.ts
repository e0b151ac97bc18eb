import { DEADLINE_MS } from '../scenario.js';
import { isFinal, mayBeAtWork, must } from './history.js';

const CALLBACKS_KEPT = 10;

export const callbacks = {
  'a deadline passes no earlier than it is due, and leads to a resend only if so configured'({
    settings,
    stream,
  }) {
    const since = new Map();
    for (const transition of stream) {
      const { id, to, event, earliest, latest } = transition;
      if (to === 'awaiting') since.set(id, earliest);
      if (event !== 'timeOut') continue;
      must(latest - since.get(id) >= DEADLINE_MS, transition);
      must(to !== 'retrying' || settings.onTimeout === 'resend', transition);
    }
  },

  'callbacks settle a message once, unless it is redriven'({ stream }) {
    const settled = new Set();
    for (const transition of stream) {
      const { id, to, event } = transition;
      const isCallback = event === 'complete' || event === 'refuse';
      if (event === 'redrive') settled.delete(id);
      if (to === 'sending' || isCallback) must(!settled.has(id), transition);
      if (isCallback) settled.add(id);
    }
  },

  'an acknowledged callback is on record, and no request follows it'({
    callbacks,
    requests,
    messages,
    stored,
    commits,
  }) {
    for (const callback of callbacks.filter(({ receipt }) => receipt)) {
      const { id, fault, tick, address, receipt, acknowledged } = callback;
      const recorded = stored.find((message) => message.id === id);
      const outcome = fault ? 'rejected' : 'success';
      const isIt = (entry) => entry.outcome === outcome && entry.applied === receipt.applied;
      if (recorded)
        must(recorded.callbacks?.length === CALLBACKS_KEPT || recorded.callbacks?.some(isIt), callback);
      const { state, last } = messages.get(id);
      if (receipt.applied && !fault) must(state === 'delivered' && last.landed < acknowledged, callback);
      // It is decided once its message has been loaded, and at the latest for the commit that it is answered after.
      const decided = Math.max(tick, commits.findLast(({ landed }) => landed < acknowledged).sealed);
      must(!requests.some((request) => request.address === address && request.began > decided), callback);
    }
  },

  'the first callback is ignored only if its message has ended'({ callbacks }) {
    for (const callback of callbacks.filter(({ receipt }) => receipt?.applied === false)) {
      if (callbacks.find(({ address }) => address === callback.address) !== callback) continue;
      must(isFinal(callback.receipt.state), callback);
    }
  },

  'a cancel is passed on once if the receiver may be at work, and never for what was not sent'(history) {
    const { requests, callbacks, messages } = history;
    const followOns = [...messages.values()].filter(({ destination }) => destination === 'cancels');
    for (const message of messages.values()) {
      const { id, state, last } = message;
      const own = followOns.filter(({ body }) => body.id === id);
      const sent = requests.filter((request) => request.id === id && request.address);
      const job = sent.findLast(mayBeAtWork);
      const isOwed = job && !callbacks.some((callback) => callback.id === id);
      if (state !== 'cancelled' || last.attempt === 0) must(own.length === 0, { message, own });
      else if (isOwed) must(own.length === 1 && own[0].relatesTo === job.key, { message, own });
      else must(own.length <= 1, { message, own });
    }
  },
};
