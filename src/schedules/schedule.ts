import { draftFor } from '../commands/drafts.js';
import { type ScheduleSlot, scheduleSlot } from '../engine/inputs/schedule.js';
import { acceptOrForward } from '../engine/inputs/send.js';
import type { PartitionEngine } from '../engine/partition-engine.js';
import type { Plan } from '../input/schedules.js';
import type { Submission } from '../input/submission.js';
import { withoutContext } from '../model/context.js';
import { codeOf, isRefusal, LastwordError, quote, reasonOf } from '../model/errors.js';
import { isSettled, type Skip } from '../model/message.js';
import { finishInSlices } from '../model/work.js';
import type { ScheduleRecord } from '../store/records.js';
import type { Listeners } from '../stream/listeners.js';
import { Publication } from '../topics/publication.js';
import { traceTick } from '../tracing/send-span.js';

/** A tick that is reached later than this was missed, as when the machine slept. */
const ON_TIME_MS = 60_000;
/** A clock that goes back further than this is taken to have been wrong, as cron takes it. */
const MAX_SET_BACK_MS = 3 * 60 * 60_000;
const BODY_TIMEOUT_MS = 10 * 60_000;
const MISSES_COUNTED = 1000;
const SKIPS_KEPT = 10;
const REWINDS_KEPT = 100;

/**
 * A schedule's record on opening. One that is new, or has a new timetable, starts from now. It keeps its last run and
 * its skips.
 */
export function resumed(plan: Plan, stored: ScheduleRecord | undefined, now: number): ScheduleRecord {
  const timetable = `${plan.cron} ${plan.timeZone}`;
  const through = Math.max(stored?.timetable === timetable ? 0 : now, stored?.through ?? 0);
  return { skipped: 0, skips: [], ...stored, timetable, through };
}

/** Sends one schedule's ticks. A tick's message and the note that it was sent share a commit, so it is sent once. */
export class Schedule {
  readonly #engine: PartitionEngine;
  readonly #listeners: Listeners;
  readonly #plan: Plan;
  readonly #slot: ScheduleSlot;
  /** Its engine has stopped. After a restart or a takeover, a new schedule takes its place. */
  isReplaced = false;
  #openedAt: number;
  #record: ScheduleRecord;

  /** Ticks from before `openedAt` count as missed. */
  constructor(engine: PartitionEngine, listeners: Listeners, plan: Plan, openedAt: number) {
    this.#engine = engine;
    this.#listeners = listeners;
    this.#plan = plan;
    this.#openedAt = openedAt;
    // A tick fails only when the engine has stopped, which the engine reports itself.
    const onDue = () => queueMicrotask(() => this.#tick().catch(() => {}));
    this.#slot = engine.apply(scheduleSlot(plan.name, onDue));
    this.#record = resumed(plan, this.#slot.stored, engine.clock.now());
    this.#advance({});
    this.followClock();
  }

  get name(): string {
    return this.#plan.name;
  }

  /**
   * If the clock has been set far back, the schedule goes back too. Otherwise it would send nothing until the time
   * that the clock had wrongly shown. To be called after each commit: the scheduler asks for one every minute while
   * it has an alarm.
   *
   * If the set-back was itself wrong, as on a machine that boots in 1970, ticks are sent by that clock meanwhile.
   * Once it jumps past the time that it was set back from, the ticks up to that time are not repeated. A jump that
   * stops short cannot be told from downtime, so the ticks that it passes count as missed.
   */
  followClock(): void {
    const now = this.#engine.clock.now();
    const { through, rewoundFrom = [] } = this.#record;
    if (through - now <= MAX_SET_BACK_MS || !this.#slot.isArmed) return;
    this.#openedAt = now - ON_TIME_MS;
    this.#advance({ through: this.#openedAt, rewoundFrom: [...rewoundFrom, through].slice(-REWINDS_KEPT) });
  }

  /** The timer is left as it is, since it is off while a tick is under way. */
  noteRun(lastRun: ScheduleRecord['lastRun']): void {
    this.#record = { ...this.#record, lastRun };
    this.#slot.save(this.#record, this.#slot.isArmed ? this.#plan.next(this.#record.through) : undefined);
  }

  async #tick(): Promise<void> {
    this.#engine.assertOpen();
    const { next, latest, missed, overlap } = this.#plan;
    const now = this.#engine.clock.now();
    const { through, rewoundFrom = [] } = this.#record;
    const at = next(through) as number;
    const newest = Math.max(at, latest(now) ?? at);
    const isMissed = (tick: number): boolean =>
      tick < newest || tick < this.#openedAt || now - tick > ON_TIME_MS;

    // The clock was wrongly set back and is now right again. The ticks that it has jumped over were handled before.
    const regained = Math.max(...rewoundFrom.filter((time) => time <= now));
    if (isMissed(at) && at <= regained) return this.#advance({ through: regained });
    if (missed === 'all' && isMissed(at)) return this.#run(at);
    if (missed === 'skip' && isMissed(newest))
      return this.#skip('missed', newest, this.#countTicks(at, newest + 1));
    if (at < newest) return this.#skip('missed', latest(newest - 1) ?? at, this.#countTicks(at, newest));
    return overlap === 'skip' && (await this.#isRunning()) ? this.#skip('overlap', at, 1) : this.#run(at);
  }

  async #isRunning(): Promise<boolean> {
    if (!this.#engine.isCurrent) await this.#engine.flush();
    const { lastRun } = this.#record;
    const state =
      lastRun && (await this.#engine.readEvenIfClosing((store) => store.record(lastRun.id)))?.state;
    return state !== undefined && !isSettled(state);
  }

  async #run(at: number): Promise<void> {
    let submissions: Submission[];
    try {
      submissions = await this.#submissionsOf(await this.#body(at));
    } catch (error) {
      return this.isReplaced ? undefined : this.#fail(at, error);
    }
    if (this.isReplaced) return;
    const [first] = submissions;
    const lastRun = first ? { at, id: first.id } : this.#record.lastRun;
    try {
      const advance = () => this.#advance({ through: at, lastRun });
      await traceTick(submissions, () => this.#engine.submit(acceptOrForward(submissions, advance)));
    } catch (error) {
      if (!isRefusal(error) || codeOf(error) === 'broker_closed') throw error;
      await this.#fail(at, error);
    }
  }

  async #submissionsOf(body: unknown): Promise<Submission[]> {
    const { destination, topic, entity, headers } = this.#plan;
    if (topic === undefined)
      return [await finishInSlices(draftFor(this.#engine, destination, body, { entity, headers }).reading)];
    return new Publication(this.#engine, topic, body, { entity, headers }).read();
  }

  /** A function that never answers would otherwise end the schedule without a word. */
  async #body(at: number): Promise<unknown> {
    const { name, body } = this.#plan;
    if (typeof body !== 'function') return body;
    let cancelTimer: (() => void) | undefined;
    return new Promise((resolve, reject) => {
      cancelTimer = this.#engine.clock.setTimer(
        BODY_TIMEOUT_MS,
        () => reject(new Error('its body function took over ten minutes')),
        true,
      );
      Promise.resolve(withoutContext(() => body({ schedule: name, at: new Date(at) }))).then(resolve, reject);
    }).finally(() => cancelTimer?.());
  }

  async #fail(at: number, cause: unknown): Promise<void> {
    await this.#skip('failed', at, 1);
    const message = `The schedule ${quote(this.#plan.name)} sent nothing for ${new Date(at).toISOString()}: ${reasonOf(cause)}`;
    this.#listeners.report(
      new LastwordError(cause instanceof LastwordError ? cause.code : 'invalid_body', message, { cause }),
    );
  }

  async #skip(reason: Skip['reason'], at: number, count: number): Promise<void> {
    const skip: Skip = Object.freeze({ schedule: this.#plan.name, at, reason, count });
    const { skipped, skips } = this.#record;
    this.#engine.assertOpen();
    this.#advance({ through: at, skipped: skipped + count, skips: [...skips, skip].slice(-SKIPS_KEPT) });
    await this.#engine.flush();
    this.#listeners.skipped(skip);
  }

  #advance(change: Partial<ScheduleRecord>): void {
    this.#record = { ...this.#record, ...change };
    this.#slot.save(this.#record, this.#plan.next(this.#record.through));
  }

  /** The ticks from `first` up to, and without, `end`. */
  #countTicks(first: number, end: number): number {
    let count = 0;
    for (let tick = first; tick < end && count < MISSES_COUNTED; tick = this.#plan.next(tick) ?? end) count++;
    return count;
  }
}
