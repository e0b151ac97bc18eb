import type { Audience, Engine } from '../engine/engine.js';
import type { Plan } from '../input/schedules.js';
import type { ScheduleStatus } from '../model/message.js';
import type { Listeners } from '../stream/listeners.js';
import { Schedule } from './schedule.js';

/** All of a broker's schedules. A restart makes them anew, from what is on disk. */
export class Schedules implements Audience {
  readonly #start: () => Schedule[];
  #schedules: Schedule[];

  /** To be made in a decision. */
  constructor(engine: Engine, listeners: Listeners, plans: Plan[]) {
    this.#start = () => plans.map((plan) => new Schedule(engine, listeners, plan));
    this.#schedules = this.#start();
  }

  committed(): void {
    for (const schedule of this.#schedules) schedule.followClock();
  }

  restarted(): void {
    this.#schedules = this.#start();
  }

  status(): ScheduleStatus[] {
    return this.#schedules.map((schedule) => schedule.status());
  }
}
