import { createHash, scryptSync } from 'node:crypto';
import { nanoid } from 'nanoid';
import type { Engine } from '../engine/engine.js';
import { isAnId } from '../engine/inputs/send.js';
import { sendOptions } from '../input/submission.js';
import type { SendOptions } from '../model/api.js';
import { keyText } from '../model/entity.js';
import { type ErrorCode, inBatch, LastwordError, quote, unknownMessage } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { ownName } from '../model/member.js';
import type { Fault } from '../model/message.js';
import { parseOptions } from '../model/options.js';
import { BATCH_SIZE_HEADER, Reply } from '../model/reply.js';
import type { StoredMessage } from '../queries/views.js';
import type { Listeners } from '../stream/listeners.js';
import { toProblem } from './answer.js';
import type { SenderOptions } from './options.js';

/** Any other header would replace the destination's own, and could choose another operation or tenant. */
const HARMLESS_HEADERS = ['content-type', 'traceparent', 'tracestate'];

/**
 * A login that can only send, and look at what it sent. Each of its messages is stored with an idempotency key that
 * starts with its name. That marks the message as its own across restarts, and keeps its keys apart from all others.
 */
export class Sender {
  readonly #options: SenderOptions;
  readonly #engine: Engine;
  #name: string | undefined;

  constructor(options: SenderOptions, engine: Engine) {
    this.#options = options;
    this.#engine = engine;
    this.#name = options.name;
  }

  /** The refusal is the same whether or not the destination exists. */
  checkDestination(name: string): void {
    if (this.#mayAddress(name)) return;
    const allowed = this.#options.to.map((each) => quote(each)).join(', ');
    throw new LastwordError('forbidden', `This token cannot send to ${quote(name)}, only to ${allowed}.`);
  }

  /** Another sender's message is refused as if it did not exist. */
  async checkOwns(id: string): Promise<void> {
    if (!(await this.#owns(id))) throw unknownMessage(id);
  }

  /** Checks a send, and returns its options with the key that marks the message as this sender's. */
  async claimOne<Options extends SendOptions>(destination: string, options: Options): Promise<Options> {
    this.checkDestination(destination);
    const { idempotencyKey, relatesTo, headers = {} } = options;
    parseOptions(sendOptions, { idempotencyKey, relatesTo }, 'send()');
    for (const name of Object.keys(headers)) this.#checkHeader(name.toLowerCase());
    if (isAnId(relatesTo)) await this.checkOwns(relatesTo);
    return { ...options, idempotencyKey: this.#storedKey(idempotencyKey) };
  }

  /** The same for a batch. */
  async claimMany<Item extends SendOptions & { destination: string }>(items: Item[]): Promise<Item[]> {
    const claimed: Item[] = [];
    try {
      for (const item of items) claimed.push(await this.claimOne(item.destination, item));
    } catch (error) {
      throw items.length === 1 ? error : inBatch(claimed.length, error);
    }
    return claimed;
  }

  /** Removes from the sender's own message whatever reveals other messages or the broker's network. */
  async redact(message: StoredMessage): Promise<StoredMessage> {
    const { idempotencyKey, supersededBy, attempts, fault } = message.summary;
    const summary = {
      ...message.summary,
      idempotencyKey: this.#givenKey(idempotencyKey),
      supersededBy: supersededBy !== undefined && (await this.#owns(supersededBy)) ? supersededBy : undefined,
      attempts: attempts.map(
        ({ error: _error, detail: _detail, excerpt: _excerpt, batch: _batch, ...attempt }) => attempt,
      ),
      fault: fault && redactFault(fault),
    };
    return { ...message, summary, reply: message.reply && withoutSharedBody(message.reply) };
  }

  /** The hash is a slow one, since whoever can read messages sees it and could try tokens against it. */
  get #prefix(): string {
    this.#name ??= scryptSync(this.#options.token, 'lastword sender', 8).toString('hex');
    return `sender/${this.#name}/`;
  }

  /** After the prefix comes `=` and the sender's own key, or `#` and a stand-in for one that is absent or too long. */
  #storedKey(given: string | undefined): string {
    if (given === undefined) return `${this.#prefix}#${nanoid()}`;
    const key = `${this.#prefix}=${keyText('idempotencyKey', given)}`;
    if (Buffer.byteLength(key) <= limits.keyBytes) return key;
    return `${this.#prefix}#${createHash('sha256').update(given).digest('base64url')}`;
  }

  #givenKey(stored: string | undefined): string | undefined {
    const start = `${this.#prefix}=`;
    return stored?.startsWith(start) ? stored.slice(start.length) : undefined;
  }

  async #owns(id: string): Promise<boolean> {
    const record = await this.#engine.readEvenIfClosing((store) => store.record(id));
    if (!record?.idempotencyKey?.startsWith(this.#prefix)) return false;
    return this.#mayAddress(record.topic ?? record.destination);
  }

  /** A group's name stands for all of its members. */
  #mayAddress(name: string): boolean {
    const { to } = this.#options;
    return to.includes(name) || to.includes(ownName(String(name), this.#engine.environment.directories));
  }

  #checkHeader(name: string): void {
    if (HARMLESS_HEADERS.includes(name) || this.#options.headers?.includes(name)) return;
    throw new LastwordError(
      'forbidden',
      `This token cannot set the header ${quote(name)}. Leave it out, or add it to the sender's headers.`,
    );
  }
}

/** Their messages tell a sender nothing of the broker's insides. */
const PLAIN_OUTAGES: ErrorCode[] = ['backlog_full', 'overloaded', 'broker_closed'];
const EARLIER_VERSION = /(?<=compares with )"(?:[^"\\]|\\.)*"(?= depends on)/g;

/** An error as a sender may see it. A mismatch can quote another's version, and a failure any key or the store's folder. */
export function redactError(error: unknown, listeners: Pick<Listeners, 'report'>): unknown {
  const { code, status, detail, index } = toProblem(error);
  if (code === 'version_mismatch')
    return new LastwordError(code, detail.replace(EARLIER_VERSION, 'an earlier version'), { index });
  if (status < 500 || PLAIN_OUTAGES.includes(code)) return error;
  // The sender is not told the cause, and nothing else reports it to the operator.
  if (code === 'function_failed') listeners.report(error);
  return new LastwordError(code, "The request failed. The broker's log has the cause.");
}

/** The answer to a batch can quote other senders' messages. */
function withoutSharedBody(reply: Reply): Reply {
  const { status, headers, bytes, truncated } = reply;
  if (!(BATCH_SIZE_HEADER in headers)) return reply;
  return new Reply(status, headers, new Uint8Array(), truncated || bytes.length > 0);
}

/** A rejection is the receiver's answer to the sender. Other faults quote errors, which name internal addresses. */
function redactFault(fault: Fault): Fault {
  const { kind, code } = fault;
  return kind === 'rejected' ? fault : { kind, code, reason: "The broker's operator can see the cause." };
}
