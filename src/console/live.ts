import { createContext } from 'preact';
import { useContext, useEffect, useReducer, useState } from 'preact/hooks';
import {
  type Client,
  connect,
  type MachinesSummary,
  type MessageFilter,
  type Permission,
} from '../client/index.js';
import { codeOf, reasonOf } from '../model/errors.js';

/** However busy the broker is, a view asks it no more often than this. And however quiet, no less. */
const REFRESH_MS = { busy: 1000, quiet: 5000 };
const NOTICE_MS = 6000;

type Topic = 'summary' | 'connection' | 'refresh' | 'notice' | 'question';

/** A command that waits for a yes. */
export interface Question {
  verb: 'redrive' | 'cancel';
  target: string | MessageFilter;
  count: number;
}

/** The page's one connection. It keeps the latest summary and nothing older, so its memory stays flat. */
export class Live extends EventTarget {
  readonly client: Client;
  summary: MachinesSummary | undefined;
  /** `undefined` until the first try has ended. */
  connected: boolean | undefined;
  /** What the token allows, once the broker has said. */
  permission: Permission | undefined;
  notice: { text: string; failed: boolean } | undefined;
  question: Question | undefined;
  readonly #onSignOut: (reason?: string) => void;
  #refreshedAt = 0;
  #hasChanged = false;

  constructor(token: string, onSignOut: (reason?: string) => void) {
    super();
    this.client = connect({ url: new URL('.', location.href), token });
    this.#onSignOut = onSignOut;
    this.client
      .watchMachines({
        onSummary: (summary) => this.#receive(summary),
        onConnection: (connected) => this.#noteConnection(connected),
      })
      .catch((error) =>
        this.signOut(
          codeOf(error) === 'unauthorized' ? 'The broker did not accept that token.' : reasonOf(error),
        ),
      );
  }

  signOut(reason?: string): void {
    this.client.close();
    this.#onSignOut(reason);
  }

  ask(question: Question | undefined): void {
    this.question = question;
    this.#tell('question');
  }

  /** Runs an operator's command, and says how it went. */
  async act(command: (client: Client) => Promise<string>): Promise<void> {
    const notice = await command(this.client).then(
      (text) => ({ text, failed: false }),
      (error) => ({ text: reasonOf(error), failed: true }),
    );
    this.#show(notice);
    setTimeout(() => this.notice === notice && this.#show(undefined), NOTICE_MS);
    this.#tell('refresh');
  }

  listen(topic: Topic, listener: () => void): () => void {
    this.addEventListener(topic, listener);
    return () => this.removeEventListener(topic, listener);
  }

  #noteConnection(connected: boolean): void {
    this.connected = connected;
    this.#hasChanged = true;
    this.#tell('connection');
    if (connected) {
      void this.#askPermission();
    } else if (this.summary) {
      // The last counts are worth keeping, but nothing is known to flow.
      this.summary = { ...this.summary, edges: { message: [], sequencer: [], destination: [] } };
      this.#tell('summary');
    }
  }

  /** On each connection, since a broker that has restarted may see the token differently. */
  async #askPermission(): Promise<void> {
    // If it cannot be learnt, commands are offered, and the broker decides on each.
    this.permission = await this.client.permission().catch(() => this.permission ?? 'write');
    this.#tell('connection');
  }

  #receive(summary: MachinesSummary): void {
    this.#hasChanged ||=
      summary.edges.message.length > 0 ||
      JSON.stringify(summary.counts) !== JSON.stringify(this.summary?.counts);
    this.summary = summary;
    this.#tell('summary');
    if (
      document.hidden ||
      Date.now() - this.#refreshedAt < REFRESH_MS[this.#hasChanged ? 'busy' : 'quiet'] - 100
    )
      return;
    this.#refreshedAt = Date.now();
    this.#hasChanged = false;
    this.#tell('refresh');
  }

  #show(notice: Live['notice']): void {
    this.notice = notice;
    this.#tell('notice');
  }

  #tell(topic: Topic): void {
    this.dispatchEvent(new Event(topic));
  }
}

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
  /** Boxed, since `undefined` can be an answer. The last good answer stays while the broker is out of reach. */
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

/** The time, for a component that counts. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
