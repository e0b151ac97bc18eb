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

export type Topic = 'summary' | 'connection' | 'refresh' | 'notice' | 'question';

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
  /** Not by the wall clock, which would stop refreshes if it were set back. */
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
      performance.now() - this.#refreshedAt < REFRESH_MS[this.#hasChanged ? 'busy' : 'quiet'] - 100
    )
      return;
    this.#refreshedAt = performance.now();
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
