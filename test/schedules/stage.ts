import { handler } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { mortalStore } from '../support/mortal-store.js';

export const MINUTE = 60_000;

/** A time of day on the fake clock's first day, or a whole instant. */
export const time = (text) => Date.parse(text.includes('T') ? text : `2027-01-01T${text}Z`);

/** The body of a run is the time of its tick. */
const stamp = ({ at }) => at.toISOString().slice(11, 16);

/**
 * A broker on a fake clock with one schedule, `report`, which is hourly unless the options say otherwise. Each
 * step returns when the broker has nothing left to do, so a test can also tell what was not sent.
 */
export async function stage(given = {}, { start = '00:00', job = handler(() => {}), ...settings } = {}) {
  const path = tempFolder();
  const clock = new FakeClock();
  clock.time = time(start);
  let options = { cron: '0 * * * *', destination: 'job', body: stamp, ...given };
  let openStore: ReturnType<typeof mortalStore>;

  const s = {
    clock,
    broker: undefined,
    skips: [],
    errors: [],
    die: (lastCommitLands) => openStore.die(lastCommitLands),
    status: async () => (await s.broker.schedules())[0],
    /** The body of every message that was accepted, oldest first. */
    async sent() {
      const { items } = await s.broker.list({ order: 'oldest', limit: 1000 });
      return Promise.all(items.map(async ({ id }) => (await s.broker.get(id)).body));
    },
    async rest() {
      // A tick is woken in one round and decided in the next, so it takes three looks that agree.
      const looks = [];
      while (looks.length < 3 || new Set(looks.slice(-3)).size > 1)
        looks.push(JSON.stringify([await s.broker.stats(), await s.status()]));
    },
    /** Sets the clock to each time in turn. */
    async reach(...times) {
      for (const each of times) {
        clock.advance(time(each) - clock.time);
        await s.rest();
      }
    },
    /** Sets the clock without any time passing, so each timer still has as long to run. */
    setClock(at) {
      clock.jump(time(at) - clock.time);
    },
    /** Closes the broker, and opens it again at this time with these changes to the schedule. */
    async restart(at, changes = {}) {
      await s.broker?.close({ graceMs: 0 });
      clock.time = time(at);
      options = { ...options, ...changes };
      openStore = mortalStore();
      s.broker = await open({ job }, { path, clock, openStore, schedules: { report: options }, ...settings });
      s.broker.on('skip', (skip) => s.skips.push(skip)).on('error', (error) => s.errors.push(error));
      await s.rest();
    },
  };
  await s.restart(start);
  return s;
}

export const skip = (reason, at, count = 1) => ({ schedule: 'report', reason, at: time(at), count });

/** A destination whose runs stay unsettled until the test completes them. */
export const longJob = () => handler(() => {}, { callback: { timeoutMs: 24 * 60 * MINUTE } });
