import { createContext } from 'preact';
import { useContext, useEffect, useReducer, useState } from 'preact/hooks';
import type { Client } from '../client/index.js';
import type { Live, Topic } from './live.js';

export const LiveContext = createContext<Live>(undefined as never);

/** With a topic, the component is drawn again whenever that changes. */
export function useLive(topic?: Topic): Live {
  const live = useContext(LiveContext);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useEffect(() => {
    redraw();
    return topic && live.listen(topic, () => redraw());
  }, [live, topic]);
  return live;
}

export interface Loaded<Data> {
  /** Wrapped in an object, since the data can be `undefined`. The last result stays while the broker is unreachable. */
  result?: { data: Data };
  error?: unknown;
}

/** Loads now, and again as things change, one request at a time. A new `key` starts afresh. */
export function useLoad<Data>(load: (client: Client) => Promise<Data>, key = ''): Loaded<Data> {
  const live = useContext(LiveContext);
  const [loaded, setLoaded] = useState<Loaded<Data> & { key?: string }>({});
  useEffect(() => {
    let state: 'idle' | 'loading' | 'stale' | 'gone' = 'idle';
    const finish = (update: (before: typeof loaded) => typeof loaded): void => {
      if (state === 'gone') return;
      const again = state === 'stale';
      state = 'idle';
      setLoaded(update);
      if (again) refresh();
    };
    const refresh = (): void => {
      state = state === 'idle' ? 'loading' : 'stale';
      if (state === 'stale') return;
      load(live.client).then(
        (data) => finish(() => ({ key, result: { data } })),
        (error) =>
          finish((before) => ({ key, result: before.key === key ? before.result : undefined, error })),
      );
    };
    refresh();
    const stop = live.listen('refresh', refresh);
    return () => {
      state = 'gone';
      stop();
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
