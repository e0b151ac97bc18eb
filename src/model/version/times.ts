import {
  flatString,
  INSTANT,
  LOCAL_TIME,
  type VersionKey,
  withoutTrailingZeros,
  withSpelling,
} from './key.js';

const EXTENDED_TIME =
  /^(\d{4})[-/](\d\d)[-/](\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?$/i;
const BASIC_TIME = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(?:[.,](\d+))?(Z|[+-]\d\d(?:\d\d)?)?$/i;
const STAMP = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?:[.,]?(\d+))?$/;
const ODATA = /^\\?\/Date\((-?\d{1,15})([+-]\d{1,4})?\)\\?\/$/;
/** Seconds from 2001 to 2128, then as many more digits as milliseconds, microseconds or nanoseconds have. */
const EPOCH = /^([1-4]\d{9})((?:\d{3}){0,3})(?:\.(\d+))?$/;

/** Added so that seconds are positive and of one width. */
const SECONDS_BIAS = 1.5e12;

/** Reads ISO 8601 and OData's `/Date(…)/`. */
export function timeKey(text: string): VersionKey | undefined {
  return calendarKey(EXTENDED_TIME.exec(text) ?? BASIC_TIME.exec(text)) ?? odataKey(text);
}

/** Reads `yyyyMMddHHmmss` and a fraction. */
export function stampKey(text: string): VersionKey | undefined {
  return calendarKey(STAMP.exec(text));
}

/** Reads a count since 1970, in the unit that its length suggests, as the time on a clock in UTC. */
export function epochKey(text: string): VersionKey | undefined {
  const [, seconds, finer = '', fraction = ''] = EPOCH.exec(text) ?? [];
  return seconds === undefined ? undefined : secondsKey(LOCAL_TIME, Number(seconds), finer + fraction);
}

/** Reads `/Date(…)/` as Apache Olingo writes it: local milliseconds, and their offset in minutes. */
export function localOdataKey(text: string): VersionKey | undefined {
  const [, ms, minutes = 0] = ODATA.exec(text) ?? [];
  return ms === undefined ? undefined : millisecondsKey(Number(ms) - Number(minutes) * 60_000);
}

function odataKey(text: string): VersionKey | undefined {
  const [, ms, offset = 0] = ODATA.exec(text) ?? [];
  if (ms === undefined) return undefined;
  const key = millisecondsKey(Number(ms));
  return Number(offset) === 0 ? key : withSpelling(key, text);
}

function calendarKey(match: RegExpExecArray | null): VersionKey | undefined {
  if (!match) return undefined;
  const [, year, month, day, hour = '00', minute = '00', second = '00', fraction = '', offset] = match;
  const midnight = Date.parse(`${year}-${month}-${day}T00:00:00Z`);
  const offsetMinutes = minutesOf(offset);
  // Date.parse takes 30 February for 2 March. Second 60 is a leap second.
  const exists =
    new Date(midnight).getUTCDate() === Number(day) && +hour < 24 && +minute < 60 && +second <= 60;
  if (!exists || Number.isNaN(offsetMinutes)) return undefined;
  const seconds = midnight / 1000 + (+hour * 60 + +minute - offsetMinutes) * 60 + +second;
  return secondsKey(offset ? INSTANT : LOCAL_TIME, seconds, fraction);
}

function minutesOf(offset = ''): number {
  const [, sign, hours = '0', minutes = '0'] = /^([+-])(\d\d):?(\d\d)?$/.exec(offset) ?? [];
  if (+hours > 23 || +minutes > 59) return Number.NaN;
  return (sign === '-' ? -1 : 1) * (+hours * 60 + +minutes);
}

function millisecondsKey(ms: number): VersionKey {
  const seconds = Math.floor(ms / 1000);
  return secondsKey(INSTANT, seconds, String(ms - seconds * 1000).padStart(3, '0'));
}

function secondsKey(kind: string, seconds: number, fraction: string): VersionKey {
  return flatString(kind, (seconds + SECONDS_BIAS).toString(36), withoutTrailingZeros(fraction));
}
