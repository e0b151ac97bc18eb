import type { MessageState } from '../../machines/message.js';
import type { CallbackEndpoint, EngineListener, Served } from '../engine/engine.js';
import type { OwnedDestination, PartitionEngine } from '../engine/partition-engine.js';
import { withoutContext } from '../model/context.js';
import { quote } from '../model/errors.js';
import type { Alert, Warning } from '../model/health.js';
import type { Transition } from '../model/message.js';

/** How long a host may take to call `listen` after its first send, before it gets a warning. */
const ENDPOINT_GRACE_MS = 5000;
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/**
 * Notices what a person should know of, and tells each thing once for each destination or group. A warning has codes and
 * names only, since the text of a failure can quote a body.
 */
export class Warnings implements EngineListener {
  readonly #engine: PartitionEngine;
  readonly #tell: (warning: Warning) => void;
  /** The warnings that have been given. The partitions of a replica share the set. */
  readonly #told: Set<string>;
  readonly #openedPaused: Set<string>;
  #isFirstRound = true;
  #hasCheckedUrl = false;
  #cancelTimer: (() => void) | undefined;

  constructor(engine: PartitionEngine, tell: (warning: Warning) => void, told: Set<string>) {
    this.#told = told;
    this.#engine = engine;
    this.#tell = tell;
    this.#openedPaused = new Set(
      engine.destinations.filter(({ state }) => state === 'paused').map(({ name }) => name),
    );
  }

  committed(transitions: readonly Transition[], alerts: readonly Alert[]): void {
    // By now whoever opened the broker has had the chance to listen.
    if (this.#isFirstRound) this.#checkStored();
    this.#isFirstRound = false;
    for (const transition of transitions) {
      if (isFailure(transition)) this.#failed(transition);
      if (transition.to === 'awaiting' && !this.#hasCheckedUrl) this.#checkUrl(transition.destination);
    }
    for (const alert of alerts) if (alert.type === 'stuck') this.#stuck(alert);
    this.#checkEndpoint();
  }

  stopped(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }

  #checkStored(): void {
    for (const destination of this.#engine.destinations) {
      const { name, isDelivered, state, stranded: count } = destination;
      if (isDelivered && state === 'paused' && this.#openedPaused.has(name)) {
        const message = `${quote(name)} is paused, by an operator or because the store is a restored copy. Nothing is sent there until it is resumed.`;
        this.#once('destination_paused', name, message);
      }
      // On a shared store it may be among another replica's, which the caretaker knows.
      if (count === 0 || this.#engine.placement) continue;
      const message = `The store holds ${count} unsettled or faulted messages for ${quote(name)}, which is not among the destinations. Configure it again, or cancel them.`;
      this.#once('destination_missing', name, message);
    }
  }

  #failed({ id, destination, to, reason = 'failed' }: Transition): void {
    if (this.#hasTold('delivery_failed', destination)) return;
    const message = `Message ${id} to ${quote(destination)} is ${to} (${quote(reason)}). Its ${reason.startsWith('refused') ? 'fault says' : 'attempts say'} why. Later failures there show in the stats and the stream.`;
    this.#once('delivery_failed', destination, message);
  }

  /** Every alert for a whole destination gives a warning. Entities and members can be many, so only the first of theirs does. */
  #stuck({ destination, entity, id, since, lastFailure }: Alert): void {
    const own = entity === undefined ? id && `message ${id}` : `entity ${quote(entity)}`;
    const cause = lastFailure ? ` The last failure was ${quote(lastFailure.code)}.` : '';
    const message = `Delivery ${own ? `of ${own} ` : ''}to ${quote(destination)} has been stuck since ${new Date(since).toISOString()}.${cause}`;
    if (own || this.#engine.destination(destination).isGroup) this.#once('stuck', destination, message);
    else this.#tell({ code: 'stuck', destination, message });
  }

  #checkEndpoint(): void {
    const { callbacks, clock } = this.#engine.environment;
    if (this.#cancelTimer || !callbacks.baseUrl || callbacks.servers.size > 0) return;
    if (this.#unserved().length === 0) return;
    // The timer keeps the process alive, or a program that only waits for such a message would end without a word.
    this.#cancelTimer = clock.setTimer(ENDPOINT_GRACE_MS, () => {
      this.#cancelTimer = undefined;
      for (const { name } of this.#unserved()) {
        const message = `Messages to ${quote(name)} wait until the callback endpoint is served. Call listen() or mount().`;
        this.#once('endpoint_not_served', name, message);
      }
    });
  }

  #unserved(): OwnedDestination[] {
    return this.#engine.destinations.filter(
      (each) =>
        each.needsEndpoint &&
        countIn(each, ['pending', 'retrying']) > 0 &&
        !this.#hasTold('endpoint_not_served', each.name),
    );
  }

  #checkUrl(destination: string): void {
    this.#hasCheckedUrl = true;
    // The user's function runs apart from the round. If it throws, the attempts report that.
    Promise.resolve()
      .then(() => withoutContext(() => misdirection(this.#engine.environment.callbacks)))
      .then((message) => message && this.#once('callback_url_not_served', destination, message))
      .catch(() => {});
  }

  #hasTold(code: Warning['code'], destination: string): boolean {
    return this.#told.has(this.#keyOf(code, destination));
  }

  #keyOf(code: Warning['code'], destination: string): string {
    return `${code} ${this.#engine.destination(destination).name}`;
  }

  #once(code: Warning['code'], destination: string, message: string): void {
    if (this.#hasTold(code, destination)) return;
    this.#told.add(this.#keyOf(code, destination));
    this.#tell({ code, destination, message });
  }
}

function countIn(destination: OwnedDestination, states: MessageState[]): number {
  const { counts } = destination.status();
  return states.reduce((sum, state) => sum + counts[state], 0);
}

/** An attempt that a deploy cut off is made again as a matter of course, and `retryAfter()` is no failure. */
function isFailure({ to, reason = '' }: Transition): boolean {
  return (
    to === 'faulted' ||
    (to === 'retrying' && !['closed', 'crash', 'lease_lapsed', 'retry_after'].includes(reason))
  );
}

/** What is wrong with a `callbackUrl` on this machine that leads to none of the broker's servers. */
function misdirection({ baseUrl, servers }: CallbackEndpoint): string | undefined {
  if (!baseUrl || servers.size === 0) return undefined;
  const address = baseUrl();
  const url = new URL(address);
  const path = url.pathname.replace(/\/$/, '');
  const leadsTo = ({ port, prefix }: Served) => path === prefix && (!port || port === Number(url.port || 80));
  if (!LOOPBACK.includes(url.hostname) || [...servers].some(leadsTo)) return undefined;
  const places = [...servers].map(({ port, prefix }) =>
    port ? `on port ${port}` : `under ${prefix || '/'}`,
  );
  return `callbackUrl is ${address}, but callbacks are served ${places.join(' and ')}. Unless a proxy forwards them, none will arrive.`;
}
