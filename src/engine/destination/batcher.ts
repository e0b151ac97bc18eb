import { isTraceHeader } from '../../model/trace-context.js';
import type { MessageRecord } from '../../store/records.js';
import type { BatchLimits } from '../../transports/transport.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import type { Pass } from './breaker.js';
import type { ReadyQueue } from './ready-queue.js';

/** The entities whose first in line are to share a request. */
export interface Plan {
  /** In the order of their messages' arrival, so that a repeat has the same body. */
  readonly members: Sequencer[];
  /** The id of the batch that they have been in, if they are to stay together. */
  readonly repeats: string | undefined;
  /** The steady time until which it may wait to be filled. */
  readonly dueAt: number;
}

const headOf = ({ head }: Sequencer) => head as Message;

/** Chooses which of a destination's entities go in one batch. */
export class Batcher {
  readonly #ready: ReadyQueue<Sequencer>;
  /** The waiting messages that may go only with the others of an earlier batch, by that batch's id. */
  readonly #batches = new Map<string, Set<Message>>();
  readonly #ids = new Map<Message, string>();

  constructor(ready: ReadyQueue<Sequencer>) {
    this.#ready = ready;
  }

  /** Told of a message whose record names a batch, before it changes and afterwards. */
  count(message: Message, id: string, change: 1 | -1): void {
    if (message.state !== 'retrying' && message.state !== 'pending') return;
    const members = this.#batches.get(id) ?? new Set();
    if (change > 0) {
      this.#batches.set(id, members.add(message));
      this.#ids.set(message, id);
      return;
    }
    this.#ids.delete(message);
    if (members.delete(message) && members.size === 0) this.#batches.delete(id);
  }

  /** The entity whose turn it is, and those that may go with it as far as can be told without their records. */
  candidates(first: Sequencer, { max }: BatchLimits, pass: Pass): Sequencer[] {
    const head = headOf(first);
    const id = this.#ids.get(head);
    // A receiver that looks down is tried with one message, which costs no other an attempt.
    if (head.standing === 'suspect' || (id === undefined && pass !== 'free')) return [first];
    const others = id === undefined ? this.#unattached(first, max) : this.#membersOf(id);
    return [first, ...others.filter((each) => each !== first)].slice(0, max);
  }

  /** Takes as many of the candidates, which have to be loaded, as fit in one request. */
  plan(candidates: Sequencer[], limits: BatchLimits, pass: Pass): Plan {
    const head = headOf(candidates[0] as Sequencer);
    const repeats = this.#ids.get(head);
    const headers = headersOf(head.record());
    const members: Sequencer[] = [];
    let isFull = candidates.length === limits.max;
    // Each body has a byte added for its separator, and the first has another.
    let bytes = 1;
    for (const candidate of candidates) {
      const record = headOf(candidate).record();
      if (limits.sharesHeaders && headersOf(record) !== headers) continue;
      bytes += record.size + 1;
      if (bytes <= limits.maxBytes || members.length === 0) members.push(candidate);
      if (bytes < limits.maxBytes) continue;
      isFull = true;
      break;
    }
    const mayWait = !isFull && repeats === undefined && pass === 'free' && head.standing === 'untried';
    members.sort((a, b) => headOf(a).arrival - headOf(b).arrival);
    return { members, repeats, dueAt: mayWait && limits.waitMs > 0 ? head.since + limits.waitMs : 0 };
  }

  /** The next that are ready and belong to no earlier batch, starting with those that wait where `first` does. */
  #unattached(first: Sequencer, max: number): Sequencer[] {
    const [untried, retries] = [this.#ready.nextUntried(max), this.#ready.retriesRound(max)];
    const all = first.sweepPosition === undefined ? untried.concat(retries) : retries.concat(untried);
    return this.#ids.size === 0 ? all : all.filter((each) => !this.#ids.has(headOf(each)));
  }

  /** The first of them whose backoff ends takes the others along. */
  #membersOf(id: string): Sequencer[] {
    const mayGo = (message: Message): boolean => {
      const { head, state } = message.sequencer;
      return (
        head === message && message.standing !== 'suspect' && (state === 'ready' || state === 'backingOff')
      );
    };
    return [...(this.#batches.get(id) ?? [])].filter(mayGo).map(({ sequencer }) => sequencer);
  }
}

/** What a message adds to its request's headers. Its content type and its trace are its own, and do not count. */
function headersOf({ headers, relatesTo }: MessageRecord): string {
  const own =
    headers && Object.entries(headers).filter(([name]) => name !== 'content-type' && !isTraceHeader(name));
  return own?.length || relatesTo ? JSON.stringify([relatesTo, own?.sort() ?? []]) : '';
}
