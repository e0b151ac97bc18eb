import type { MessageState } from '../machines/message.js';
import { BulkCommand } from './commands/bulk.js';
import { callBack } from './commands/callbacks.js';
import { type DestinationControl, destinationControl } from './commands/destination-control.js';
import { SendQueue } from './commands/send-queue.js';
import type { Engine } from './engine/engine.js';
import type { Sequencer } from './engine/entity/sequencer.js';
import { find } from './engine/inputs/find.js';
import { cancel, decideOn, redrive, retryNow } from './engine/inputs/operator.js';
import {
  batch,
  blockedOptions,
  callbackFault,
  callOptions,
  eventName,
  messageId,
  redriveOptions,
  waitOptions,
} from './input/arguments.js';
import { listFilter, messageFilter, transitionFilter } from './input/filters.js';
import { type Draft, draft, type Submission } from './input/submission.js';
import { purge } from './maintenance/purge.js';
import type {
  BatchItem,
  BodyOf,
  CallbackFault,
  CallbackReceipt,
  Name,
  SendOptions,
  Tally,
} from './model/api.js';
import { entityText } from './model/entity.js';
import { DeliveryError, mapBatch } from './model/errors.js';
import type {
  ListFilter,
  MessageFilter,
  RedriveOptions,
  TransitionFilter,
  WaitOptions,
} from './model/filters.js';
import { refuseUnset } from './model/filters.js';
import type { Alert } from './model/health.js';
import type {
  DestinationStats,
  Entity,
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
import { search } from './queries/list.js';
import {
  blockedEntities,
  describeEntity,
  faultGroups,
  loadMessage,
  standingAlerts,
  statsOf,
  summarise,
  toMessage,
} from './queries/views.js';
import type { Waits } from './queries/waits.js';
import type { Schedules } from './schedules/schedules.js';
import type { Listening } from './server/listen.js';
import type { Mount } from './server/mount.js';
import type { ListenOptions, MountOptions } from './server/options.js';
import { backUp } from './store/level/copy.js';
import type { Feed } from './stream/feed.js';
import type { BrokerEvents, Listener, Listeners } from './stream/listeners.js';
import type { MachineStats } from './stream/machine-stats.js';
import type { Destinations } from './transports/destination.js';
import { reject, success } from './transports/handler.js';

export interface BrokerParts {
  engine: Engine;
  feed: Feed;
  machineStats: MachineStats;
  waits: Waits;
  listeners: Listeners;
  schedules: Schedules;
  /** Servers that close with the broker. */
  servers: Set<{ close(): Promise<void> }>;
}

/** What `openBroker` returns. `Broker<typeof destinations>` checks names and bodies, and a bare `Broker` is any. */
export class Broker<out D extends Destinations = Destinations> implements AsyncDisposable {
  readonly #engine: Engine;
  readonly #parts: BrokerParts;
  readonly #queue: SendQueue;

  constructor(parts: BrokerParts) {
    this.#engine = parts.engine;
    this.#parts = parts;
    this.#queue = new SendQueue(parts.engine);
  }

  /** Resolves once the message is on disk. A string or bytes are forwarded exactly; anything else as JSON. */
  async send<N extends Name<D>>(
    destination: N,
    body: BodyOf<D[N]>,
    options: SendOptions = {},
  ): Promise<Receipt> {
    const [receipt] = await this.#store([this.#draft(destination, body, options)]);
    return receipt as Receipt;
  }

  /** Accepts all of the messages in one commit, or none of them. */
  async sendMany<N extends Name<D>>(messages: readonly BatchItem<D, N>[]): Promise<Receipt[]> {
    const drafts = mapBatch(
      parseOptions(batch, messages, 'sendMany()'),
      ({ destination, body, ...options }) => this.#draft(destination, body, options),
    );
    return this.#store(drafts);
  }

  /** Sends and waits for the reply. Throws `DeliveryError` if the message settles in any other way. */
  async call<N extends Name<D>>(
    destination: N,
    body: BodyOf<D[N]>,
    options: SendOptions & WaitOptions = {},
  ): Promise<Reply> {
    const { signal, ...sendOptions } = parseOptions(callOptions, options, 'call()');
    signal?.throwIfAborted();
    const settled = await this.#queue.send([this.#draft(destination, body, sendOptions)], (submissions) =>
      this.#parts.waits.settled((this.#accept(submissions)[0] as Receipt).id, signal),
    );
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
    return this.#queue.look(() => this.#parts.waits.idle(signal));
  }

  /** `undefined` for an id that is unknown or past retention. */
  async get(id: string): Promise<Message | undefined> {
    parseOptions(messageId, id, 'get()');
    const stored = await this.#engine.read(() => loadMessage(this.#engine.runtime, id));
    return stored && toMessage(stored);
  }

  async list(filter: ListFilter<Name<D>> = {}): Promise<Page<MessageSummary>> {
    const listing = parseOptions(listFilter, filter, 'list()');
    const page = async () => {
      const { items, cursor } = await search(this.#engine, listing);
      return { items: items.map((record) => summarise(this.#engine.runtime, record)), cursor };
    };
    return this.#queue.look(() => this.#engine.read(page));
  }

  /** An entity's marks, and what holds it. `undefined` for one that nothing is known of. */
  entity(destination: Name<D>, key: string | number | bigint): Promise<Entity | undefined> {
    return this.#look(() => describeEntity(this.#sequencer(destination, key)));
  }

  /** Also counts destinations that have messages in the store but are no longer configured. */
  stats(): Promise<Record<Name<D>, DestinationStats>> {
    return this.#look(() =>
      Object.fromEntries(this.#engine.destinations.map((each) => [each.name, statsOf(each)])),
    ) as Promise<Record<Name<D>, DestinationStats>>;
  }

  /** The dead letters, grouped by destination and cause. */
  faults(): Promise<FaultGroup[]> {
    return this.#look(() => faultGroups(this.#engine.destinations));
  }

  /** Entities that a faulted message holds: up to `limit` (20) of each destination. */
  async blocked(options: { limit?: number } = {}): Promise<Entity[]> {
    const { limit } = parseOptions(blockedOptions, options, 'blocked()');
    return this.#look(() => blockedEntities(this.#engine.destinations, limit));
  }

  /** The alerts that stand: up to `limit` (20) of each destination. */
  async stuck(options: { limit?: number } = {}): Promise<Alert[]> {
    const { limit } = parseOptions(blockedOptions, options, 'stuck()');
    return this.#look(() => standingAlerts(this.#engine.destinations, limit));
  }

  /** Withdraws a message, and aborts its attempt if one is under way. The receiver may still have applied it. */
  cancel(id: string): Promise<Tally>;
  /** Cancels every message that matches. Without a `state`, those that are faulted. */
  cancel(filter: MessageFilter<Name<D>>): Promise<Tally>;
  async cancel(target: string | MessageFilter): Promise<Tally> {
    refuseUnset('cancel()', target);
    if (typeof target !== 'string') return this.#bulk(target, 'cancel()', (bulk) => bulk.cancel());
    return this.#single(target, (id) => cancel(this.#engine, id));
  }

  /** Gives faulted messages a fresh set of attempts. They keep their place, so cannot overwrite anything newer. */
  async redrive(
    target: string | Omit<MessageFilter<Name<D>>, 'state'>,
    options: RedriveOptions = {},
  ): Promise<Tally> {
    const { newKey } = parseOptions(redriveOptions, options, 'redrive()');
    const command = (id: string): void => redrive(this.#engine, id, newKey);
    return typeof target === 'string'
      ? this.#single(target, command)
      : this.#bulk(target, 'redrive()', (bulk) => bulk.run(command));
  }

  /** Ends the backoff, the `Retry-After` and the breaker's wait that hold waiting messages. A `settleMs` wait stands. */
  async retryNow(target: string | MessageFilter<Name<D>>): Promise<Tally> {
    const command = (id: string): void => retryNow(this.#engine, id);
    if (typeof target === 'string') return this.#single(target, command);
    return this.#bulk(target, 'retryNow()', (bulk) => bulk.run(command), ['pending', 'retrying']);
  }

  /** Settles a message that awaits its callback, with `reply` as a handler would return it. */
  async complete(id: string, reply?: unknown): Promise<CallbackReceipt> {
    if (reply !== undefined) checkBodySize(toPayload(reply).bytes.length);
    return callBack(this.#engine, parseOptions(messageId, id, 'complete()'), success(reply));
  }

  /** Faults a message that awaits its callback, as `rejected`. */
  async fail(id: string, fault: string | CallbackFault): Promise<CallbackReceipt> {
    const { reason, ...about } = parseOptions(
      callbackFault,
      typeof fault === 'string' ? { reason: fault } : fault,
      'fail()',
    );
    const { outcome } = reject(reason, about);
    return callBack(this.#engine, parseOptions(messageId, id, 'fail()'), outcome);
  }

  /** Each schedule's last and next run, and what it has skipped. */
  schedules(): Promise<ScheduleStatus[]> {
    return this.#look(() => this.#parts.schedules.status());
  }

  /** Removes settled messages and their bodies now. Faulted ones go only if `state` names them. */
  async purge(filter: MessageFilter<Name<D>>): Promise<Tally> {
    refuseUnset('purge()', filter);
    const criteria = parseOptions(messageFilter, filter, 'purge()');
    return this.#queue.after(() => purge(this.#engine, criteria));
  }

  /** Writes a consistent copy of the store into a new folder, while work goes on. The copy opens paused. */
  async backup(path: string | URL): Promise<void> {
    const target = parseOptions(folder, path, 'backup()');
    await this.#look(() => {});
    await this.#engine.read(() => backUp(this.#engine.ledger.store, target));
  }

  /** Resets an entity's version marks: whatever is sent next is newer than all that came before. */
  forget(destination: Name<D>, key: string | number | bigint): Promise<void> {
    return this.#queue.after(() => this.#engine.decide(() => this.#sequencer(destination, key).forget()));
  }

  destination(name: Name<D>): DestinationControl {
    return destinationControl(this.#engine, name);
  }

  /** Every transition, in order and once it is on disk. Ends when the broker closes. */
  transitions(filter: TransitionFilter<Name<D>> = {}): AsyncIterableIterator<Transition> {
    const { after, ...rest } = parseOptions(transitionFilter, filter, 'transitions()');
    const start = this.#parts.feed.start(after, rest.destination);
    return subscribe(rest, (signal) => this.#parts.feed.read(start, signal));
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
  async listen(options: ListenOptions = {}): Promise<Listening> {
    const { listen } = await import('./server/listen.js');
    return listen(this, this.#parts, options);
  }

  /** The same routes, as handlers for the app's own server. */
  async mount(options: MountOptions = {}): Promise<Mount> {
    const { mount } = await import('./server/mount.js');
    return mount(this, this.#parts, options);
  }

  /** Waits up to `graceMs` (5 s) for attempts that are under way, then aborts them; they are retried on reopening. */
  async close(options: { graceMs?: number } = {}): Promise<void> {
    const { graceMs } = parseOptions(closeOptions, options, 'close()');
    await this.#queue.after(() => this.#engine.close(graceMs));
    await Promise.all([...this.#parts.servers].map((server) => server.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #draft(name: string, body: unknown, options: unknown): Draft {
    this.#engine.assertOpen();
    return draft(name, this.#engine.runtime.definition(name), body, options, this.#engine.clock.now());
  }

  #store(drafts: Draft[]): Promise<Receipt[]> {
    return this.#queue.send(drafts, (submissions) => {
      const receipts = this.#accept(submissions);
      return this.#engine.committed().then(() => receipts);
    });
  }

  #accept(submissions: Submission[]): Receipt[] {
    return this.#engine.decideNow(() =>
      this.#engine.runtime.intake.accept(mapBatch(submissions, (each) => this.#withRelatedKey(each))),
    );
  }

  /** A follow-on operation names a message by its id, and the receiver knows it by its wire key. */
  #withRelatedKey(submission: Submission): Submission {
    const { relatesTo } = submission;
    if (relatesTo === undefined || relatesTo.includes(':')) return submission;
    return { ...submission, relatesTo: find(this.#engine, relatesTo)[0].key };
  }

  #look<Result>(query: () => Result): Promise<Result> {
    return this.#queue.look(() => this.#engine.decide(query));
  }

  #sequencer(destination: string, key: unknown): Sequencer {
    return this.#engine.destination(destination).peek(entityText(key));
  }

  #bulk(
    filter: unknown,
    where: string,
    run: (bulk: BulkCommand) => Promise<Tally>,
    byDefault: MessageState[] = ['faulted'],
  ): Promise<Tally> {
    const { state = byDefault, ...criteria } = parseOptions(messageFilter, filter, where);
    return this.#queue.after(() => run(new BulkCommand(this.#engine, { ...criteria, state })));
  }

  async #single(id: string, command: (id: string) => void): Promise<Tally> {
    await this.#queue.after(() => decideOn(this.#engine, [id], () => command(id)));
    return { count: 1, refused: 0 };
  }
}
