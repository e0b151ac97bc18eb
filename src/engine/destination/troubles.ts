import type { Alert, Failure } from '../../model/health.js';
import type { MessageRecord, Subject, TroubleRecord } from '../../store/records.js';
import type { Needs } from '../base/needs.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import { failureOf } from '../message/trace.js';
import type { DestinationCore } from './destination-core.js';

/** An outage can put every entity in trouble, so the text of its last failure stays in the store until it is needed. */
type Trouble = Omit<TroubleRecord, 'destination' | 'entity' | keyof LastFailure>;
type LastFailure = Pick<TroubleRecord, 'lastFailure' | 'failedId'>;

/** With more entities in trouble than this, a handler's `retryAfter()` is taken for pacing a backlog. */
const MAX_OWN_DEFERRALS = 20;

/** What is left of a last failure once its message has been erased. */
export function withoutReason({ lastFailure }: Readonly<LastFailure>): LastFailure {
  return { lastFailure: lastFailure && { ...lastFailure, reason: '' }, failedId: undefined };
}

/** The entities of a destination that have failed since they last got a message through, and their alerts. */
export class Troubles {
  readonly #destination: DestinationCore;
  readonly #all = new Map<Sequencer, Trouble>();
  readonly #alerted = new Set<Sequencer>();

  constructor(destination: DestinationCore) {
    this.#destination = destination;
  }

  /** Those that have an alert standing, in the order of their alerts. */
  get alerted(): ReadonlySet<Sequencer> {
    return this.#alerted;
  }

  of(sequencer: Sequencer): Readonly<Trouble> | undefined {
    return this.#all.size === 0 ? undefined : this.#all.get(sequencer);
  }

  has(sequencer: Sequencer): boolean {
    return this.of(sequencer) !== undefined;
  }

  /** Asks for the entity's last failure, if it is in trouble. */
  checkLoaded(sequencer: Sequencer, needs: Needs): boolean {
    const trouble = this.of(sequencer);
    return !trouble || needs.trouble(trouble, this.#subject(sequencer));
  }

  /** Whether the receiver has taken a message that left after the entity's first failure. */
  hasTakenOthers(sequencer: Sequencer): boolean {
    return this.#destination.hasTakenSince(this.of(sequencer)?.failedSeq ?? 0);
  }

  restore(sequencer: Sequencer, record: TroubleRecord): void {
    const { id, arrival, failedSeq, failedAt, isOwn, isDeferred, stuckSince } = record;
    this.#all.set(sequencer, { id, arrival, failedSeq, failedAt, isOwn, isDeferred, stuckSince });
    if (stuckSince !== undefined) this.#alerted.add(sequencer);
  }

  noteFailure(message: Message, lastFailure: Failure, holdsEntity = false): void {
    const trouble = this.#begin(message);
    if (holdsEntity || this.#failsAlone(message.sequencer, trouble)) trouble.isOwn = true;
    trouble.isDeferred = undefined;
    this.#save(message.sequencer, { lastFailure, failedId: message.record().id });
  }

  /** The wait that a handler asks for does not count as stuck, unless the message was overdue when it asked. */
  noteDeferral(message: Message, lastFailure: Failure): void {
    const { sequencer, since } = message;
    const trouble = this.#begin(message);
    trouble.isDeferred = sequencer.now - since < this.#destination.settings.stuckAfterMs || undefined;
    // A handler that puts off many messages is pacing a backlog, which is one alert.
    if (this.#all.size - this.#alerted.size <= MAX_OWN_DEFERRALS && this.#failsAlone(sequencer, trouble))
      trouble.isOwn = true;
    this.#save(sequencer, { lastFailure, failedId: message.record().id });
  }

  /** A message that is out of order holds up nothing. If an attempt has just faulted it, its entity is in trouble already. */
  noteFault(message: Message, { fault, updatedAt }: MessageRecord): void {
    const trouble = this.of(message.sequencer);
    if (fault && fault.kind !== 'out_of_order' && (!trouble || trouble.isDeferred))
      this.noteFailure(message, failureOf(fault, updatedAt));
  }

  /**
   * A message has been delivered or cancelled. An alert stands until the entity has caught up, and a dead letter that
   * is now first in line is trouble still.
   */
  noteProgress(sequencer: Sequencer): void {
    const { head } = sequencer;
    if (head?.state === 'faulted') this.noteFault(head, head.record());
    else if (this.has(sequencer) && !this.#alerted.has(sequencer)) this.#end(sequencer);
  }

  raise(message: Message): void {
    const { sequencer, context, since } = message;
    const last = this.#lastFailure(sequencer);
    this.#begin(message).stuckSince = context.steady.toWall(since);
    this.#alerted.add(sequencer);
    this.#save(sequencer, last);
    context.alert(this.alertOf(sequencer, 'stuck'));
  }

  /** Ends the entity's trouble. Returns false, and does nothing, if that needs something that is not loaded. */
  tryToEnd(sequencer: Sequencer): boolean {
    const { head } = sequencer;
    const needs = this.#destination.context.data.newNeeds();
    if (this.#alerted.has(sequencer)) this.checkLoaded(sequencer, needs);
    if (head?.state === 'faulted') needs.record(head.arrival);
    if (needs.areMet) this.#end(sequencer);
    return needs.areMet;
  }

  eraseFailure(sequencer: Sequencer, id: string): void {
    const last = this.#lastFailure(sequencer);
    if (last.failedId === id) this.#save(sequencer, withoutReason(last));
  }

  alertOf(sequencer: Sequencer, type: Alert['type']): Alert {
    const { lastFailure } = this.#lastFailure(sequencer);
    const since = this.of(sequencer)?.stuckSince as number;
    return { type, ...this.#subject(sequencer), since, lastFailure: lastFailure && { ...lastFailure } };
  }

  /** In a backlog that is overdue anyway, an entity has to fail for a good while before it is named. */
  #failsAlone(sequencer: Sequencer, { failedAt }: Trouble): boolean {
    const { record, settings } = this.#destination;
    const hasLasted =
      record.stuckSince === undefined || sequencer.now - failedAt >= settings.stuckAfterMs / 2;
    return hasLasted && this.hasTakenOthers(sequencer);
  }

  #begin(message: Message): Trouble {
    const { sequencer, context } = message;
    const trouble = this.#all.get(sequencer) ?? {
      id: sequencer.entity === undefined ? message.record().id : undefined,
      arrival: sequencer.entity === undefined ? message.arrival : undefined,
      failedSeq: context.data.counters.seq,
      failedAt: sequencer.now,
    };
    this.#all.set(sequencer, trouble);
    return trouble;
  }

  #end(sequencer: Sequencer): void {
    const { context } = this.#destination;
    if (this.#alerted.delete(sequencer)) context.alert(this.alertOf(sequencer, 'unstuck'));
    context.data.putTrouble(this.of(sequencer) as Trouble, this.#subject(sequencer), undefined);
    this.#all.delete(sequencer);
    this.noteProgress(sequencer);
  }

  #lastFailure(sequencer: Sequencer): LastFailure {
    const trouble = this.of(sequencer);
    return (trouble && this.#destination.context.data.trouble(trouble)) ?? {};
  }

  #save(sequencer: Sequencer, { lastFailure, failedId }: LastFailure): void {
    const [subject, trouble] = [this.#subject(sequencer), this.of(sequencer) as Trouble];
    this.#destination.context.data.putTrouble(trouble, subject, {
      ...subject,
      ...trouble,
      lastFailure,
      failedId,
    });
  }

  #subject(sequencer: Sequencer): Subject {
    const { entity } = sequencer;
    const destination = this.#destination.name;
    return entity === undefined ? { destination, id: this.of(sequencer)?.id } : { destination, entity };
  }
}
