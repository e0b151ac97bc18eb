import { RETRY_AFTER_MS, SETTLE_MS, TIMEOUT_MS } from '../scenario.js';
import { isFinal, must, requestOf, standingAt, standsForBatch } from './history.js';
import { subjectOf } from './timeline.js';

// The figures of docs/health.md and docs/retries.md.
const TRIAL_MS = 200;
const ATTEMPTS = 40;
/** A bad entity can go ahead of a good one twice: with its first attempt, and with a retry. */
const TURNS = 2;

const isDenial = ({ trouble }) => trouble === 403 || trouble === 404;
const needsProbe = ({ trouble }) => trouble === 'timeout' || trouble === 502;
const showsItWorks = ({ outcome, trouble }) => outcome === 'success' || trouble === 400;
const countSubjects = (requests) => new Set(requests.map(subjectOf)).size;

/** How long an acceptable message may wait, given the bad requests that the receiver got meanwhile. */
function statedMs({ retry, breaker }, bad) {
  const probes = countSubjects(bad.filter(needsProbe));
  const trials = countSubjects(bad.filter((request) => !needsProbe(request)));
  const turnMs = trials * TRIAL_MS + probes * (breaker.maxDelayMs + TIMEOUT_MS);
  return retry.maxDelayMs + breaker.maxDelayMs + TURNS * turnMs;
}

/** What the receiver had against a whole destination, or against one of its entities. */
function troubleAt(spells, tick, destination, entity = undefined) {
  const isIt = (spell) => spell.tick < tick && spell.destination === destination && spell.entity === entity;
  const last = spells.findLast(isIt);
  return last?.type === 'breakDown' ? last.trouble : undefined;
}

/** The first message in each line that the receiver would take at a tick, and that nothing is meant to hold. */
function owedAt({ messages, requests, timeline }, { spells, mended }, tick) {
  const heads = new Map();
  for (const message of messages.values()) {
    const hasEnded = isFinal(message.state) && message.last.landed < tick;
    if (message.landed > tick || hasEnded) continue;
    if (!heads.has(subjectOf(message))) heads.set(subjectOf(message), message);
  }
  const isWithin = (ms, from) => from > tick || timeline.leastMs(from, tick) < ms;
  // An attempt that a crash cut off is found on opening, and its settleMs begins then.
  if (isWithin(SETTLE_MS, timeline.openedAt(tick))) return [];

  return [...heads.values()].filter((message) => {
    const { destination, entity, poison } = message;
    if (['faulted', 'sending'].includes(standingAt(message, tick).to)) return false;
    const isBad = poison || [undefined, entity].some((each) => troubleAt(spells, tick, destination, each));
    if ((isBad && tick < mended) || timeline.resumedAt(destination, tick).latest > tick) return false;
    return !requests.some((request) => {
      const { began, ended, outcome, isOutage } = request;
      if (began > tick || request.destination !== destination) return false;
      // An outage lasts until its last request has timed out.
      if (isOutage && ended > tick) return true;
      if (outcome === 'throttled') return isWithin(RETRY_AFTER_MS, ended);
      const isAhead = outcome === 'lost' && entity && request.entity === entity && request.id !== message.id;
      return isAhead && isWithin(SETTLE_MS, ended);
    });
  });
}

/** With no operator, whatever the receiver would take gets there. */
export const healing = {
  'once the receiver works, what it would accept leaves within the stated time'(history) {
    const { settings, played, lulls, requests, timeline } = history;
    const spells = played.filter(({ type }) => type === 'breakDown' || type === 'recover');
    const mended = played.find(({ type }) => type === 'mend')?.tick ?? Number.POSITIVE_INFINITY;
    let waits = new Map();
    for (const { tick, ms } of lulls) {
      const earlier = waits;
      waits = new Map();
      for (const message of owedAt(history, { spells, mended }, tick)) {
        const subject = subjectOf(message);
        const since = (from) =>
          requests.filter(
            ({ destination, began, ended }) =>
              destination === message.destination && ended > from && began < tick,
          );
        const from = earlier.get(subject) ?? tick;
        const startsAfresh =
          timeline.openedAt(tick) > from ||
          since(from).some((request) => request.isOutage || subjectOf(request) === subject);
        const start = startsAfresh ? tick : from;
        waits.set(subject, start);
        const waitedMs = timeline.mostMs(start, tick) + ms;
        const limitMs = statedMs(
          settings,
          since(start).filter(({ trouble }) => trouble),
        );
        must(waitedMs <= limitMs, { start, tick, waitedMs, limitMs, message });
      }
    }
  },

  'an outage exhausts nothing: a dead letter was rejected, or failed while the receiver took others'(
    history,
  ) {
    for (const transition of history.stream.filter(({ to }) => to === 'faulted')) {
      const { id, destination, reason, landed } = transition;
      const sent = history.requests.filter((each) => each.destination === destination && each.began < landed);
      const own = sent.filter((request) => request.id === id);
      const last = own.at(-1);
      if (reason.startsWith('rejected')) {
        must(last.trouble === 400 || isDenial(last), transition);
        continue;
      }
      must(reason.startsWith('exhausted') && last.attempt >= ATTEMPTS, transition);
      // A failure that no message can cause is never held against one.
      const isBlameless = ({ trouble }) => trouble === 401 || trouble === 'throttled';
      const previous = own.findLast((each) => each !== last && each.trouble && !isBlameless(each));
      const hasTakenOthers = sent.some(
        ({ outcome, began }) => outcome === 'success' && began > previous.began,
      );
      must(hasTakenOthers && !isBlameless(last), { transition, previous });
    }
  },

  'a run of 403 or 404 faults fewer entities than open the breaker'(history) {
    const { settings, stream, requests, orders, timeline } = history;
    for (const transition of stream.filter(({ reason }) => /^rejected: HTTP 40[34]/.test(reason))) {
      const { destination, sealed } = transition;
      const own = requests.filter((request) => request.destination === destination);
      const { ended } = requestOf(history, transition);
      const from = Math.max(
        timeline.openedAt(ended),
        timeline.resumedAt(destination, sealed).latest,
        // A resume closes the breaker, whether or not the destination was paused.
        orders.findLast(
          (each) => each.type === 'resume' && each.destination === destination && each.asked < sealed,
        )?.asked ?? 0,
        ...own.filter((request) => showsItWorks(request) && request.ended < ended).map((each) => each.ended),
      );
      const run = own.filter(
        (request) =>
          isDenial(request) && standsForBatch(request) && request.ended > from && request.ended <= ended,
      );
      must(
        countSubjects(run.filter(({ outcome }) => outcome !== 'lost')) < settings.breaker.failures,
        transition,
      );
    }
  },
};
