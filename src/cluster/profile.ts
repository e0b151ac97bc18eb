import type { Settings } from '../model/settings.js';

/** What a replica tells the others about itself. */
export interface Profile {
  /** By these an operator can find its process. */
  host: string;
  pid: number;
  /** The destinations that it delivers to, each with the number of partitions that it is configured for. */
  delivers: [destination: string, partitions: number][];
  /** The destinations that cannot get a new number of partitions yet, since a handler overruns in one that it owns. */
  pins: string[];
  servesCallbacks: boolean;
  /** What `configure` has changed there, and at what steady time. */
  tuned: [destination: string, at: number, limits: Tunable][];
}

/** The settings that `configure` can change. */
export type Tunable = Omit<
  Settings,
  'ordering' | 'versionFormat' | 'fence' | 'deadLetter' | 'alerts' | 'callback'
>;

export function tunableOf(settings: Settings): Tunable {
  const { ordering, versionFormat, fence, deadLetter, alerts, callback, ...tunable } = settings;
  return tunable;
}

/** `attempts` can be infinite, which JSON cannot say. */
export const encodeProfile = (profile: Profile): string =>
  JSON.stringify(profile, (_name, value) => (value === Number.POSITIVE_INFINITY ? null : value));

export const decodeProfile = (text: string): Profile =>
  JSON.parse(text, (_name, value) => value ?? Number.POSITIVE_INFINITY);
