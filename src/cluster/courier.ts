import { withoutContext } from '../model/context.js';
import { LastwordError } from '../model/errors.js';
import type { Answer, Mail, NewEntry } from '../store/shared.js';
import { takeUpTo } from '../store/take.js';
import type { Clock } from '../time/clock.js';
import { BOUNCED, type Call } from './call.js';
import { expelled } from './lease.js';
import { decodeResults, encodeRequest, type PackedCall } from './wire.js';

/** Sends join a request until it has this many calls or bytes. One statement takes requests or entries up to the bytes. */
const MAX_CALLS = 1000;
const MAX_BYTES = 16 * 1024 * 1024;

interface Caller {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

interface Request {
  number: number;
  partition: number;
  operation: string;
  calls: PackedCall[];
  callers: Caller[];
  bytes: number;
}

interface Enqueuing extends Caller {
  entries: NewEntry[];
  bytes: number;
}

interface Hooks {
  posted(): void;
  fail(error: unknown): void;
}

/** Writes this replica's calls for other owners, and its messages for the intake, in order and many to a statement. */
export class Courier {
  readonly #mail: Mail;
  readonly #clock: Clock;
  readonly #hooks: Hooks;
  readonly #unposted: Request[] = [];
  /** The last unposted request of each partition, which a send can still join. */
  readonly #open = new Map<number, Request>();
  /** The requests that await their answers, by their numbers. */
  readonly #posted = new Map<number, Request>();
  readonly #unstored: Enqueuing[] = [];
  readonly #heard: number[] = [];
  #storing: Enqueuing[] = [];
  #lastNumber = 0;
  #isRunning = false;

  constructor(mail: Mail, clock: Clock, hooks: Hooks) {
    this.#mail = mail;
    this.#clock = clock;
    this.#hooks = hooks;
  }

  /** The partitions whose answers are awaited. */
  get awaited(): Set<number> {
    return new Set(Array.from(this.#posted.values(), ({ partition }) => partition));
  }

  /** Resolves with the owner's result, or with `BOUNCED`. */
  call(partition: number, call: Call): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const isSending = 'submissions' in call;
      const name = isSending ? call.operation : call.operation.name;
      const packed = isSending
        ? { submissions: call.submissions }
        : { args: call.operation.pack?.(call.args) ?? call.args };
      const request = this.#requestFor(partition, name, isSending);
      request.calls.push(packed);
      request.callers.push({ resolve, reject });
      for (const { payload } of packed.submissions ?? []) request.bytes += payload.bytes.length;
      this.#start();
    });
  }

  /** Resolves once the entries are in the intake, or with `BOUNCED`. */
  enqueue(entries: NewEntry[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const bytes = entries.reduce((sum, { body, fields }) => sum + body.length + fields.length, 0);
      this.#unstored.push({ entries, bytes, resolve, reject });
      this.#start();
    });
  }

  /** The numbers of the answers that have been heard since the last call. */
  takeHeard(): number[] {
    return this.#heard.splice(0);
  }

  hear(answers: Answer[]): void {
    for (const { number, payload } of answers) {
      this.#heard.push(number);
      const callers = this.#posted.get(number)?.callers ?? [];
      this.#posted.delete(number);
      const results = payload && decodeResults(payload);
      for (const [index, { resolve, reject }] of callers.entries()) {
        const result = results ? results[index] : BOUNCED;
        if (results?.length === 0) reject(ownerLost());
        else if (result instanceof LastwordError) reject(result);
        else resolve(result);
      }
    }
  }

  /** What has not been written yet bounces. The rest may or may not take effect. */
  end(reason: LastwordError): void {
    const callersOf = (requests: Iterable<Request>) => [...requests].flatMap(({ callers }) => callers);
    for (const { resolve } of [...callersOf(this.#unposted.splice(0)), ...this.#unstored.splice(0)])
      resolve(BOUNCED);
    for (const { reject } of [...callersOf(this.#posted.values()), ...this.#storing]) reject(reason);
  }

  #requestFor(partition: number, operation: string, mayJoin: boolean): Request {
    const open = this.#open.get(partition);
    if (mayJoin && open?.operation === operation && open.calls.length < MAX_CALLS && open.bytes < MAX_BYTES)
      return open;
    const request = { number: ++this.#lastNumber, partition, operation, calls: [], callers: [], bytes: 0 };
    this.#open.set(partition, request);
    this.#unposted.push(request);
    return request;
  }

  #start(): void {
    if (this.#isRunning) return;
    this.#isRunning = true;
    withoutContext(() => this.#run()).catch(this.#hooks.fail);
  }

  async #run(): Promise<void> {
    while (this.#unstored.length + this.#unposted.length > 0) {
      await this.#clock.nextTurn();
      if (this.#unstored.length > 0) await this.#store();
      if (this.#unposted.length > 0) await this.#post();
    }
    this.#isRunning = false;
  }

  async #store(): Promise<void> {
    this.#storing = takeForStatement(this.#unstored);
    const isStored = await this.#mail.enqueue(this.#storing.flatMap(({ entries }) => entries));
    for (const { resolve } of this.#storing.splice(0)) resolve(isStored ? undefined : BOUNCED);
    if (!isStored) throw expelled();
    this.#hooks.posted();
  }

  async #post(): Promise<void> {
    const requests = takeForStatement(this.#unposted);
    this.#open.clear();
    // The answer may be heard before the statement has returned.
    for (const request of requests) this.#posted.set(request.number, request);
    const encode = ({ number, partition, operation, calls }: Request) => ({
      number,
      partition,
      payload: encodeRequest({ operation, calls: calls.splice(0) }),
    });
    if (await this.#mail.post(requests.map(encode))) return this.#hooks.posted();
    for (const { resolve } of requests.flatMap(({ callers }) => callers)) resolve(BOUNCED);
    throw expelled();
  }
}

const takeForStatement = <Item extends { bytes: number }>(items: Item[]): Item[] =>
  takeUpTo(items, MAX_BYTES, ({ bytes }) => bytes);

function ownerLost(): LastwordError {
  return new LastwordError(
    'store_failed',
    'The replica that owned the destination went away in the middle of this call, which may have been carried out in part. Look, and call again.',
  );
}
