import type { ScheduleRecord } from '../../store/records.js';
import type { Input } from '../loop/runtime.js';

/** A schedule's stored record and its timer, in one runtime. */
export interface ScheduleSlot {
  /** As the runtime found it. */
  readonly stored: ScheduleRecord | undefined;
  /** False from the time that the timer fires until the next `save`. */
  readonly isArmed: boolean;
  /** Puts the record into the next commit, and sets the timer for a time of the wall clock. */
  save(record: ScheduleRecord, nextAt: number | undefined): void;
}

export const scheduleSlot = (name: string, onDue: () => void): Input<ScheduleSlot> => ({
  decide(runtime) {
    const { head, data, scheduler } = runtime;
    const alarm = scheduler.dates.alarm(onDue);
    return {
      stored: head.schedules.get(name),
      get isArmed() {
        return alarm.wakeAt !== undefined;
      },
      save(record, nextAt) {
        data.putSchedule(name, record);
        scheduler.dates.set(alarm, nextAt);
        runtime.requestRound();
      },
    };
  },
});
