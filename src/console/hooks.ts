import { createContext } from 'preact';
import { useContext, useEffect, useReducer, useState } from 'preact/hooks';
import type { Client } from '../client/index.js';
import { reasonOf } from '../model/errors.js';
import type { Live, LiveEvent } from './live.js';

/** A refresh that takes longer is reported, since what is on show meanwhile looks current. */
const SLOW_MS = 5000;

export const LiveContext = createContext<Live>(undefined as never);

/** With an event, the component is drawn again whenever that happens. */
export function useLive(event?: LiveEvent): Live {
  const live = useContext(LiveContext);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useEffect(() => {
    redraw();
    return event && live.listen(event, () => redraw());
  }, [live, event]);
  return live;
}

export interface Loaded<Data> {
  /** Wrapped in an object, since the data can be `undefined`. The last result stays while the broker is unreachable. */
  result?: { data: Data };
  error?: unknown;
}

/**
 * Loads now, and again as things change, one request at a time. A new `key` starts afresh. If a refresh fails or hangs,
 * the last result stays and the banner says why, so no view has to.
 */
export function useLoad<Data>(load: (client: Client) => Promise<Data>, key = ''): Loaded<Data> {
  const live = useContext(LiveContext);
  const [loaded, setLoaded] = useState<Loaded<Data> & { key?: string }>({});
  useEffect(() => {
    const self = {};
    let result: Loaded<Data>['result'];
    /** The request whose answer is awaited. Any other's is ignored. */
    let current: Promise<Loaded<Data>> | undefined;
    let isWantedAgain = false;

    const start = async (): Promise<void> => {
      const request = load(live.client).then(
        (data) => ({ result: { data }, error: undefined }),
        (error) => ({ result, error }),
      );
      current = request;
      isWantedAgain = false;
      const slow = setTimeout(() => {
        if (current === request) live.noteStale(self, 'The broker is slow to answer.');
      }, SLOW_MS);
      const outcome = await request;
      clearTimeout(slow);
      if (current !== request) return;
      current = undefined;
      result = outcome.result;
      live.noteStale(self, result && outcome.error ? reasonOf(outcome.error) : undefined);
      setLoaded({ key, ...outcome });
      if (isWantedAgain) void start();
    };
    const refresh = (): void => {
      if (current) isWantedAgain = true;
      else void start();
    };
    void start();
    // A request from before an outage may never be answered.
    const stops = [live.listen('refresh', refresh), live.listen('recovery', start)];
    return () => {
      current = undefined;
      live.noteStale(self);
      for (const stop of stops) stop();
    };
  }, [live, key]);
  return loaded.key === key ? loaded : {};
}

/** The current time. The component is drawn again every second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
