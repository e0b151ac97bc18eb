import type { DestinationState } from '../../machines/destination.js';
import type { DestinationStats } from '../model/message.js';
import type { Settings, Tuning } from '../model/settings.js';
import type { Batches } from '../model/topology.js';
import { type Connection, path } from './connection.js';

interface DestinationView {
  name: string;
  state: DestinationState;
  settings: Settings;
}

export interface RemoteDestination {
  readonly name: string;
  readonly state: Promise<DestinationState>;
  readonly settings: Promise<Settings>;
  stats(): Promise<DestinationStats>;
  batches(): Promise<Batches>;
  pause(): Promise<void>;
  resume(): Promise<void>;
  retryNow(): Promise<void>;
  reload(): Promise<void>;
  configure(tuning: Tuning): Promise<Settings>;
}

/** A group's member has settings only while the broker has it in memory. */
export interface RemoteMember extends Omit<RemoteDestination, 'settings'> {
  readonly settings: Promise<Settings | undefined>;
}

export function remoteDestination(name: string, request: Connection['request']): RemoteDestination {
  const ask = async (method: string, action = '', body?: string) =>
    request<DestinationView>(method, path`/destinations/${name}` + action, { body });
  return {
    name,
    get state() {
      return ask('GET').then(({ state }) => state);
    },
    get settings() {
      return ask('GET').then(settingsIn);
    },
    stats: async () => request('GET', path`/destinations/${name}/stats`),
    batches: async () => request('GET', path`/destinations/${name}/batches`),
    reload: async () => void (await ask('POST', '/reload')),
    pause: async () => void (await ask('POST', '/pause')),
    resume: async () => void (await ask('POST', '/resume')),
    retryNow: async () => void (await ask('POST', '/retry-now')),
    configure: async (tuning) => settingsIn(await ask('PATCH', '', encodeTuning(tuning))),
  };
}

/** `JSON.stringify` writes `Infinity` as null. A number that is too large for a double is read back as `Infinity`. */
function encodeTuning(tuning: Tuning): string {
  const text = JSON.stringify(tuning);
  const isUnlimited = tuning?.retry && tuning.retry.attempts === Number.POSITIVE_INFINITY;
  return isUnlimited ? text.replace('"attempts":null', '"attempts":1e999') : text;
}

/** The server's JSON has null for attempts without a limit. */
function settingsIn({ settings }: DestinationView): Settings {
  if (settings?.retry.attempts !== null) return settings;
  return { ...settings, retry: { ...settings.retry, attempts: Number.POSITIVE_INFINITY } };
}
