import type { Engine, EngineListener } from '../engine/engine.js';
import type { Plan } from '../input/schedules.js';
import type { ScheduleStatus } from '../model/message.js';
import type { Listeners } from '../stream/listeners.js';
import { Schedule } from './schedule.js';

/** All of a broker's schedules. A restart makes them anew, from what is on disk. */
export class Schedules implements EngineListener {
  readonly #engine: Engine;
  readonly #start: () => Schedule[];
  #schedules: Schedule[];

  constructor(engine: Engine, listeners: Listeners, plans: Plan[]) {
    this.#engine = engine;
    this.#start = () => plans.map((plan) => new Schedule(engine, listeners, plan));
    this.#schedules = this.#start();
  }

  committed(): void {
    for (const schedule of this.#schedules) schedule.followClock();
  }

  restarted(): void {
    for (const schedule of this.#schedules) schedule.isReplaced = true;
    this.#schedules = this.#start();
  }

  async status(): Promise<ScheduleStatus[]> {
    await this.#engine.flush();
    return Promise.all(this.#schedules.map((schedule) => schedule.status()));
  }
}
