import { isDeepStrictEqual } from 'node:util';
import { defaultSettings, type RetryPolicy, type Settings } from './settings.js';

/**
 * Where a member's settings depart from the defaults. They hold no secret, and are stored, so that its messages keep
 * their order and their timers before it has been resolved again.
 */
export type MemberSettings = Partial<Omit<Settings, 'retry'>> & { retry?: Partial<RetryPolicy> };

export function departuresOf(settings: Settings): MemberSettings {
  // JSON has no Infinity.
  const attempts = Math.min(settings.retry.attempts, Number.MAX_SAFE_INTEGER);
  const retry = differing({ ...settings.retry, attempts }, defaultSettings.retry);
  return differing<MemberSettings>({ ...settings, retry }, { ...defaultSettings, retry: {} });
}

export function withDefaults(departures: MemberSettings): Settings {
  const retry = departures.retry ? { ...defaultSettings.retry, ...departures.retry } : defaultSettings.retry;
  return { ...defaultSettings, ...departures, retry };
}

function differing<Values extends object>(values: Values, defaults: Values): Partial<Values> {
  const differs = ([name, value]: [string, unknown]): boolean =>
    value !== defaults[name as keyof Values] && !isDeepStrictEqual(value, defaults[name as keyof Values]);
  return Object.fromEntries(Object.entries(values).filter(differs)) as Partial<Values>;
}
