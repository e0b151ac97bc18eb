import { type Client, connect, type MachinesSummary, type Permission } from '../client/index.js';
import { reasonOf } from '../model/errors.js';
import { type Outage, probe } from './probe.js';
import type { Question } from './questions.js';

/** The time between refreshes of a view, while the broker's state is changing and while it is not. */
const REFRESH_MS = { busy: 1000, quiet: 5000 };
/** A refresh waits for a summary. One that comes slightly early must not put it off until the next. */
const REFRESH_SLACK_MS = 100;
const NOTICE_MS = 6000;
/** The probe's counts are used when the stream has brought none for this long. */
const STREAM_GAP_MS = 1500;
const NO_EDGES = { message: [], sequencer: [], destination: [] };

/** What a component can listen for. */
export type LiveEvent = 'summary' | 'connection' | 'refresh' | 'recovery' | 'notice' | 'question';

/** Hears what the broker makes of the token. */
interface LoginListener {
  accepted(): void;
  refused(reason: string): void;
}

/** The page's one connection. It keeps the latest summary and nothing older, so its memory stays flat. */
export class Live extends EventTarget {
  readonly client: Client;
  summary: MachinesSummary | undefined;
  outage: Outage | undefined;
  /** When the broker last answered the probe. */
  answeredAt: number | undefined;
  /** Why each load that has a result on show could not refresh it. */
  readonly staleLoads = new Map<object, string>();
  /** What the token allows, once the broker has said. */
  permission: Permission | undefined;
  /** Which of the views that only some brokers need this one has. */
  features = { topics: false, replicas: false };
  notice: { text: string; failed: boolean } | undefined;
  question: Question | undefined;
  readonly #login: LoginListener;
  readonly #closed = new AbortController();
  #isStreaming = false;
  /** How many probes in a row have been answered without a stream. */
  #polls = 0;
  /** On the monotonic clock, since refreshes would stop if the wall clock were set back. */
  #refreshedAt = performance.now();
  #streamedAt = Number.NEGATIVE_INFINITY;
  #hasChanged = false;

  constructor(token: string, login: LoginListener) {
    super();
    this.client = connect({ url: new URL('.', location.href), token });
    this.#login = login;
    void probe(
      this.client,
      {
        answered: (counts) => this.#noteAnswer(counts),
        failed: (outage) => this.#noteOutage(outage),
        refused: login.refused,
      },
      this.#closed.signal,
    );
    this.client
      .watchMachines({
        onSummary: (summary) => {
          this.#streamedAt = performance.now();
          this.#receive(summary);
        },
        onConnection: (isOpen) => this.#noteStream(isOpen),
      })
      // A proxy, or the app's own WebSocket server, keeps the stream away. The probe brings all but the edges.
      .catch(() => this.#noteStream(false));
  }

  get status(): 'connecting' | 'streaming' | 'polling' | Outage['kind'] {
    if (this.outage) return this.outage.kind;
    if (this.#isStreaming && this.answeredAt !== undefined) return 'streaming';
    // The first answer often comes just ahead of the stream.
    return this.#polls > 1 ? 'polling' : 'connecting';
  }

  close(): void {
    this.#closed.abort();
    this.client.close();
  }

  ask(question: Question | undefined): void {
    this.question = question;
    this.#emit('question');
  }

  /** Runs an operator's command, and says how it went. */
  async act(command: (client: Client) => Promise<string>): Promise<void> {
    const notice = await command(this.client).then(
      (text) => ({ text, failed: false }),
      (error) => ({ text: reasonOf(error), failed: true }),
    );
    this.notify(notice);
    this.#emit('refresh');
  }

  notify(notice: NonNullable<Live['notice']>): void {
    this.#show(notice);
    setTimeout(() => this.notice === notice && this.#show(undefined), NOTICE_MS);
  }

  /** Without a reason, the load is up to date again, or no longer on show. */
  noteStale(load: object, reason?: string): void {
    if (this.staleLoads.get(load) === reason) return;
    if (reason === undefined) this.staleLoads.delete(load);
    else this.staleLoads.set(load, reason);
    this.#emit('connection');
  }

  listen(type: LiveEvent, listener: () => void): () => void {
    this.addEventListener(type, listener);
    return () => this.removeEventListener(type, listener);
  }

  #noteAnswer(counts: MachinesSummary['counts']): void {
    const isFirst = this.answeredAt === undefined;
    const wasOut = this.outage !== undefined;
    const { status } = this;
    this.answeredAt = Date.now();
    this.outage = undefined;
    this.#polls = this.#isStreaming ? 0 : this.#polls + 1;
    if (isFirst) this.#login.accepted();
    if (isFirst || wasOut) void this.#askAboutBroker();
    if (wasOut) this.#emit('recovery');
    if (isFirst || status !== this.status) this.#emit('connection');
    if (performance.now() - this.#streamedAt > STREAM_GAP_MS)
      this.#receive({ counts, edges: this.summary?.edges ?? NO_EDGES });
  }

  #noteOutage(outage: Outage): void {
    this.outage = outage;
    this.#polls = 0;
    this.#clearEdges();
    this.#emit('connection');
  }

  #noteStream(isOpen: boolean): void {
    if (isOpen === this.#isStreaming) return;
    this.#isStreaming = isOpen;
    this.#hasChanged = true;
    // A restart can be over between two probes.
    if (isOpen && this.answeredAt !== undefined) void this.#askAboutBroker();
    if (!isOpen) this.#clearEdges();
    this.#emit('connection');
  }

  /** The last counts stay on show, but no transitions are being seen. */
  #clearEdges(): void {
    this.summary &&= { ...this.summary, edges: NO_EDGES };
    this.#emit('summary');
  }

  /** A restarted broker may have other options, and give the token another permission. */
  async #askAboutBroker(): Promise<void> {
    const { client, features } = this;
    // If a request fails, its part is offered anyway, and the broker refuses what is not allowed.
    [this.permission, features.topics, features.replicas] = await Promise.all([
      client.permission().catch(() => this.permission ?? ('write' as const)),
      client.topics().then(
        (topics) => topics.length > 0,
        () => true,
      ),
      client.cluster().then(
        ({ replicas }) => replicas.length > 0,
        () => true,
      ),
    ]);
    this.#emit('connection');
  }

  #receive(summary: MachinesSummary): void {
    this.#hasChanged ||=
      summary.edges.message.length > 0 ||
      JSON.stringify(summary.counts) !== JSON.stringify(this.summary?.counts);
    this.summary = summary;
    this.#emit('summary');
    const intervalMs = REFRESH_MS[this.#hasChanged ? 'busy' : 'quiet'] - REFRESH_SLACK_MS;
    if (document.hidden || performance.now() - this.#refreshedAt < intervalMs) return;
    this.#refreshedAt = performance.now();
    this.#hasChanged = false;
    this.#emit('refresh');
  }

  #show(notice: Live['notice']): void {
    this.notice = notice;
    this.#emit('notice');
  }

  #emit(type: LiveEvent): void {
    this.dispatchEvent(new Event(type));
  }
}
