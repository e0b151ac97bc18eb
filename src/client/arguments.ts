import { invalidOption, notAnId } from '../model/errors.js';
import { unknownOptions } from '../model/spelling.js';

// The server validates requests. These functions catch only the mistakes that encoding a request would hide.

export function checkNames(where: string, options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw invalidOption(where, unknownOptions([unknown], known));
}

export function checkId(where: string, id: unknown): void {
  if (typeof id !== 'string') throw invalidOption(where, notAnId(id));
}

/** JSON writes `NaN` and an invalid `Date` as null, which a batch reads as "not set". */
export function checkTimes(where: string, times: Record<string, unknown>): void {
  for (const [name, time] of Object.entries(times)) {
    if ((typeof time === 'number' || time instanceof Date) && !Number.isFinite(Number(time)))
      throw invalidOption(where, `${name}: expected a finite number or a valid Date, not ${time}`);
  }
}
