import { closed } from '../engine/engine.js';
import type { Submission } from '../input/submission.js';
import type { Transition } from '../model/message.js';
import type { PartitionStore, SharedCommit } from '../store/shared.js';
import type { Changes, DestinationStatus, MaintainedStore, QueryStore, Store } from '../store/store.js';
import { type Lease, lapsed } from './lease.js';
import { encodeResults, type Result, toEntry } from './wire.js';

type Committed = (transitions: readonly Transition[], lastSeq: number, answered: number[]) => void;

/** What an owner has for other processes. It is added while a commit is being decided, and goes with that commit. */
export class OutgoingMail {
  readonly taken: number[] = [];
  readonly begun: number[] = [];
  readonly #forwarded: SharedCommit['forwarded'] = [];
  readonly #answers: [position: number, results: Result[]][] = [];
  readonly #store: PartitionStore;
  readonly #onCommitted: Committed;
  readonly #lease: Lease;
  #lastStatus: string | undefined;

  constructor(store: PartitionStore, lease: Lease, onCommitted: Committed) {
    this.#lease = lease;
    this.#store = store;
    this.#onCommitted = onCommitted;
  }

  /** With a position, the message keeps the place in the intake that it had. */
  forward(submission: Submission, position?: number): void {
    if (position !== undefined) this.taken.push(position);
    this.#forwarded.push({ ...toEntry(submission), position });
  }

  /** The results are encoded with the commit, so that receipts tell the states that it stores. */
  answer(position: number, results: Result[]): void {
    this.#answers.push([position, results]);
  }

  /** The partition as a runtime sees a store. Queries other than `list` are about all partitions. Recovery ends once it is not wanted. */
  asStore(queries: QueryStore & MaintainedStore, isWanted: () => boolean): Store {
    const store = this.#store;
    // A late read may show what the next owner has changed, which the runtime would take for damage.
    const whileHeld = <Result>(result: Result): Result => {
      if (!this.#lease.isHeld) throw lapsed();
      return result;
    };
    async function* pagesOf<Page>(scan: AsyncIterable<Page>): AsyncIterable<Page> {
      for await (const page of scan) {
        if (!isWanted()) throw closed();
        yield whileHeld(page);
      }
    }
    return {
      ...queries,
      head: () => store.head(),
      backlog: () => pagesOf(store.backlog()),
      troubles: () => pagesOf(store.troubles()),
      load: (wanted) => store.load(wanted).then(whileHeld),
      list: (query) => store.list(query).then(whileHeld),
      arrivalAfter: (last) => store.arrivalAfter(last),
      commit: (changes) => this.#commit(changes, changes.statuses[0]),
      publish: ([status]) => this.#commit(undefined, status),
      async close() {},
    };
  }

  async #commit(changes: Changes | undefined, latest: DestinationStatus | undefined): Promise<void> {
    const text = latest ? JSON.stringify(latest) : this.#lastStatus;
    const status = text === this.#lastStatus ? undefined : latest;
    this.#lastStatus = text;
    const mail = {
      taken: this.taken.splice(0),
      begun: this.begun.splice(0),
      forwarded: this.#forwarded.splice(0),
      answers: this.#answers.splice(0).map(([position, all]) => ({ position, payload: encodeResults(all) })),
    };
    if (!changes && !status && Object.values(mail).every(({ length }) => length === 0)) return;
    const lastSeq = await this.#store.commit({ changes, status, ...mail });
    const answered = mail.answers.map(({ position }) => position);
    this.#onCommitted(changes?.transitions ?? [], lastSeq, answered);
  }
}
