import type { Engine, EngineListener } from '../engine/engine.js';
import type { PartitionEngine } from '../engine/partition-engine.js';
import type { Plan } from '../input/schedules.js';
import type { ScheduleStatus } from '../model/message.js';
import type { Listeners } from '../stream/listeners.js';
import { resumed, Schedule } from './schedule.js';

/** The schedules that one partition's engine runs. A restart makes them anew, from what is on disk. */
export class Schedules implements EngineListener {
  readonly #engine: Engine;
  readonly #start: (openedAt: number) => Schedule[];
  #schedules: Schedule[];

  /** `openedAt` is when the broker opened, so that a tick which falls into a takeover is late, and not missed. */
  constructor(engine: PartitionEngine, listeners: Listeners, plans: Plan[], openedAt: number) {
    const { placement } = engine;
    const own = plans.filter(
      ({ home }) =>
        !placement ||
        (placement.delivers && placement.share.index === 0 && placement.share.destination === home),
    );
    this.#engine = engine;
    this.#start = (at) => own.map((plan) => new Schedule(engine, listeners, plan, at));
    this.#schedules = this.#start(openedAt);
  }

  noteRun(name: string, run: { at: number; id: string }): void {
    this.#schedules.find((schedule) => schedule.name === name)?.noteRun(run);
  }

  committed(): void {
    for (const schedule of this.#schedules) schedule.followClock();
  }

  stopped(): void {
    for (const schedule of this.#schedules) schedule.isReplaced = true;
  }

  restarted(): void {
    this.#schedules = this.#start(this.#engine.clock.now());
  }
}

export async function scheduleStatuses(engine: Engine, plans: Plan[]): Promise<ScheduleStatus[]> {
  await engine.flush();
  return engine.readEvenIfClosing(async (store) => {
    const records = await store.schedules();
    const statusOf = async (plan: Plan): Promise<ScheduleStatus> => {
      const { name, destination, cron, timeZone, next } = plan;
      const { lastRun, through, skipped, skips } = resumed(plan, records.get(name), engine.clock.now());
      const state = lastRun && (await store.record(lastRun.id))?.state;
      const run = lastRun && { ...lastRun, state };
      return { name, destination, cron, timeZone, lastRun: run, nextAt: next(through), skipped, skips };
    };
    return Promise.all(plans.map(statusOf));
  });
}
