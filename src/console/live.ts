import { type Client, connect, type MachinesSummary, type Permission } from '../client/index.js';
import { codeOf, reasonOf } from '../model/errors.js';
import type { Question } from './questions.js';

/** The time between refreshes of a view, while the broker's state is changing and while it is not. */
const REFRESH_MS = { busy: 1000, quiet: 5000 };
const NOTICE_MS = 6000;

export type Topic = 'summary' | 'connection' | 'refresh' | 'notice' | 'question';

/** The page's one connection. It keeps the latest summary and nothing older, so its memory stays flat. */
export class Live extends EventTarget {
  readonly client: Client;
  summary: MachinesSummary | undefined;
  /** `undefined` until the first connection attempt has ended. */
  connected: boolean | undefined;
  /** What the token allows, once the broker has said. */
  permission: Permission | undefined;
  notice: { text: string; failed: boolean } | undefined;
  question: Question | undefined;
  readonly #onSignOut: (reason?: string) => void;
  /** On the monotonic clock, since refreshes would stop if the wall clock were set back. */
  #refreshedAt = Number.NEGATIVE_INFINITY;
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
    this.#emit('question');
  }

  /** Runs an operator's command, and says how it went. */
  async act(command: (client: Client) => Promise<string>): Promise<void> {
    const notice = await command(this.client).then(
      (text) => ({ text, failed: false }),
      (error) => ({ text: reasonOf(error), failed: true }),
    );
    this.#show(notice);
    setTimeout(() => this.notice === notice && this.#show(undefined), NOTICE_MS);
    this.#emit('refresh');
  }

  listen(topic: Topic, listener: () => void): () => void {
    this.addEventListener(topic, listener);
    return () => this.removeEventListener(topic, listener);
  }

  #noteConnection(connected: boolean): void {
    this.connected = connected;
    this.#hasChanged = true;
    this.#emit('connection');
    if (connected) {
      void this.#askPermission();
    } else if (this.summary) {
      // The last counts stay on show, but the edges are cleared, since no transitions are being seen.
      this.summary = { ...this.summary, edges: { message: [], sequencer: [], destination: [] } };
      this.#emit('summary');
    }
  }

  /** Runs on each connection, since a restarted broker may give the token another permission. */
  async #askPermission(): Promise<void> {
    // If the request fails, the commands are offered anyway, and the broker refuses those that are not allowed.
    this.permission = await this.client.permission().catch(() => this.permission ?? 'write');
    this.#emit('connection');
  }

  #receive(summary: MachinesSummary): void {
    this.#hasChanged ||=
      summary.edges.message.length > 0 ||
      JSON.stringify(summary.counts) !== JSON.stringify(this.summary?.counts);
    this.summary = summary;
    this.#emit('summary');
    if (
      document.hidden ||
      performance.now() - this.#refreshedAt < REFRESH_MS[this.#hasChanged ? 'busy' : 'quiet'] - 100
    )
      return;
    this.#refreshedAt = performance.now();
    this.#hasChanged = false;
    this.#emit('refresh');
  }

  #show(notice: Live['notice']): void {
    this.notice = notice;
    this.#emit('notice');
  }

  #emit(topic: Topic): void {
    this.dispatchEvent(new Event(topic));
  }
}
