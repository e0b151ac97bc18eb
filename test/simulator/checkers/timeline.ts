// Ways to read time in an outage run. There it passes only while the broker is at rest or down, so a tick has one time.

/** What the checkers of healing and of alerts both need. */
export function timelineOf({ readings, starts, openings, orders }) {
  const byTick = [];
  for (const [index, reading] of readings.entries()) {
    for (let tick = reading.tick; tick < readings[index + 1]?.tick; tick++) byTick[tick] = reading;
  }
  const at = (tick) => byTick[tick] ?? readings.at(-1);
  const mostMs = (from, to) => at(to).elapsedMs - at(from).elapsedMs;
  const switches = orders.filter(({ type }) => type === 'pause' || type === 'resume');

  return {
    /** The most time that a broker can have counted between two ticks. */
    mostMs,

    /** The least. If the clock was set before this process began, it is sure only of what it has seen itself. */
    leastMs(from, to) {
      if (at(to).doubtMs === 0) return mostMs(from, to);
      return mostMs(Math.max(from, lastBefore(starts, to)), to);
    },

    /** When the broker last opened its store, in a new process or after a failed commit. */
    openedAt: (tick) => lastBefore(openings, tick),

    /**
     * The tick at which a destination's last pause ended, or Infinity while it lasts. An order that was not
     * acknowledged may or may not have landed, so there is an earliest and a latest.
     */
    resumedAt(destination, tick) {
      const resumed = { earliest: 0, latest: 0 };
      for (const order of switches.filter((each) => each.destination === destination && each.asked < tick)) {
        const { type, asked, acknowledged } = order;
        if (type === 'pause') resumed.latest = Number.POSITIVE_INFINITY;
        if (type === 'pause' && acknowledged) resumed.earliest = Number.POSITIVE_INFINITY;
        if (type === 'resume' && resumed.earliest > tick) resumed.earliest = asked;
        if (type === 'resume' && resumed.latest > tick && acknowledged) resumed.latest = asked;
      }
      return resumed;
    },
  };
}

const lastBefore = (ticks, tick) => ticks.findLast((each) => each < tick);

/** What has a line and an alert of its own: an entity, or a message without one. With neither, the destination. */
export const subjectOf = ({ destination, entity, id }) => `${destination} ${entity ?? id ?? '*'}`;
