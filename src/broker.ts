import { callBack } from './commands/callbacks.js';
import {
  type DestinationControl,
  destinationControl,
  type MemberControl,
} from './commands/destination-control.js';
import { draftFor } from './commands/drafts.js';
import { forget } from './commands/entities.js';
import { type Chosen, cancel, redrive, replay, retryNow, runCommand } from './commands/messages.js';
import { SendQueue } from './commands/send-queue.js';
import { Submitter } from './commands/submitter.js';
import type { Operation, Router } from './engine/operation.js';
import {
  batch,
  batchOfOptions,
  blockedOptions,
  callbackFault,
  callOptions,
  eventName,
  messageId,
  redriveOptions,
  transactionOption,
  waitOptions,
} from './input/arguments.js';
import {
  type Criteria,
  faultFilter,
  listFilter,
  memberFilter,
  messageFilter,
  replayFilter,
  transitionFilter,
} from './input/filters.js';
import type { Plan } from './input/schedules.js';
import type { Draft, Submission } from './input/submission.js';
import { purge } from './maintenance/purge.js';
import type {
  BatchItem,
  BodyFor,
  CallbackFault,
  CallbackReceipt,
  Name,
  OwnName,
  Recipient,
  SendOptions,
  Tally,
} from './model/api.js';
import { ByteSemaphore } from './model/byte-semaphore.js';
import { DeliveryError } from './model/delivery-error.js';
import { entityText } from './model/entity.js';
import { invalidOption, mapBatch } from './model/errors.js';
import type {
  ListFilter,
  MemberFilter,
  MessageFilter,
  RedriveOptions,
  ReplayFilter,
  TransitionFilter,
  WaitOptions,
} from './model/filters.js';
import { refuseUnset } from './model/filters.js';
import type { Alert } from './model/health.js';
import { limits } from './model/limits.js';
import type {
  DestinationStats,
  Entity,
  MemberStats,
  Message,
  MessageSummary,
  Page,
  Receipt,
  ScheduleStatus,
  Transition,
} from './model/message.js';
import { closeOptions, folder, parseOptions } from './model/options.js';
import type { FaultGroup } from './model/overview.js';
import { checkBodySize, toPayload } from './model/payload.js';
import type { Reply } from './model/reply.js';
import { subscribe } from './model/subscription.js';
import type { Receipts, TopicBody, TopicTypes } from './model/topic.js';
import type { Cluster, TopicInfo } from './model/topology.js';
import type { Wait } from './model/wait.js';
import { batchOf } from './queries/batch-of.js';
import { blockedEntities, entity, standingAlerts } from './queries/entities.js';
import { faultGroups } from './queries/faults.js';
import { listMembers } from './queries/members.js';
import { getMessage, listMessages } from './queries/messages.js';
import { stats } from './queries/stats.js';
import { describeTopics } from './queries/topics.js';
import { toMessage } from './queries/views.js';
import type { Waits } from './queries/waits.js';
import { whyWaiting } from './queries/why-waiting.js';
import { ManualRuns } from './schedules/run-now.js';
import { scheduleStatuses } from './schedules/schedules.js';
import type { Listening, Mount } from './server/handles.js';
import type { ListenOptions, MountOptions } from './server/options.js';
import type { Transaction } from './store/shared.js';
import type { Feed } from './stream/feed.js';
import type { BrokerEvents, Listener, Listeners } from './stream/listeners.js';
import type { MachineStats } from './stream/machine-stats.js';
import { Publication } from './topics/publication.js';
import { traceSend } from './tracing/send-span.js';
import type { Destinations } from './transports/destination.js';
import { reject, success } from './transports/handler.js';

export interface BrokerParts {
  engine: Router;
  feed: Feed;
  machineStats: MachineStats;
  waits: Waits;
  listeners: Listeners;
  schedules: Plan[];
  /** Absent unless the store is a database. */
  sendIn?(transaction: Transaction, submissions: Submission[]): Promise<Receipt[]>;
  /** Servers that close with the broker. */
  servers: Set<{ close(): Promise<void> }>;
}

export interface TransactionOption {
  /** On PostgreSQL, a connection in a transaction. The send commits or rolls back with it, and resolves as `pending`. */
  transaction?: Transaction;
}

/** Starts the HTTP API. The server builds on the broker, so the broker is given this and does not import it. */
export interface Serving {
  listen(broker: Broker, parts: BrokerParts, options: ListenOptions): Promise<Listening>;
  mount(broker: Broker, parts: BrokerParts, options: MountOptions): Promise<Mount>;
}

/** What `openBroker` returns. `Broker<typeof destinations>` checks names and bodies, and a bare `Broker` is any. */
export class Broker<out D extends Destinations = Destinations, out T extends TopicTypes = TopicTypes>
  implements AsyncDisposable
{
  readonly #engine: Router;
  readonly #parts: BrokerParts;
  readonly #serving: Serving;
  readonly #queue: SendQueue;
  readonly #writing = new ByteSemaphore(limits.writingBytes);
  readonly #manualRuns: ManualRuns;

  constructor(parts: BrokerParts, serving: Serving) {
    this.#serving = serving;
    this.#engine = parts.engine;
    this.#parts = parts;
    this.#manualRuns = new ManualRuns(parts.engine, parts.schedules);
    this.#queue = new SendQueue(parts.engine);
  }

  /**
   * Resolves once the message is on disk. A string or bytes are forwarded exactly; anything else as JSON. Sends made at
   * the same time share a commit.
   *
   * The body is copied before this returns, so the caller may change it afterwards. That also means that `send` cannot
   * make its caller wait for memory: await it to stay clear of `overloaded`. A command such as `stats`, `idle` or
   * `close` waits for the sends before it.
   */
  async send<N extends Recipient<D>>(
    destination: N,
    body: BodyFor<D, N>,
    options: SendOptions & TransactionOption = {},
  ): Promise<Receipt> {
    const [transaction, rest] = splitTransaction(options);
    const [receipt] = await this.#store([this.#draft(destination, body, rest)], transaction);
    return receipt as Receipt;
  }

  /** Accepts all of the messages in one commit, or none of them. */
  async sendMany<N extends Recipient<D>>(
    messages: readonly BatchItem<D, N>[],
    options: TransactionOption = {},
  ): Promise<Receipt[]> {
    const { transaction } = parseOptions(transactionOption, options, 'sendMany()');
    const drafts = mapBatch(parseOptions(batch, messages, 'sendMany()'), ({ destination, body, ...rest }) =>
      this.#draft(destination, body, rest),
    );
    return this.#store(drafts, transaction);
  }

  /** Makes one message for each of the topic's subscribers, all or none, and resolves once they are on disk. */
  async publish<N extends keyof T & string>(
    topic: N,
    body: TopicBody<T[N]>,
    options: SendOptions & TransactionOption = {},
  ): Promise<Receipts> {
    const [transaction, rest] = splitTransaction(options);
    this.#engine.assertOpen();
    const accept = this.#acceptor(transaction);
    const publication = new Publication(this.#engine, topic, body, rest);
    try {
      const submitter = new Submitter(
        async (submissions) => (submissions.length > 0 ? accept(publication.seal(submissions)) : []),
        this.#roomFor(transaction),
      );
      const receipts = await this.#queue.sendUpcoming(publication, submitter);
      return publication.byDestination(receipts);
    } catch (error) {
      throw publication.explain(error);
    }
  }

  /** Sends and waits for the reply. Throws `DeliveryError` if the message settles in any other way. */
  async call<N extends Recipient<D>>(
    destination: N,
    body: BodyFor<D, N>,
    options: SendOptions & WaitOptions = {},
  ): Promise<Reply> {
    const { signal, transaction: _, ...sendOptions } = parseOptions(callOptions, options, 'call()');
    signal?.throwIfAborted();
    const message = this.#draft(destination, body, sendOptions);
    const send = async () => (await this.#store([message]))[0] as Receipt;
    const settled = await this.#parts.waits.sent(message.id, send, signal);
    if (settled.summary.state !== 'delivered') throw new DeliveryError(toMessage(settled));
    return settled.reply as Reply;
  }

  /** Resolves when the message is delivered, faulted, superseded or cancelled. */
  async settled(id: string, options: WaitOptions = {}): Promise<Message> {
    const { signal } = parseOptions(waitOptions, options, 'settled()');
    return toMessage(await this.#parts.waits.settled(parseOptions(messageId, id, 'settled()'), signal));
  }

  /** Resolves when every message is settled, or stuck behind a faulted one. */
  async idle(options: WaitOptions = {}): Promise<void> {
    const { signal } = parseOptions(waitOptions, options, 'idle()');
    return this.#queue.query(() => this.#parts.waits.idle(signal));
  }

  /** `undefined` for an id that is unknown or past retention. */
  async get(id: string): Promise<Message | undefined> {
    parseOptions(messageId, id, 'get()');
    const stored = await getMessage(this.#engine, id);
    return stored && toMessage(stored);
  }

  /**
   * What keeps a message from leaving, the most lasting first. It is empty unless the message is pending or retrying.
   * An id that is not stored is an `unknown_message`.
   */
  async whyWaiting(id: string): Promise<Wait[]> {
    parseOptions(messageId, id, 'whyWaiting()');
    return this.#queue.query(() => whyWaiting(this.#engine, id));
  }

  /**
   * The messages of the batch that an attempt left in, by default the latest, this one included. It is empty if that
   * left alone. It looks among the destination's 5,000 messages before this one and the 5,000 after it, so it can find
   * fewer than the attempt's `batch.size`.
   */
  async batchOf(id: string, options: { attempt?: number } = {}): Promise<MessageSummary[]> {
    const { attempt } = parseOptions(batchOfOptions, options, 'batchOf()');
    return batchOf(this.#engine, parseOptions(messageId, id, 'batchOf()'), attempt);
  }

  async list(filter: ListFilter<Name<D>> = {}): Promise<Page<MessageSummary>> {
    const listing = parseOptions(listFilter, filter, 'list()');
    return this.#queue.query(() => listMessages(this.#engine, listing), filter.destination);
  }

  /** An entity's marks, and what holds it. `undefined` for one that nothing is known of. */
  async entity(destination: Name<D>, key: string | number | bigint): Promise<Entity | undefined> {
    const target = { destination, entity: entityText(key) };
    return (await this.#queue.query(() => this.#engine.ask(target, entity, target), destination))[0];
  }

  /** Also counts destinations that have messages in the store but are no longer configured. */
  stats(): Promise<Record<OwnName<D>, DestinationStats>> {
    return this.#queue.query(() => stats(this.#engine));
  }

  /**
   * The dead letters, grouped by destination and cause: the 1,000 largest groups, largest first. Members count for
   * their group, unless one is named.
   */
  async faults(filter: { destination?: Name<D> } = {}): Promise<FaultGroup[]> {
    const { destination } = parseOptions(faultFilter, filter, 'faults()');
    return this.#queue.query(() => faultGroups(this.#engine, destination), destination);
  }

  /**
   * Entities that a faulted message holds: of each destination, the `limit` (20) that have been blocked the longest.
   */
  async blocked(options: { limit?: number } = {}): Promise<Entity[]> {
    const { limit } = parseOptions(blockedOptions, options, 'blocked()');
    return this.#queue.query(() => blockedEntities(this.#engine, limit));
  }

  /** The alerts that stand: up to `limit` (20) of each destination. */
  async stuck(options: { limit?: number } = {}): Promise<Alert[]> {
    const { limit } = parseOptions(blockedOptions, options, 'stuck()');
    return this.#queue.query(() => standingAlerts(this.#engine, limit));
  }

  /**
   * Withdraws a message, and aborts its attempt if one is under way. The receiver may still have applied it. Cancelling
   * twice is harmless, and a delivered or superseded message is an `invalid_state`.
   */
  cancel(id: string): Promise<Tally>;
  /**
   * Cancels every message that matches at the call. Without a `state`, those that are faulted. The work can take
   * several commits, and none of those messages leaves meanwhile.
   */
  cancel(filter: MessageFilter<Name<D>>): Promise<Tally>;
  async cancel(target: string | MessageFilter): Promise<Tally> {
    refuseUnset('cancel()', target);
    const messages = parseTarget(target, 'cancel()');
    return this.#command(cancel, { messages });
  }

  /**
   * Gives faulted messages a fresh set of attempts, and removes an `expiresAt` that has passed. They keep their place,
   * so cannot overwrite anything newer: one that is superseded or out of order is a `stale_message`.
   */
  async redrive(
    target: string | Omit<MessageFilter<Name<D>>, 'state'>,
    options: RedriveOptions = {},
  ): Promise<Tally> {
    const { newKey } = parseOptions(redriveOptions, options, 'redrive()');
    const messages = parseTarget(target, 'redrive()');
    return this.#command(redrive, { messages, newKey });
  }

  /**
   * Sends delivered messages again as new ones. A copy has the original's body, headers, entity and version, its id in
   * `replayOf`, and no delay, expiry or `idempotencyKey`.
   *
   * Of an entity it sends only what is still current, and whatever is sent during the replay is newer. A copy whose
   * original also matches the filter is left out, so that repeating a replay does not double it. What is left out is
   * counted in `refused`, or by id is a `stale_message`.
   *
   * It takes many commits, and those made before a crash or a `backlog_full` stay. If one member's backlog fills up,
   * the error comes once the other members have had their messages.
   */
  async replay(target: string | ReplayFilter<Name<D>>): Promise<Tally> {
    refuseUnset('replay()', target);
    const messages = typeof target === 'string' ? target : parseOptions(replayFilter, target, 'replay()');
    return this.#command(replay, { messages });
  }

  /**
   * Ends the backoff, the `Retry-After` and the breaker's wait that hold waiting messages. A `settleMs` wait stands. A
   * filter without `state` means pending and retrying messages.
   */
  async retryNow(target: string | MessageFilter<Name<D>>): Promise<Tally> {
    const messages = parseTarget(target, 'retryNow()');
    return this.#command(retryNow, { messages });
  }

  /** Settles a message that awaits its callback, with `reply` as a handler would return it. */
  async complete(id: string, reply?: unknown): Promise<CallbackReceipt> {
    if (reply !== undefined) checkBodySize(toPayload(reply).bytes.length);
    return callBack(this.#engine, { id: parseOptions(messageId, id, 'complete()'), outcome: success(reply) });
  }

  /** Faults a message that awaits its callback, as `rejected`. */
  async fail(id: string, fault: string | CallbackFault): Promise<CallbackReceipt> {
    const { reason, ...about } = parseOptions(
      callbackFault,
      typeof fault === 'string' ? { reason: fault } : fault,
      'fail()',
    );
    const { outcome } = reject(reason, about);
    return callBack(this.#engine, { id: parseOptions(messageId, id, 'fail()'), outcome });
  }

  /** Each schedule's last and next run, and what it has skipped. */
  schedules(): Promise<ScheduleStatus[]> {
    return this.#queue.query(() => scheduleStatuses(this.#engine, this.#parts.schedules));
  }

  /** Sends a run of a schedule now, and moves none of its ticks. Its `overlap` applies. A topic gives its first subscriber's receipt. */
  runSchedule(name: string): Promise<Receipt> {
    return this.#manualRuns.run(name, async ({ destination, topic, entity, headers }, body) => {
      const [broker, options] = [this as Broker, { entity, headers } as SendOptions];
      if (topic === undefined) return broker.send(destination, body, options);
      return Object.values(await broker.publish(topic, body, options))[0];
    });
  }

  /** Removes settled messages and their bodies now. Faulted ones go only if `state` names them. */
  async purge(filter: MessageFilter<Name<D>>): Promise<Tally> {
    refuseUnset('purge()', filter);
    const messages = parseOptions(messageFilter, filter, 'purge()');
    return this.#command(purge, { messages });
  }

  /** Writes a consistent copy of the store into a new folder, while work goes on. The copy opens paused. */
  async backup(path: string | URL): Promise<void> {
    const target = parseOptions(folder, path, 'backup()');
    await this.#queue.query(() => this.#engine.flush());
    await this.#engine.read((store) => store.backUp(target));
  }

  /** Resets an entity's version marks: whatever is sent next is newer than all that came before. */
  async forget(destination: Name<D>, key: string | number | bigint): Promise<void> {
    const target = { destination, entity: entityText(key) };
    await this.#queue.command(() => this.#engine.ask(target, forget, target), destination);
  }

  destination(name: OwnName<D>): DestinationControl;
  destination(name: Name<D>): MemberControl;
  destination(name: string): MemberControl {
    return destinationControl(this.#engine, this.#queue, name);
  }

  /** The members of a group that have messages in the store or are paused, in the order of their keys. */
  async members<G extends OwnName<D>>(
    group: G,
    filter: MemberFilter = {},
  ): Promise<Page<MemberStats<`${G}/${string}`>>> {
    const listing = parseOptions(memberFilter, filter, 'members()');
    return this.#queue.query(() => listMembers(this.#engine, group, listing), group);
  }

  /** The topics in this broker's options, with their subscribers. */
  async topics(): Promise<TopicInfo[]> {
    this.#engine.assertOpen();
    return describeTopics(this.#engine.environment);
  }

  /** The replicas that share the database, and who owns each partition. */
  cluster(): Promise<Cluster> {
    return this.#engine.cluster();
  }

  /** Every transition, in order and once it is on disk. Ends when the broker closes. */
  transitions(filter: TransitionFilter<Name<D>> = {}): AsyncIterableIterator<Transition> {
    const { after, ...rest } = parseOptions(transitionFilter, filter, 'transitions()');
    const start = this.#parts.feed.start(after, rest.destination);
    return subscribe({ ...rest, ...this.#engine.withGroup({ destination: rest.destination }) }, (signal) =>
      this.#parts.feed.read(start, signal),
    );
  }

  /** A listener that throws harms nothing: its error goes to the `error` listeners. */
  on<Event extends keyof BrokerEvents>(event: Event, listener: Listener<Event>): this {
    parseOptions(eventName, event, 'on()');
    this.#parts.listeners.of[event].add(listener);
    return this;
  }

  off<Event extends keyof BrokerEvents>(event: Event, listener: Listener<Event>): this {
    parseOptions(eventName, event, 'off()');
    this.#parts.listeners.of[event].delete(listener);
    return this;
  }

  /** Serves the HTTP API and the WebSocket stream on a port of their own. */
  listen(options: ListenOptions = {}): Promise<Listening> {
    return this.#serving.listen(this, this.#parts, options);
  }

  /** The same routes, as handlers for the app's own server. */
  mount(options: MountOptions = {}): Promise<Mount> {
    return this.#serving.mount(this, this.#parts, options);
  }

  /**
   * Waits up to `graceMs` (5 s) for attempts that are under way, then aborts them with the code `closed`. Their outcome
   * is that of a timeout.
   */
  async close(options: { graceMs?: number } = {}): Promise<void> {
    const { graceMs } = parseOptions(closeOptions, options, 'close()');
    await this.#queue.command(() => this.#engine.close(graceMs));
    await Promise.all([...this.#parts.servers].map((server) => server.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Runs an operator's command after the earlier calls that may be about the same messages. */
  #command<Args extends Chosen>(command: Operation<Args, Tally>, args: Args): Promise<Tally> {
    const about = typeof args.messages === 'string' ? undefined : args.messages.destination;
    return this.#queue.command(() => runCommand(this.#engine, command, args), about);
  }

  #draft(name: string, body: unknown, options: unknown): Draft {
    this.#engine.assertOpen();
    return draftFor(this.#engine, name, body, options);
  }

  #store(drafts: Draft[], transaction?: Transaction): Promise<Receipt[]> {
    return this.#queue.send(drafts, new Submitter(this.#acceptor(transaction), this.#roomFor(transaction)));
  }

  /** A transaction can wait for another's locks, so it must hold nothing that the other's sends wait for. */
  #roomFor(transaction: Transaction | undefined): ByteSemaphore | undefined {
    return transaction ? undefined : this.#writing;
  }

  #acceptor(transaction: Transaction | undefined): (submissions: Submission[]) => Promise<Receipt[]> {
    if (!transaction) return traceSend((submissions) => this.#engine.send(submissions));
    const { sendIn } = this.#parts;
    if (!sendIn)
      throw invalidOption(
        'send()',
        'a transaction needs the store in the same database: give openBroker store: postgres({ url })',
      );
    return traceSend((submissions) => sendIn(transaction, submissions));
  }
}

function splitTransaction(options: unknown): [Transaction | undefined, unknown] {
  if (typeof options !== 'object' || options === null || !('transaction' in options))
    return [undefined, options];
  const { transaction, ...rest } = options;
  return [parseOptions(transactionOption, { transaction }, 'send()').transaction, rest];
}

/** A command is about the message with an id, or about all that match a filter. */
function parseTarget(target: unknown, where: string): string | Criteria {
  return typeof target === 'string' ? target : parseOptions(messageFilter, target, where);
}
