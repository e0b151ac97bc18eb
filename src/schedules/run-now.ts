import type { Operation, Router } from '../engine/operation.js';
import type { Plan } from '../input/schedules.js';
import { LastwordError, quote, reasonOf } from '../model/errors.js';
import { isSettled, type Receipt } from '../model/message.js';
import { suggest } from '../model/spelling.js';
import { Schedules, scheduleStatuses } from './schedules.js';

/** Makes a run that was started by hand its schedule's last, in the partition that has the schedule. */
export const noteRun: Operation<{ name: string; at: number; id: string }, void> = {
  name: 'noteRun',
  isRepeatable: true,
  async run(engine, { name, ...run }) {
    engine.assertOpen();
    for (const listener of engine.listeners) if (listener instanceof Schedules) listener.noteRun(name, run);
    await engine.flush();
  },
};

/** Runs schedules outside their timetables. The body is made and sent here, like any other message of this process. */
export class ManualRuns {
  readonly #router: Router;
  readonly #plans: Plan[];
  /** The schedules whose run is not yet their `lastRun`. */
  readonly #starting = new Set<string>();

  constructor(router: Router, plans: Plan[]) {
    this.#router = router;
    this.#plans = plans;
  }

  async run(
    name: string,
    send: (plan: Plan, body: unknown) => Promise<Receipt | undefined>,
  ): Promise<Receipt> {
    const plan = this.#planOf(name);
    if (plan.overlap === 'skip' && this.#starting.has(name)) throw stillRunning(name);
    this.#starting.add(name);
    try {
      this.#router.assertOpen();
      if (plan.overlap === 'skip' && (await this.#isRunning(plan))) throw stillRunning(name);
      const at = this.#router.clock.now();
      const receipt = await send(plan, await bodyOf(plan, at));
      if (!receipt)
        throw new LastwordError(
          'invalid_state',
          `The schedule ${quote(name)} sent nothing, since its topic has no subscriber for this run.`,
        );
      // The run is on disk, so an error now would only invite a second one.
      await this.#router.ask({}, noteRun, { name, at, id: receipt.id }).catch(() => {});
      return receipt;
    } finally {
      this.#starting.delete(name);
    }
  }

  #planOf(name: string): Plan {
    const plan = this.#plans.find((each) => each.name === name);
    if (plan) return plan;
    const names = this.#plans.map((each) => each.name);
    throw new LastwordError('not_found', `No schedule ${quote(name)} is configured. ${suggest(name, names)}`);
  }

  async #isRunning(plan: Plan): Promise<boolean> {
    const [status] = await scheduleStatuses(this.#router, [plan]);
    const state = status?.lastRun?.state;
    return state !== undefined && !isSettled(state);
  }
}

async function bodyOf({ name, body }: Plan, at: number): Promise<unknown> {
  try {
    return typeof body === 'function' ? await body({ schedule: name, at: new Date(at) }) : body;
  } catch (cause) {
    const message = `The body function of the schedule ${quote(name)} threw: ${reasonOf(cause)}`;
    throw new LastwordError('invalid_body', message, { cause });
  }
}

function stillRunning(name: string): LastwordError {
  return new LastwordError(
    'invalid_state',
    `The last run of the schedule ${quote(name)} has not settled. Wait for it, cancel it, or set overlap: 'allow'.`,
  );
}
