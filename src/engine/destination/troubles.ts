import type { Alert, Failure } from '../../model/health.js';
import type { MessageRecord, Subject, TroubleRecord } from '../../store/records.js';
import type { Sequencer } from '../entity/sequencer.js';
import type { MessageActor } from '../message/message-actor.js';
import { failureOf } from '../message/trace.js';
import type { DestinationActor } from './destination-actor.js';

/** An outage can put every entity in trouble, so the text of its last failure stays on disk. */
type Trouble = Omit<TroubleRecord, 'destination' | 'entity' | keyof LastFailure>;
type LastFailure = Pick<TroubleRecord, 'lastFailure' | 'failedId'>;

const FEW = 20;

/** The entities of a destination that have failed since they last got a message through, and their alerts. */
export class Troubles {
  readonly #destination: DestinationActor;
  readonly #all = new Map<Sequencer, Trouble>();
  readonly #alerted = new Set<Sequencer>();

  constructor(destination: DestinationActor) {
    this.#destination = destination;
  }

  /** How many have an alert standing. */
  get stuck(): number {
    return this.#alerted.size;
  }

  of(sequencer: Sequencer): Readonly<Trouble> | undefined {
    return this.#all.size === 0 ? undefined : this.#all.get(sequencer);
  }

  /** Whether the receiver has taken a message that left after the entity's first failure. */
  hasTakenOthers(sequencer: Sequencer): boolean {
    return this.#destination.hasTakenSince(this.of(sequencer)?.failedSeq ?? 0);
  }

  restore(
    sequencer: Sequencer,
    { id, failedSeq, failedAt, isOwn, isDeferred, stuckSince }: TroubleRecord,
  ): void {
    this.#all.set(sequencer, { id, failedSeq, failedAt, isOwn, isDeferred, stuckSince });
    if (stuckSince !== undefined) this.#alerted.add(sequencer);
  }

  noteFailure(message: MessageActor, lastFailure: Failure, holdsEntity = false): void {
    const trouble = this.#begin(message);
    if (holdsEntity || this.#failsAlone(message.sequencer, trouble)) trouble.isOwn = true;
    trouble.isDeferred = undefined;
    this.#save(message.sequencer, { lastFailure, failedId: message.record().id });
  }

  /** The wait that a handler asks for does not count as stuck, unless the message was overdue when it asked. */
  noteDeferral(message: MessageActor, lastFailure: Failure): void {
    const { sequencer, since } = message;
    const trouble = this.#begin(message);
    trouble.isDeferred = sequencer.now - since < this.#destination.settings.stuckAfterMs || undefined;
    // A handler that puts off many messages is pacing a backlog, which is one alert.
    if (this.#all.size - this.stuck <= FEW && this.#failsAlone(sequencer, trouble)) trouble.isOwn = true;
    this.#save(sequencer, { lastFailure, failedId: message.record().id });
  }

  /** One that is out of order holds nothing. One that an attempt has just faulted is in trouble already. */
  noteFault(message: MessageActor, { fault, updatedAt }: MessageRecord): void {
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
    else if (this.of(sequencer) && !this.#alerted.has(sequencer)) this.end(sequencer);
  }

  raise(message: MessageActor): void {
    const { sequencer, runtime, since } = message;
    this.#begin(message).stuckSince = runtime.steady.toWall(since);
    this.#alerted.add(sequencer);
    this.#save(sequencer, runtime.ledger.trouble(this.#subject(sequencer)) ?? {});
    runtime.alerts.add(this.#alert('stuck', sequencer));
  }

  end(sequencer: Sequencer): void {
    const { runtime } = this.#destination;
    if (this.#alerted.delete(sequencer)) runtime.alerts.add(this.#alert('unstuck', sequencer));
    runtime.ledger.putTrouble(this.#subject(sequencer), undefined);
    this.#all.delete(sequencer);
    this.noteProgress(sequencer);
  }

  *standing(): Generator<Alert> {
    for (const sequencer of this.#alerted) yield this.#alert('stuck', sequencer);
  }

  /** In a backlog that is overdue anyway, an entity has to fail for a good while before it is named. */
  #failsAlone(sequencer: Sequencer, { failedAt }: Trouble): boolean {
    const { record, settings } = this.#destination;
    const hasLasted =
      record.stuckSince === undefined || sequencer.now - failedAt >= settings.stuckAfterMs / 2;
    return hasLasted && this.hasTakenOthers(sequencer);
  }

  #begin(message: MessageActor): Trouble {
    const { sequencer, runtime } = message;
    const trouble = this.#all.get(sequencer) ?? {
      id: sequencer.entity === undefined ? message.record().id : undefined,
      failedSeq: runtime.ledger.counters.seq,
      failedAt: sequencer.now,
    };
    this.#all.set(sequencer, trouble);
    return trouble;
  }

  #alert(type: Alert['type'], sequencer: Sequencer): Alert {
    const subject = this.#subject(sequencer);
    const lastFailure = this.#destination.runtime.ledger.trouble(subject)?.lastFailure;
    return { type, ...subject, since: this.of(sequencer)?.stuckSince as number, lastFailure };
  }

  #save(sequencer: Sequencer, { lastFailure, failedId }: LastFailure): void {
    const subject = this.#subject(sequencer);
    const record = { ...subject, ...(this.of(sequencer) as Trouble), lastFailure, failedId };
    this.#destination.runtime.ledger.putTrouble(subject, record);
  }

  #subject(sequencer: Sequencer): Subject {
    const { entity } = sequencer;
    const destination = this.#destination.name;
    return entity === undefined ? { destination, id: this.of(sequencer)?.id } : { destination, entity };
  }
}
