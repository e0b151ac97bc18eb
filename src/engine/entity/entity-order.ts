import type { Mark } from '../../model/message.js';
import type { Settings } from '../../model/settings.js';
import type { VersionKey } from '../../model/version.js';
import {
  forgotten,
  heldUntil,
  NO_MARKS,
  withNextFence,
  withoutOpenRequest,
  withSent,
} from '../../store/marks.js';
import type { DestinationRecord, MarkRecord, MarksRecord, MessageRecord } from '../../store/records.js';
import type { MarksHolder } from '../base/cache.js';
import type { Context } from '../base/context.js';
import type { MessageActor } from '../message/message-actor.js';
import {
  excluding,
  first,
  has,
  including,
  itemsOf,
  type Line,
  last,
  neighbours,
  second,
  sizeOf,
} from './line.js';
import { isOlder, mayBeOlder, mismatchAmong, type Rank, rankOf } from './rank.js';

/** What an entity's order depends on at its destination. */
export interface OrderRules {
  readonly name: string;
  readonly context: Context;
  readonly settings: Settings;
  readonly record: Readonly<DestinationRecord>;
}

/**
 * One entity's waiting messages and its marks, and what they say of a message's place in the order. A message without
 * an entity has one to itself, with no marks.
 *
 * A complete message supersedes all before it, and whatever older arrives after it. So if one is waiting,
 * it is the first in line, or will be once the older ones have all been superseded.
 *
 * There can be millions, so it has no `#` methods, which would cost each instance a word.
 */
export abstract class EntityOrder<Message extends MessageActor, Destination extends OrderRules>
  implements MarksHolder
{
  readonly destination: Destination;
  readonly entity: string | undefined;
  #line: Line<Message> = undefined;
  /** Messages that hold up no others: those that are not due yet, and those that came out of order. */
  #aside: Line<Message> = undefined;
  /** `undefined` while they are not loaded. */
  #marks: MarksRecord | undefined;

  constructor(destination: Destination, entity: string | undefined) {
    this.destination = destination;
    this.entity = entity;
    this.#marks = entity === undefined ? NO_MARKS : undefined;
  }

  /** The complete message that is still superseding older ones, if there is one. */
  protected abstract get superseding(): Message | undefined;

  /** What the marks fall back to if the message that holds the entity proves not to have been applied. */
  abstract get marksBefore(): MarksRecord | undefined;

  abstract evict(): void;

  /** In steady time. */
  get now(): number {
    return this.destination.context.steady.now();
  }

  get head(): Message | undefined {
    return first(this.#line);
  }

  /** The message that waits right behind the first in line. */
  get follower(): Message | undefined {
    return second(this.#line);
  }

  get hasFollowers(): boolean {
    return sizeOf(this.#line) > 1;
  }

  get hasSetAside(): boolean {
    return this.#aside !== undefined;
  }

  /** How many messages are in line or set aside. */
  get waiting(): number {
    return sizeOf(this.#line) + sizeOf(this.#aside);
  }

  /** The newest complete message that is in line. */
  get successor(): Message | undefined {
    const newest = this.superseding ?? this.head;
    return newest?.partial === false ? newest : undefined;
  }

  get hasMarks(): boolean {
    return this.#marks !== undefined;
  }

  get marks(): MarksRecord {
    if (!this.#marks) throw new Error('A decision used marks that were not loaded');
    return this.#marks;
  }

  set marks(marks: MarksRecord) {
    const { destination, entity } = this;
    if (entity === undefined) return;
    this.#marks = marks;
    destination.context.data.putMarks(this, { destination: destination.name, entity }, marks);
  }

  /** The steady time until which `settleMs` or a `Retry-After` holds the first in line. */
  get heldUntil(): number {
    return heldUntil(this.marks, this.head?.arrival, this.destination.record.lifts);
  }

  receiveMarks(marks: MarksRecord | undefined): void {
    const { context, settings } = this.destination;
    this.#marks ??= marks ? withoutOpenRequest(marks, context.startedAt + settings.settleMs) : NO_MARKS;
  }

  /** Why a new message with this version could not be ordered against the entity's others, if it could not. */
  mismatch(versionKey: VersionKey): string | undefined {
    const { sent, complete, epoch = 0 } = this.marks;
    const before = this.marksBefore;
    if (!sent && !complete && !before && this.waiting === 0) return undefined;
    const newcomer = { epoch, versionKey, arrival: Number.POSITIVE_INFINITY };
    const known = [...neighbours(this.#line, newcomer), ...neighbours(this.#aside, newcomer)];
    if (sent) known.push(this.rank(sent));
    for (const mark of [complete, before?.sent, before?.complete]) {
      if (mark && mark.id !== sent?.id) known.push(this.rank(mark));
    }
    return mismatchAmong(newcomer, known, this.destination.settings.versionFormat);
  }

  /** Whether a newer complete message has been accepted. */
  isObsolete(message: Rank): boolean {
    return isOlder(message, this.successor) || isOlder(message, this.rank(this.marks.complete));
  }

  /** Whether a newer message has been sent. */
  isOvertaken(message: Rank): boolean {
    return mayBeOlder(message, this.rank(this.marks.sent));
  }

  /** The newest complete message accepted. */
  completeMark(): Mark | undefined {
    const mark = this.successor?.record() ?? this.marks.complete;
    return mark && { id: mark.id, version: mark.version };
  }

  /** A waiting message that is older than `rank`: the first in line, or else the first that is set aside. */
  oldestBefore(rank: Rank): Message | undefined {
    const [inLine, aside] = [first(this.#line), first(this.#aside)];
    if (inLine && isOlder(inLine, rank)) return inLine;
    return aside && isOlder(aside, rank) ? aside : undefined;
  }

  /** The waiting messages that are older than `rank`, in the order in which `oldestBefore` would give them. */
  *olderThan(rank: Rank): Generator<Message> {
    for (const line of [this.#line, this.#aside]) {
      for (const message of itemsOf(line)) {
        if (!isOlder(message, rank)) break;
        yield message;
      }
    }
  }

  /** The receiver has the message, or may have, although its attempts do not show that. */
  markSent(message: Message, record: MessageRecord): void {
    if (!this.isOvertaken(message)) this.marks = withSent(this.marks, record);
  }

  /** Issues the entity's next `Lastword-Sequence`, if its destination has a fence. */
  raiseFence(): void {
    const { settings, context } = this.destination;
    if (settings.fence) this.marks = withNextFence(this.marks, context.clock.now());
  }

  forget(): void {
    this.marks = forgotten(this.marks);
  }

  isInLine(message: Message): boolean {
    return has(this.#line, message);
  }

  joinLine(message: Message): void {
    this.#line = including(this.#line, message);
  }

  setAside(message: Message): void {
    this.#aside = including(this.#aside, message);
  }

  protected waitingMessages(): Message[] {
    return [...itemsOf(this.#line), ...itemsOf(this.#aside)];
  }

  protected lastWaiting(): (Message | undefined)[] {
    return [last(this.#line), last(this.#aside)];
  }

  protected remove(message: Message): void {
    this.#line = excluding(this.#line, message);
    this.#aside = excluding(this.#aside, message);
  }

  /** It keeps `NO_MARKS`, which is shared, and so costs no memory and spares a load. */
  protected dropMarks(): void {
    if (this.#marks !== NO_MARKS) this.#marks = undefined;
  }

  private rank(mark: MarkRecord | undefined): Rank | undefined {
    return rankOf(mark, this.destination.settings.versionFormat);
  }
}
