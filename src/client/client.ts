import type {
  Accepting,
  BatchItem,
  BodyFor,
  CallbackFault,
  CallbackReceipt,
  Catalogue,
  Name,
  OwnName,
  Recipient,
  SendOptions,
  Tally,
} from '../model/api.js';
import { DeliveryError } from '../model/delivery-error.js';
import { entityText } from '../model/entity.js';
import { codeOf, type ErrorCode, invalidOption, LastwordError, mapBatch } from '../model/errors.js';
import type {
  ListFilter,
  MemberFilter,
  MessageFilter,
  RedriveOptions,
  ReplayFilter,
  WaitOptions,
} from '../model/filters.js';
import { refuseUnset } from '../model/filters.js';
import type { Alert } from '../model/health.js';
import {
  type DestinationStats,
  type Entity,
  isSettled,
  type MemberStats,
  type Message,
  type MessageSummary,
  type Page,
  type Receipt,
  type ScheduleStatus,
  type Transition,
} from '../model/message.js';
import type { Activity, FaultGroup, MachinesSummary } from '../model/overview.js';
import type { Reply } from '../model/reply.js';
import { subscribe } from '../model/subscription.js';
import type { Receipts, TopicBody, TopicTypes } from '../model/topic.js';
import type { Cluster, TopicInfo } from '../model/topology.js';
import type { Wait } from '../model/wait.js';
import { fromWireMessage, type Permission, type WireMessage } from '../model/wire.js';
import { checkId, checkNames } from './arguments.js';
import { type Call, type ClientOptions, Connection, path } from './connection.js';
import { type RemoteDestination, type RemoteMember, remoteDestination } from './destination.js';
import { encodeItem, encodeReply } from './encode.js';
import { type MachinesWatch, type RemoteFilter, StreamReader } from './follow.js';
import { Outbox } from './outbox.js';
import { poll } from './poll.js';
import { AbortScopes } from './scopes.js';

const STREAM_OPTIONS = ['after', 'destination', 'entity', 'id', 'state', 'signal', 'onGap', 'onConnection'];
/** The last segment of each command's route. */
const ACTIONS = {
  cancel: 'cancel',
  redrive: 'redrive',
  replay: 'replay',
  purge: 'purge',
  retryNow: 'retry-now',
} as const;

/**
 * A client of a broker's server. With `typeof destinations` and `typeof topics` as its types, names and bodies are checked.
 * It makes no request until a method is called. A sender's token allows `send`, `sendMany`, `publish`, `call`, `settled`,
 * `get` and `stored`. In a browser, replies are decoded by its own `TextDecoder`, so a bundle holds no encoding tables.
 */
export function connect<
  D extends Catalogue = Record<string, Accepting<unknown>>,
  T extends TopicTypes = TopicTypes,
>(options: ClientOptions): Client<D, T> {
  if (options instanceof Promise) throw invalidOption('connect()', 'the options are a promise: await it');
  return new Client(new Connection(options));
}

/** The embedded broker's methods, over HTTP. */
export class Client<
  D extends Catalogue = Record<string, Accepting<unknown>>,
  T extends TopicTypes = TopicTypes,
> {
  readonly #connection: Connection;
  readonly #scopes = new AbortScopes();
  readonly #outbox = new Outbox(async (route, body, signal) => {
    await this.#streamsStarted;
    return this.#connection.exchange('POST', route, { body, signal });
  });
  /** Requests wait for this, so that a stream which starts "now" cannot miss the transitions of a later call. */
  #streamsStarted: Promise<unknown> = Promise.resolve();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /**
   * It leaves at once, unless an earlier send to the same destination still waits for its receipt. Those that wait share a
   * request of up to 1,000 messages and about 4 MB. If it fails as `unreachable`, the message may have been accepted. An
   * `idempotencyKey` makes a repeat safe.
   */
  async send<N extends Recipient<D>>(
    destination: N,
    body: BodyFor<D, N>,
    options: SendOptions = {},
  ): Promise<Receipt> {
    return this.#outbox.send(destination, encodeItem({ ...options, destination, body }));
  }

  async sendMany(messages: readonly BatchItem<D>[]): Promise<Receipt[]> {
    if (!Array.isArray(messages)) throw invalidOption('sendMany()', 'expected an array of messages');
    return this.#request('POST', '/messages', { body: `[${mapBatch(messages, encodeItem).join(',')}]` });
  }

  async publish<N extends keyof T & string>(
    topic: N,
    body: TopicBody<T[N]>,
    options: SendOptions = {},
  ): Promise<Receipts> {
    return this.#request('POST', path`/topics/${topic}/publish`, { body: encodeItem({ ...options, body }) });
  }

  async call<N extends Recipient<D>>(
    destination: N,
    body: BodyFor<D, N>,
    { signal, ...options }: SendOptions & WaitOptions = {},
  ): Promise<Reply> {
    const message = await this.#scopes.run(signal, async (ended) => {
      const { id } = await this.#outbox.send(
        destination,
        encodeItem({ ...options, destination, body }),
        ended,
      );
      const ask = this.#longPoller<WireMessage>(path`/messages/${id}`, ended);
      return fromWireMessage(await poll(ask, hasSettled, ended));
    });
    if (message.state !== 'delivered') throw new DeliveryError(message);
    return message.reply as Reply;
  }

  /** Once the broker has answered, the wait outlasts its restarts. */
  async settled(id: string, options: WaitOptions = {}): Promise<Message> {
    checkId('settled()', id);
    checkNames('settled()', options, ['signal']);
    return fromWireMessage(await this.#wait(path`/messages/${id}`, hasSettled, options.signal));
  }

  async idle(options: WaitOptions = {}): Promise<void> {
    checkNames('idle()', options, ['signal']);
    await this.#wait<{ idle: boolean }>('/idle', ({ idle }) => idle, options.signal);
  }

  async get(id: string): Promise<Message | undefined> {
    const message = await this.stored(id);
    return message && fromWireMessage(message);
  }

  /** The message as the HTTP API gives it: plain JSON, with its body and reply byte for byte. */
  async stored(id: string): Promise<WireMessage | undefined> {
    checkId('get()', id);
    return this.#request<WireMessage>('GET', path`/messages/${id}`).catch(undefinedOn('unknown_message'));
  }

  /** The message without its body and reply, as `list` gives it. */
  async summary(id: string): Promise<MessageSummary | undefined> {
    checkId('summary()', id);
    return this.#request<MessageSummary>('GET', path`/messages/${id}/summary`).catch(
      undefinedOn('unknown_message'),
    );
  }

  async whyWaiting(id: string): Promise<Wait[]> {
    checkId('whyWaiting()', id);
    return this.#request('GET', path`/messages/${id}/waits`);
  }

  async batchOf(id: string, options: { attempt?: number } = {}): Promise<MessageSummary[]> {
    checkId('batchOf()', id);
    return this.#request('GET', path`/messages/${id}/batch`, { query: options });
  }

  list(filter: ListFilter<Name<D>> = {}): Promise<Page<MessageSummary>> {
    return this.#request('GET', '/messages', { query: filter });
  }

  async entity(destination: Name<D>, key: string | number | bigint): Promise<Entity | undefined> {
    const query = { key: entityText(key) };
    return this.#request<Entity>('GET', path`/destinations/${destination}/entity`, { query }).catch(
      undefinedOn('not_found'),
    );
  }

  faults(filter: { destination?: Name<D> } = {}): Promise<FaultGroup[]> {
    return this.#request('GET', '/faults', { query: filter });
  }

  blocked(options: { limit?: number } = {}): Promise<Entity[]> {
    return this.#request('GET', '/blocked', { query: options });
  }

  stuck(options: { limit?: number } = {}): Promise<Alert[]> {
    return this.#request('GET', '/stuck', { query: options });
  }

  /** The outcomes of attempts over the last ten minutes. */
  activity(): Promise<Activity> {
    return this.#request('GET', '/activity');
  }

  schedules(): Promise<ScheduleStatus[]> {
    return this.#request('GET', '/schedules');
  }

  async runSchedule(name: string): Promise<Receipt> {
    return this.#request('POST', path`/schedules/${name}/run`);
  }

  stats(): Promise<Record<OwnName<D>, DestinationStats>> {
    return this.#request('GET', '/stats');
  }

  /** What this client's token allows. */
  async permission(): Promise<Permission> {
    return (await this.#request<{ permission: Permission }>('GET', '/access')).permission;
  }

  async complete(id: string, reply?: unknown): Promise<CallbackReceipt> {
    checkId('complete()', id);
    return this.#request('POST', path`/messages/${id}/complete`, encodeReply(reply));
  }

  async fail(id: string, fault: string | CallbackFault): Promise<CallbackReceipt> {
    checkId('fail()', id);
    const body = JSON.stringify(typeof fault === 'string' ? { reason: fault } : { ...fault });
    return this.#request('POST', path`/messages/${id}/fail`, { body });
  }

  async cancel(target: string | MessageFilter<Name<D>>): Promise<Tally> {
    refuseUnset('cancel()', target);
    return this.#command('cancel', target);
  }

  redrive(
    target: string | Omit<MessageFilter<Name<D>>, 'state'>,
    options: RedriveOptions = {},
  ): Promise<Tally> {
    return this.#command('redrive', target, options);
  }

  async replay(target: string | ReplayFilter<Name<D>>): Promise<Tally> {
    refuseUnset('replay()', target);
    return this.#command('replay', target);
  }

  retryNow(target: string | MessageFilter<Name<D>>): Promise<Tally> {
    return this.#command('retryNow', target);
  }

  async purge(filter: MessageFilter<Name<D>>): Promise<Tally> {
    refuseUnset('purge()', filter);
    if (typeof filter !== 'object') throw invalidOption('purge()', 'expected a filter');
    return this.#command('purge', filter);
  }

  /** `path` is on the broker's machine. */
  async backup(path: string): Promise<void> {
    await this.#request('POST', '/backup', { body: JSON.stringify({ path }) });
  }

  async forget(destination: Name<D>, key: string | number | bigint): Promise<void> {
    await this.#request('DELETE', path`/destinations/${destination}/entity`, {
      query: { key: entityText(key) },
    });
  }

  async members<G extends OwnName<D>>(
    group: G,
    filter: MemberFilter = {},
  ): Promise<Page<MemberStats<`${G}/${string}`>>> {
    return this.#request('GET', path`/destinations/${group}/members`, { query: filter });
  }

  topics(): Promise<TopicInfo[]> {
    return this.#request('GET', '/topics');
  }

  cluster(): Promise<Cluster> {
    return this.#request('GET', '/cluster');
  }

  destination(name: OwnName<D>): RemoteDestination;
  destination(name: Name<D>): RemoteMember;
  destination(name: string): RemoteMember {
    return remoteDestination(name, this.#request.bind(this));
  }

  /**
   * Reconnects and resumes by itself, so each transition is seen once and in order. Ends on `close`. A connection that is
   * silent for 45 s counts as lost, and the waits between tries grow from 0.1 to 5 s. It throws `upgrade_required` after
   * three tries that a proxy does not pass on. A loop that is 50,000 transitions behind is disconnected until it catches up.
   */
  transitions(filter: RemoteFilter<Name<D>> = {}): AsyncIterableIterator<Transition> {
    checkNames('transitions()', filter, STREAM_OPTIONS);
    // Only the broker can tell a group from a destination, and it has applied that part of the filter.
    return subscribe({ ...filter, destination: undefined }, (ended) => {
      const reader = new StreamReader(this.#connection, filter, this.#scopes.open(ended).signal);
      if (filter.after === undefined)
        this.#streamsStarted = Promise.all([this.#streamsStarted, reader.started]).then(() => {});
      return reader.batches();
    });
  }

  /**
   * Calls `onSummary` twice a second with a summary of all three machines, across reconnections. Resolves when the
   * watch ends.
   */
  async watchMachines(watch: MachinesWatch): Promise<void> {
    checkNames('watchMachines()', watch, ['onSummary', 'onConnection', 'signal']);
    await this.#scopes.run(watch.signal, (ended) =>
      new StreamReader(this.#connection, watch, ended).batches().next(),
    );
  }

  /** The `counts` that `watchMachines` gives, once and without a WebSocket. */
  async machineCounts(options: WaitOptions = {}): Promise<MachinesSummary['counts']> {
    checkNames('machineCounts()', options, ['signal']);
    return this.#request('GET', '/machines', options);
  }

  /** Ends this client's streams, and rejects its waits with `broker_closed`. The broker carries on. */
  close(): void {
    this.#scopes.abortAll(new LastwordError('broker_closed', 'The client was closed.'));
  }

  async #request<Result>(method: string, route: string, call?: Call): Promise<Result> {
    await this.#streamsStarted;
    return this.#connection.request(method, route, call);
  }

  async #command(
    method: keyof typeof ACTIONS,
    target: string | MessageFilter,
    query?: object,
  ): Promise<Tally> {
    const action = ACTIONS[method];
    if (typeof target === 'string')
      return this.#request('POST', path`/messages/${target}/${action}`, { query });
    if (typeof target !== 'object' || target === null)
      throw invalidOption(`${method}()`, 'expected the id of a message, or a filter');
    const entity = target.entity === undefined ? undefined : entityText(target.entity);
    return this.#request('POST', `/messages/${action}`, {
      query,
      body: JSON.stringify({ ...target, entity }),
    });
  }

  /**
   * The first request is not retried, since no answer at that point more likely means a wrong address than a
   * restart.
   */
  #wait<Result>(
    route: string,
    isDone: (result: Result) => boolean,
    signal: AbortSignal | undefined,
  ): Promise<Result> {
    return this.#scopes.run(signal, async (ended) => {
      const ask = this.#longPoller<Result>(route, ended);
      const first = await ask(0);
      return isDone(first) ? first : poll(ask, isDone, ended);
    });
  }

  #longPoller<Result>(route: string, signal: AbortSignal): (waitMs: number) => Promise<Result> {
    return (wait) => this.#request('GET', route, { query: { wait }, signal });
  }
}

const hasSettled = ({ state }: WireMessage): boolean => isSettled(state);

function undefinedOn(code: ErrorCode): (error: unknown) => undefined {
  return (error) => {
    if (codeOf(error) !== code) throw error;
    return undefined;
  };
}
