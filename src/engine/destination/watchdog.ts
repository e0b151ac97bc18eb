import type { Alert } from '../../model/health.js';
import type { Budget } from '../base/budget.js';
import type { Needs } from '../base/needs.js';
import type { Sleeper } from '../base/scheduler.js';
import { type SortedSet, sortedSet } from '../base/sorted.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import type { Breaker } from './breaker.js';
import type { DestinationCore } from './destination-core.js';
import type { Troubles } from './troubles.js';

type WatchdogHost = DestinationCore & { readonly breaker: Breaker; readonly troubles: Troubles };
type Queue = SortedSet<Message>;

/** A destination's partitions become overdue together. Each waits long enough to hear of an alert from the one before. */
const STAGGER_MS = 250;

const byAge = (): Queue => sortedSet((a, b) => a.since - b.since || a.arrival - b.arrival);
const firstSince = (queue: Queue): number => queue.minKey()?.since ?? Number.POSITIVE_INFINITY;

/**
 * Knows how long each entity of a destination has waited, and alerts when that passes `stuckAfterMs`. An entity that
 * fails while the receiver takes others gets an alert of its own. One alert for the destination covers all the rest,
 * so an outage is one alert however large its backlog.
 *
 * Each entity with a change that has not arrived stands in one of four queues, as the message that has waited longest.
 */
export class Watchdog {
  /** Nothing shows that the trouble, if there is any, is the entity's own. */
  readonly #waiting = byAge();
  /** It has failed again after the receiver took others, or has patches behind a dead letter. */
  readonly #failing = byAge();
  /** It has only a dead letter, so it is stuck, but nothing of it waits. */
  readonly #faulted = byAge();
  /** It needs no alert: it has one, or waits for a callback or for the time that its handler asked for. */
  readonly #excused = byAge();
  readonly #queues = [this.#waiting, this.#failing, this.#faulted, this.#excused];
  readonly #destination: WatchdogHost;
  readonly #troubles: Troubles;
  readonly #alarm: Sleeper;

  constructor(destination: WatchdogHost) {
    this.#destination = destination;
    this.#troubles = destination.troubles;
    this.#alarm = destination.context.scheduler.checks.alarm(() => destination.markBusy());
  }

  /** The steady time of the oldest change that still waits, if one does. */
  get waitingSince(): number | undefined {
    const since = Math.min(firstSince(this.#waiting), firstSince(this.#failing), firstSince(this.#excused));
    return Number.isFinite(since) ? since : undefined;
  }

  /** To be called whenever an entity's messages have changed. */
  track(sequencer: Sequencer): void {
    this.#destination.markBusy();
    const { oldest } = sequencer;
    const trouble = this.#troubles.of(sequencer);
    const hasCaughtUp = !oldest || (trouble?.stuckSince !== undefined && this.#isRecent(oldest.since));
    if (trouble && hasCaughtUp && sequencer.state !== 'awaiting') this.#endTrouble(sequencer);

    const queue = oldest && this.#queueFor(sequencer);
    if (oldest === sequencer.tracked && (!oldest || queue?.has(oldest))) return;
    this.untrack(sequencer);
    if (!queue) return;
    queue.set(oldest, undefined);
    sequencer.tracked = oldest;
  }

  untrack(sequencer: Sequencer): void {
    const { tracked } = sequencer;
    if (tracked) this.#queues.some((queue) => queue.delete(tracked));
    sequencer.tracked = undefined;
  }

  /** Raises and ends the alerts that are due. Returns false if it needs a load or more budget. */
  review(budget: Budget, needs: Needs): boolean {
    const { context, record } = this.#destination;
    const isQuiet = this.#waiting.size + this.#failing.size + this.#faulted.size === 0;
    if (isQuiet && record.stuckSince === undefined) return true;
    const now = context.steady.now();
    const queues = [this.#waiting, this.#failing, this.#faulted];

    for (let next = this.#nextOwnAlert(now); next; next = this.#nextOwnAlert(now)) {
      if (budget.isSpent) return false;
      if (!next.checkLoaded(needs)) {
        this.#lookAhead(now, needs);
        return false;
      }
      budget.spend();
      this.#raiseOwn(next);
    }
    const since = Math.min(...queues.map(firstSince));
    if (record.isGone && Number.isFinite(since)) {
      // Only a person can end this pause, so there is no point in waiting.
      if (record.stuckSince === undefined) this.#raise(since);
    } else if (record.stuckSince !== undefined) {
      if (this.#isRecent(since)) this.#end();
    } else if (this.#dueAt(since) <= now) {
      const lone = this.#loneFailure();
      if (lone && !lone.checkLoaded(needs)) return false;
      if (lone) this.#raiseOwn(lone);
      else if (!this.#destination.placement?.isAlertedElsewhere) this.#raise(since);
    }

    // An alarm that is early only brings on another review, and to move it each time would cost more.
    for (const queue of queues) {
      const dueAt = this.#dueAt(firstSince(queue));
      if (dueAt > now && dueAt < (this.#alarm.wakeAt ?? Number.POSITIVE_INFINITY))
        context.scheduler.checks.set(this.#alarm, dueAt);
    }
    return true;
  }

  stop(): void {
    this.#destination.context.scheduler.checks.set(this.#alarm, undefined);
  }

  /** The alert for the whole destination, if one stands. */
  get alert(): Alert | undefined {
    return this.#destination.record.stuckSince === undefined ? undefined : this.#alert('stuck');
  }

  #endTrouble(sequencer: Sequencer): void {
    if (this.#troubles.tryToEnd(sequencer)) return;
    this.#destination.context.handle({
      declare: (needs) => sequencer.checkLoaded(needs),
      decide: () => this.track(sequencer),
    });
  }

  /** Asks for the entities whose alerts are due, so that one load fetches many. */
  #lookAhead(now: number, needs: Needs): void {
    for (const queue of [this.#failing, this.#faulted]) {
      for (const message of queue.keys()) {
        if (needs.isFull || this.#dueAt(message.since) > now) break;
        message.checkLoaded(needs);
      }
    }
  }

  #queueFor(sequencer: Sequencer): Queue | undefined {
    const trouble = this.#troubles.of(sequencer);
    const isAlerted = trouble?.stuckSince !== undefined;
    if (sequencer.state === 'blocked' && !sequencer.hasFollowers)
      return trouble && !isAlerted ? this.#faulted : undefined;
    if (isAlerted || trouble?.isDeferred || sequencer.state === 'awaiting') return this.#excused;
    return trouble?.isOwn || sequencer.state === 'blocked' ? this.#failing : this.#waiting;
  }

  #nextOwnAlert(now: number): Message | undefined {
    // While the breaker is open, whatever an entity did before, it now waits for the receiver like the rest.
    if (this.#destination.breaker.state !== 'healthy') return undefined;
    return [this.#failing.minKey(), this.#faulted.minKey()].find(
      (message) =>
        message && this.#dueAt(message.since) <= now && this.#troubles.hasTakenOthers(message.sequencer),
    );
  }

  /** If only one entity waits, and the receiver answers it with errors, the alert names that entity. */
  #loneFailure(): Message | undefined {
    const tracked = this.#queues.reduce((sum, queue) => sum + queue.size, 0);
    if (tracked > 1 || this.#troubles.alerted.size > 0 || this.#destination.record.failing !== 'answering')
      return undefined;
    const message = this.#queues.find((queue) => queue.size > 0)?.minKey();
    return message && this.#troubles.of(message.sequencer) && message;
  }

  #raiseOwn(message: Message): void {
    this.#troubles.raise(message);
    this.track(message.sequencer);
  }

  #raise(since: number): void {
    const { context } = this.#destination;
    this.#destination.update().stuckSince = context.steady.toWall(since);
    context.alert(this.#alert('stuck'));
  }

  #end(): void {
    this.#destination.context.alert(this.#alert('unstuck'));
    this.#destination.update().stuckSince = undefined;
  }

  #alert(type: Alert['type']): Alert {
    const { name, stuckSince, lastFailure } = this.#destination.record;
    return { type, destination: name, since: stuckSince as number, lastFailure };
  }

  /** When a wait that began at `since` becomes too long. Time before the end of a pause does not count. */
  #dueAt(since: number): number {
    const { runningSince, settings, quietUntil, placement } = this.#destination;
    const dueAt = Math.max(Math.max(since, runningSince) + settings.stuckAfterMs, quietUntil);
    return dueAt + STAGGER_MS * (placement?.share.index ?? 0);
  }

  /** An alert ends only well below the limit, so that a wait which hovers around it does not alert again and again. */
  #isRecent(since: number): boolean {
    const { context, settings, isConfigured } = this.#destination;
    // Without its settings, a destination knows neither its limit nor whom to tell.
    return isConfigured && context.steady.now() - since < settings.stuckAfterMs / 2;
  }
}
