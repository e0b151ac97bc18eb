import { SETTLE_MS } from '../scenario.js';
import { goesBack, mayBeAtWork, must, sameEntity, standingAt, tuningAt } from './history.js';

const CALLING_BACK = ['latest', 'fifo'];

const wasRedriven = ({ path }, from, to) =>
  path.some(({ event, landed }) => event === 'redrive' && from < landed && landed <= to);

/** Whether a crash has found the message on a list since it was last redriven. */
const wasStranded = ({ strandings }, message, tick) =>
  strandings.some(
    ({ id, decided }) => id === message.id && decided < tick && !wasRedriven(message, decided, tick),
  );

/** Whether the destination's settings let any message leave early. */
function allowsLists(history, destination, tick) {
  const { idempotent, onTimeout } = history.settings;
  const callsBack = onTimeout && CALLING_BACK.includes(destination);
  return idempotent && !callsBack && tuningAt(history, destination, tick).attempts !== 1;
}

/** Each time that a commit put a message on its destination's list. */
function* listings({ commits, messages }) {
  for (const [index, commit] of commits.entries()) {
    for (const id of commit.listed)
      if (!commits[index - 1]?.listed.includes(id)) yield { commit, message: messages.get(id) };
  }
}

/** A request leaves once its `sending` is on disk, or early, once its destination's `mayLeave` lists it there. */
export const departures = {
  'every request was on disk before it left: as sending, or on the list'({ requests, messages, commits }) {
    const seen = new Set();
    for (const request of requests) {
      const { id, began, sending, isEarly } = request;
      const message = messages.get(id);
      must(message && !seen.has(sending), request);
      must(JSON.stringify(request.body) === JSON.stringify(message.body), { request, message });
      if (sending) seen.add(sending);
      if (!isEarly) continue;
      must(commits.findLast(({ landed }) => landed < began)?.listed.includes(id), request);
      // A crash could leave the disk as the commit that is in flight does.
      const inFlight = commits.find(({ sealed, landed }) => sealed < began && began < landed);
      if (inFlight)
        must(inFlight.listed.includes(id) || inFlight.sealed === sending?.sealed, { request, inFlight });
    }
  },

  'no request begins for a message that has moved on, be it superseded or cancelled'({ requests, messages }) {
    for (const request of requests) {
      const standing = standingAt(messages.get(request.id), request.began);
      const isNext = standing.to === 'pending' && request.attempt === standing.attempt + 1;
      must(request.isEarly ? isNext : standing === request.sending, { request, standing });
    }
  },

  'a request that left early is in the next commit, unless the process or the store fails first'(history) {
    const { requests, commits, cleanCloses, lifeAt } = history;
    for (const request of requests.filter(({ isEarly }) => isEarly)) {
      const { began, sending } = request;
      const isLater = (tick) => tick > began && lifeAt(tick) === lifeAt(began);
      const next = commits.find(({ sealed }) => isLater(sealed));
      if (sending) must(!next || sending.sealed <= next.sealed, { request, next });
      else must(!next && !cleanCloses.some(isLater), { request, next });
    }
  },

  'a message leaves early once between redrives, and not after a crash has found it listed'(history) {
    const early = history.requests.filter(({ isEarly }) => isEarly);
    for (const [index, request] of early.entries()) {
      const { id, destination, decided, began } = request;
      const message = history.messages.get(id);
      const previous = early.slice(0, index).findLast((other) => other.id === id);
      must(!previous || wasRedriven(message, previous.began, began), { previous, request });
      must(!wasStranded(history, message, began) && allowsLists(history, destination, decided), request);
    }
  },

  'only what is safe to repeat is listed, and only while its destination runs'(history) {
    for (const { commit, message } of listings(history)) {
      const { sealed, landed, paused, states } = commit;
      must(message, commit);
      const { id, destination } = message;
      const isInDoubt =
        wasStranded(history, message, landed) ||
        history.requests.some(
          (request) => request.id === id && request.began < sealed && mayBeAtWork(request),
        );
      const isRunning = !paused.includes(destination) && (states[destination] ?? 'healthy') === 'healthy';
      must(standingAt(message, landed + 1).to === 'pending' && !isInDoubt, { commit, message });
      must(isRunning && allowsLists(history, destination, sealed), { commit, message });
    }
  },

  'what a crash finds listed counts as running: nothing older follows, and the rest wait settleMs'(history) {
    for (const stranding of history.strandings) {
      const { id, decided, elapsedMs } = stranding;
      for (const later of history.requests) {
        if (later.began < decided || later.id === id || !sameEntity(later, stranding)) continue;
        must(!goesBack(history, stranding, later) && later.beganAt - elapsedMs >= SETTLE_MS, {
          stranding,
          later,
        });
      }
    }
  },

  'a clean close leaves no list'({ commits, cleanCloses }) {
    for (const tick of cleanCloses) {
      const last = commits.findLast(({ landed }) => landed < tick);
      must(!last?.listed.length, { tick, last });
    }
  },

  'a crash ends only attempts that were on disk as sending'(history) {
    const { stream, messages, lifeAt } = history;
    for (const transition of stream.filter(({ reason }) => /\bcrash$/.test(reason))) {
      const message = messages.get(transition.id);
      const before = message.path.findLast(({ seq }) => seq < transition.seq);
      // One that a crash found listed had no attempt to end. If it faults before its next, the fault names the crash.
      const isUntried = before.to === 'pending' && transition.to === 'faulted';
      if (isUntried && wasStranded(history, message, transition.sealed)) continue;
      // A retry that may not be made faults with the cause of the attempt before it.
      if (transition.event === 'dispatch' && before.to === 'retrying') continue;
      must(before.to === 'sending' && lifeAt(before.sealed) < lifeAt(transition.sealed), {
        before,
        transition,
      });
    }
  },
};
