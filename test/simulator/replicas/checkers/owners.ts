import { alertsOf } from '../../checkers/alerts.js';
import { endOf, must, requestOf, sameEntity, standsForBatch } from '../../checkers/history.js';

const TAKEOVER_MS = { kill: 10_000, freeze: 10_000, close: 1000 };
/** A fault can be felt for this long after it has ended: a lease runs out, and a replica waits before it joins again. */
const AFTERMATH_MS = 10_000;

const overlaps = ({ kind, at, until }, from, to) =>
  at <= to && from <= until + (kind === 'close' ? TAKEOVER_MS.close : AFTERMATH_MS);
const delivers = ({ role }, destination) =>
  role.deliver && (role.names.includes(destination) || !['latest', 'fifo', 'misspelt'].includes(destination));

/** Whether one call was made before another at the same replica, and succeeded. A transaction takes its own time. */
const isAhead = (first, second) =>
  first.process === second.process &&
  first.asked < second.asked &&
  first.acknowledged &&
  !first.way &&
  !second.way;

/** Each partition that a replica left while nothing else was wrong, and how long it took for another to claim it. */
export function* takeovers({ disturbances, tenures, processes, settings }) {
  for (const fault of disturbances.filter(({ kind }) => kind in TAKEOVER_MS)) {
    const { kind, tick, process } = fault;
    const from = kind === 'close' ? fault.until : fault.at;
    const deadline = from + TAKEOVER_MS[kind];
    const isAlone = !disturbances.some((other) => other !== fault && overlaps(other, fault.at, deadline));
    const isResized = processes.some(({ partitions }) => partitions !== settings.partitions);
    if (!isAlone || isResized) continue;
    for (const tenure of tenures.filter(
      (each) => each.process === process && each.began < tick && !(each.ended < tick),
    )) {
      const hasHeir = settings.replicas.some(
        (role) => role !== processes[process].role && delivers({ role }, tenure.destination),
      );
      const hasWoken = kind === 'freeze' && !(tenure.endedAt < fault.until);
      const heir = tenures.find(({ partition, began }) => partition === tenure.partition && began > tick);
      if (hasHeir && !hasWoken)
        yield { fault, tenure, ms: (heir?.beganAt ?? Number.POSITIVE_INFINITY) - from };
    }
  }
}

export const owners = {
  'a call fails for the store only around a fault'({ failures, disturbances }) {
    for (const failure of failures)
      must(
        disturbances.some((each) => overlaps(each, failure.at, failure.until)),
        failure,
      );
  },

  'a destination is unknown only to an operator, and only where a replica lacks it'({
    sends,
    orders,
    settings,
    messages,
  }) {
    const isUnknown = ({ refusal }) => refusal === 'unknown_destination';
    const isLacked = settings.replicas.some(({ names }) => names.length < 2);
    must(!sends.some(isUnknown), sends.filter(isUnknown));
    for (const order of orders.filter(isUnknown))
      must(isLacked || messages.get(order.id)?.destination === 'misspelt', order);
  },

  'only its owner commits to a partition'({ stream }) {
    for (const transition of stream) must(transition.isOwners, transition);
  },

  'only its owner sends for a partition, and only what is on disk: as sending, or on the list'({
    requests,
    messages,
  }) {
    const seen = new Set();
    for (const request of requests) {
      const { id, tenure, sending, isEarly, isListed, body } = request;
      must(tenure !== undefined && (isListed || !isEarly) && !seen.has(sending), request);
      must(
        String(JSON.stringify(body)).replaceAll('"', '') ===
          JSON.stringify(messages.get(id).body).replaceAll('"', ''),
        request,
      );
      if (sending) seen.add(sending);
    }
  },

  'a takeover takes 10 s at most, and 1 s after a close'(history) {
    for (const takeover of takeovers(history))
      must(takeover.ms <= TAKEOVER_MS[takeover.fault.kind], takeover);
  },

  'in the end each partition has an owner that delivers to it, and the shares are even'({ layout, atRest }) {
    for (const destination of new Set(layout.partitions.map((each) => each.destination))) {
      const takers = atRest.filter((process) => delivers(process, destination));
      const all = layout.partitions.filter((each) => each.destination === destination);
      const shares = takers.map(({ replica }) => all.filter(({ owner }) => owner === replica).length);
      if (takers.length === 0) continue;
      const evidence = { all, takers, shares };
      must(
        shares.reduce((sum, share) => sum + share) === all.length &&
          Math.max(...shares) - Math.min(...shares) <= 1,
        evidence,
      );
      if (['latest', 'fifo'].includes(destination))
        must(
          takers.every(({ partitions }) => partitions === all.length),
          evidence,
        );
    }
    const alike = atRest.filter(({ role }) => role.deliver && role.names.length === 2);
    const totals = alike.map(
      ({ replica }) =>
        layout.partitions.filter(({ owner, wasConfigured }) => owner === replica && wasConfigured).length,
    );
    must(Math.max(...totals) - Math.min(...totals) <= 1, { layout, totals });
  },

  'a replica that closes leaves the store'({ leftBehind }) {
    must(leftBehind.length === 0, leftBehind);
  },

  'all replicas together keep to the rate limit'(history) {
    const { settings, stream } = history;
    if (!settings.rateLimit) return;
    const { max, perMs } = settings.rateLimit;
    const isStart = (transition) => {
      const request = requestOf(history, transition);
      return request ? standsForBatch(request) : !settings.batch;
    };
    const starts = stream
      .filter((each) => each.to === 'sending' && isStart(each))
      .sort((a, b) => a.latest - b.latest);
    for (const destination of new Set(starts.map((each) => each.destination))) {
      const own = starts.filter((each) => each.destination === destination);
      for (const [index, last] of own.entries())
        if (index >= max)
          must(last.latest - own[index - max].earliest >= perMs, own.slice(index - max, index + 1));
    }
  },

  'no request begins once a pause has been acknowledged, unless a resume may have followed'(history) {
    const { orders, requests } = history;
    for (const pause of orders.filter(({ type, acknowledged }) => type === 'pause' && acknowledged)) {
      const isUndoing = (order) =>
        order.type === 'resume' &&
        order.destination === pause.destination &&
        endOf(history, order) > pause.asked &&
        !isAhead(order, pause);
      const until = Math.min(...orders.filter(isUndoing).map(({ asked }) => asked));
      for (const request of requests.filter(({ destination }) => destination === pause.destination))
        must(request.launched < pause.acknowledged || request.launched > until, { pause, request });
    }
  },

  "each forget is done once, and in its caller's order"({ messages, orders, sends }) {
    for (const message of messages.values()) {
      const send = sends[message.n] ?? {};
      const forgets = orders.filter((order) => order.type === 'forget' && sameEntity(order, message));
      const least = forgets.filter((order) => order.acknowledged < send.asked || isAhead(order, send)).length;
      const isLater = (order) => order.asked > message.landed || isAhead(send, order);
      const most = forgets.filter((order) => !isLater(order)).length;
      must(least <= message.epoch && message.epoch <= most, { message, forgets });
    }
  },

  'each cancel and redrive of a message has an order of its own, which had not ended'(history) {
    const causes = { cancel: ['cancelAll', 'purge'], redrive: ['redriveAll'] };
    for (const message of history.messages.values()) {
      // The order that ends first is used first, which leaves the most for the later transitions.
      const unused = history.orders.toSorted((a, b) => endOf(history, a) - endOf(history, b) || 0);
      for (const transition of message.path.filter(({ event }) => event in causes)) {
        const { event, sealed, landed } = transition;
        const names = ({ type, id, destination }) =>
          type === event
            ? id === message.id
            : causes[event].includes(type) && destination === message.destination;
        const index = unused.findIndex(
          (order) => names(order) && order.asked < sealed && landed < endOf(history, order),
        );
        must(index >= 0, transition);
        unused.splice(index, 1);
      }
    }
  },

  'each fault is reported once'({ settings, messages }) {
    const reports = [...messages.values()].filter(({ destination }) => destination === 'reports');
    for (const { id, destination, path } of messages.values()) {
      const isOwed = settings.deadLetter && ['latest', 'fifo'].includes(destination);
      const faults = path.filter(({ from, to }) => isOwed && to === 'faulted' && from !== 'faulted');
      const made = reports.filter(({ body }) => body.id === id);
      must(made.length === faults.length, { faults, made });
    }
  },

  'stuck and unstuck alternate for each subject'(history) {
    const all = alertsOf(history);
    for (const subject of new Set(all.map((alert) => alert.subject))) {
      const stored = all.filter((alert) => alert.subject === subject);
      // Two partitions that become overdue at the same moment cannot know of each other, and then both alert.
      const mayBeDoubled = !stored[0].isOwn && history.tenures.some(({ count }) => count > 1);
      if (mayBeDoubled) continue;
      must(
        stored.every(({ type }, index) => type === (index % 2 === 0 ? 'stuck' : 'unstuck')),
        stored,
      );
    }
  },
};
