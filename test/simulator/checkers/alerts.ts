import { MINUTE_MS } from '../scenario.js';
import { isFinal, must } from './history.js';
import { subjectOf } from './timeline.js';

const NEVER = Number.POSITIVE_INFINITY;
const WATCHED = ['latest', 'fifo'];

/** The alerts on disk, in order. Each is the body of a message to the pager. */
export function alertsOf({ messages }) {
  return [...messages.values()]
    .filter(({ destination }) => destination === 'pager')
    .map(({ id, body, landed, path }) => {
      const isOwn = body.entity !== undefined || body.id !== undefined;
      return { ...body, subject: subjectOf(body), isOwn, messageId: id, landed, sealed: path[0].sealed };
    });
}

/** Each change, from the tick at which it was accepted until it, or what replaced it, was delivered or cancelled. */
function changesOf({ messages }) {
  const endOf = ({ state, last }) => {
    if (state !== 'superseded') return isFinal(state) ? last.landed : NEVER;
    return Math.max(last.landed, endOf(messages.get(last.reason.replace('by ', ''))));
  };
  return [...messages.values()]
    .filter(({ destination }) => WATCHED.includes(destination))
    .map((message) => {
      const { id, destination, landed } = message;
      return { id, destination, subject: subjectOf(message), from: landed, to: endOf(message) };
    });
}

/** Returns how to look at the disk as it was once the commit at a tick had landed. */
function viewOf(history) {
  const [alerts, changes] = [alertsOf(history), changesOf(history)];
  return (tick) => {
    const standing = new Map();
    for (const alert of alerts.filter(({ landed }) => landed <= tick)) {
      if (alert.type === 'stuck') standing.set(alert.subject, alert);
      else standing.delete(alert.subject);
    }
    const waiting = changes.filter(({ from, to }) => from <= tick && tick < to);
    /** A destination's alert is for the changes whose entities have none. */
    const coveredBy = ({ isOwn, subject, destination }) =>
      waiting.filter((change) =>
        isOwn
          ? change.subject === subject
          : change.destination === destination && !standing.has(change.subject),
      );
    return { standing, waiting, coveredBy };
  };
}

/**
 * An alert may wait for a load before it is stored, so it can be about any state that the disk has had since the
 * broker was last at rest, or opened. No time passes in between.
 */
function occasionsOf({ lulls, commits, timeline }, alert) {
  const since = Math.max(
    lulls.findLast(({ tick }) => tick < alert.sealed)?.tick ?? 0,
    timeline.openedAt(alert.sealed),
  );
  const later = commits.filter(({ landed }) => since < landed && landed <= alert.landed);
  return [{ sealed: since, landed: since }, ...later];
}

/** Whatever is overdue, somebody is told of it once. */
export const alerts = {
  "a change that is overdue has an alert: its entity's, or else the destination's"(history) {
    const { settings, lulls, requests, timeline } = history;
    const { stuckAfterMs } = settings;
    const at = viewOf(history);
    for (const { tick, ms } of lulls) {
      const { standing, waiting } = at(tick);
      const opened = timeline.openedAt(tick);
      for (const change of waiting) {
        const { destination, subject, from } = change;
        if (standing.has(subject) || standing.has(subjectOf({ destination }))) continue;
        const since = Math.max(from, timeline.resumedAt(destination, tick).latest);
        if (since > tick || timeline.leastMs(since, tick) + ms <= stuckAfterMs) continue;
        const isFailure = (request) =>
          request.destination === destination &&
          request.trouble &&
          request.outcome !== 'lost' &&
          request.began > opened &&
          request.ended < tick;
        const hasJustOpened = timeline.mostMs(opened, tick) + ms <= Math.min(MINUTE_MS, stuckAfterMs);
        must(hasJustOpened && !requests.some(isFailure), { tick, change });
      }
    }
  },

  'an alert is raised only for a change that is overdue and has none'(history) {
    const { settings, timeline } = history;
    const at = viewOf(history);
    for (const alert of alertsOf(history).filter(({ type }) => type === 'stuck')) {
      const wasDue = ({ sealed, landed }) => {
        const resumed = timeline.resumedAt(alert.destination, sealed).earliest;
        const isOverdue = ({ from }) =>
          timeline.mostMs(Math.max(from, resumed), alert.landed) >= settings.stuckAfterMs;
        return resumed < landed && at(landed).coveredBy(alert).some(isOverdue);
      };
      must(occasionsOf(history, alert).some(wasDue), alert);
    }
  },

  'an alert stands just as long as what it covers has waited half of stuckAfterMs'(history) {
    const { settings, lulls, rested, timeline } = history;
    const halfMs = settings.stuckAfterMs / 2;
    const at = viewOf(history);
    for (const tick of [...lulls.map((lull) => lull.tick), rested]) {
      const { standing, coveredBy } = at(tick);
      for (const alert of standing.values())
        must(
          coveredBy(alert).some(({ from }) => timeline.mostMs(from, tick) >= halfMs),
          { tick, alert },
        );
    }
    for (const alert of alertsOf(history).filter(({ type }) => type === 'unstuck')) {
      const wasOver = ({ landed }) =>
        at(landed)
          .coveredBy(alert)
          .every(({ from }) => timeline.leastMs(from, alert.landed) < halfMs);
      must(occasionsOf(history, alert).some(wasOver), alert);
    }
  },

  'an outage is one alert: an entity has its own only if the receiver took others, or it waits alone'(
    history,
  ) {
    const { requests } = history;
    const at = viewOf(history);
    const changes = changesOf(history);
    for (const alert of alertsOf(history).filter(({ type, isOwn }) => type === 'stuck' && isOwn)) {
      const { destination, subject, landed } = alert;
      const sent = requests.filter(
        (request) => request.destination === destination && request.ended < landed,
      );
      // Since the entity last had nothing waiting.
      let since = landed;
      for (const { from, to } of changes.filter((change) => change.subject === subject).reverse())
        if (from < since && to >= since) since = from;
      const failure = sent.find((each) => subjectOf(each) === subject && each.trouble && each.began > since);
      must(failure, alert);
      if (sent.some(({ outcome, began }) => outcome === 'success' && began > failure.began)) continue;
      const isAlone = occasionsOf(history, alert).some((occasion) =>
        at(occasion.landed).waiting.every(
          (each) => each.destination !== destination || each.subject === subject,
        ),
      );
      must(isAlone && sent.some(({ trouble }) => [400, 403, 404, 500].includes(trouble)), alert);
    }
  },

  'stuck and unstuck alternate for each subject, on disk and at the pager'(history) {
    const { settings, effects } = history;
    const all = alertsOf(history);
    for (const subject of new Set(all.map((alert) => alert.subject))) {
      const stored = all.filter((alert) => alert.subject === subject);
      for (const [index, alert] of stored.entries()) {
        must(alert.type === (index % 2 === 0 ? 'stuck' : 'unstuck'), stored);
        must(alert.type === 'stuck' || alert.since === stored[index - 1].since, stored);
      }
      const got = effects.flatMap(({ id }) => stored.filter(({ messageId }) => messageId === id));
      // Under `latest`, an alert replaces one that has not been delivered yet.
      const owed = stored.filter(
        (alert) => settings.pagerOrdering === 'fifo' || alert === stored.at(-1) || got.includes(alert),
      );
      must(got.length === owed.length && got.every((alert, index) => alert === owed[index]), { stored, got });
    }
  },
};
