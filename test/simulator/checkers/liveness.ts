import { isFinal, isOlder, must, standingAt } from './history.js';

/** What holds once the faults have stopped. */
export const liveness = {
  'the broker comes to rest by itself, and a restart finds nothing left to do'({ stream, rested }) {
    for (const transition of stream) must(transition.landed < rested, transition);
  },

  'every message has ended or is visibly faulted, unless it is a patch behind a fault'({ messages, stored }) {
    mustHaveEnded(messages, Number.POSITIVE_INFINITY, () => false);
    for (const { id, state, fault } of stored) must(state !== 'faulted' || fault.reason, id);
  },

  'however the clock was set, only a date keeps a message waiting'({ messages, calmed }) {
    mustHaveEnded(messages, calmed, ({ date }, { from }) => date !== undefined && from === null);
  },
};

function mustHaveEnded(messages, tick, isExcused) {
  const all = [...messages.values()].flatMap((message) => {
    const last = standingAt(message, tick);
    return last ? [{ message, last }] : [];
  });
  const holders = all.filter(({ last }) => last.to === 'faulted' && last.event !== 'overtake');
  for (const { message, last } of all.filter(({ last }) => !isFinal(last.to) && last.to !== 'faulted')) {
    const isHeld = !message.complete && holders.some((holder) => isOlder(holder.message, message));
    must((isHeld && ['pending', 'retrying'].includes(last.to)) || isExcused(message, last), {
      message,
      last,
    });
  }
}
