import type { Wait } from '../../model/wait.js';
import { type Linked, LinkedList } from '../base/linked-list.js';
import type { Quota } from '../destination/capacity.js';

/**
 * A member's first slot is `sure`, unless its receiver is down. All others are `spare`, and can take only half of the
 * group's, so that members which hang never hold up one that has a single message.
 */
type Kind = 'sure' | 'spare';

/** A member, as its share of the slots sees it. */
interface Holder {
  readonly settings: { readonly concurrency: number };
  readonly record: { readonly failing?: 'answering' | 'down' };
  /** It has been resolved, so it has somewhere to send to. */
  readonly isResolved: boolean;
  markBusy(): void;
}

/** The group, as its slots see it. */
interface Owner {
  readonly settings: { readonly concurrency: number };
  readonly record: { readonly paused: boolean };
}

/** Shares a group's concurrency among its members. While slots are short, they take turns, one request each. */
export class GroupSlots {
  readonly #group: Owner;
  readonly #taken: Record<Kind, number> = { sure: 0, spare: 0 };
  readonly #lines = { sure: new LinkedList<MemberSlots>(), spare: new LinkedList<MemberSlots>() };
  #lastNumber = 0;

  constructor(group: Owner) {
    this.#group = group;
  }

  get isPaused(): boolean {
    return this.#group.record.paused;
  }

  /** Whether so many slots are taken that the next messages may have to wait for one. */
  get isCrowded(): boolean {
    return 2 * (this.#taken.sure + this.#taken.spare) >= this.#group.settings.concurrency;
  }

  /** Returns false if the member has to wait. It is then promised a slot in its turn. */
  take(member: MemberSlots, kind: Kind): boolean {
    if (member.waitsFor === kind) return false;
    this.leaveLine(member);
    if (this.#isFree(kind)) {
      this.#taken[kind]++;
      return true;
    }
    [member.waitsFor, member.number] = [kind, ++this.#lastNumber];
    this.#lines[kind].add(member);
    return false;
  }

  give(kind: Kind): void {
    this.#taken[kind]--;
    this.handOut();
  }

  leaveLine(member: MemberSlots): void {
    if (member.waitsFor) this.#lines[member.waitsFor].delete(member);
    member.waitsFor = undefined;
  }

  /** Promises the free slots to those that have waited longest. */
  handOut(): void {
    for (;;) {
      const [sure, spare] = [this.#next('sure'), this.#next('spare')];
      const member = sure && (!spare || sure.number < spare.number) ? sure : spare;
      const kind = member?.waitsFor;
      if (!kind) return;
      this.leaveLine(member);
      this.#taken[kind]++;
      member.promise(kind);
    }
  }

  #next(kind: Kind): MemberSlots | undefined {
    return this.#isFree(kind) ? this.#lines[kind].first : undefined;
  }

  #isFree(kind: Kind): boolean {
    const { concurrency } = this.#group.settings;
    const { sure, spare } = this.#taken;
    return sure + spare < concurrency && (kind === 'sure' || spare < concurrency / 2);
  }
}

/** One member's share. It starts with one slot, earns another with each success, and loses half of them with a failure. */
export class MemberSlots implements Quota, Linked<MemberSlots> {
  /** Its place in line. Only its group's slots set these. */
  waitsFor: Kind | undefined = undefined;
  number = 0;
  previous: MemberSlots | undefined = undefined;
  next: MemberSlots | undefined = undefined;
  readonly #group: GroupSlots;
  readonly #member: Holder;
  #earned = 1;
  #sure = 0;
  #spare = 0;
  /** A slot that is set aside for its next request. */
  #promised: Kind | undefined;

  constructor(group: GroupSlots, member: Holder) {
    this.#group = group;
    this.#member = member;
  }

  get shortage(): Wait | undefined {
    if (this.#usesAllEarned) return { reason: 'member_slots', limit: this.#earned };
    return this.waitsFor && { reason: 'group_slots' };
  }

  get #usesAllEarned(): boolean {
    return this.#sure + this.#spare >= this.#earned;
  }

  allowsRequest(): boolean {
    const { isResolved, record } = this.#member;
    if (!isResolved || this.#group.isPaused || this.#usesAllEarned) return false;
    const kind = this.#sure === 0 && record.failing !== 'down' ? 'sure' : 'spare';
    if (!this.#promised && this.#group.take(this, kind)) this.#promised = kind;
    return this.#promised !== undefined;
  }

  noteStart(): void {
    if (this.#promised === 'sure') this.#sure++;
    else this.#spare++;
    this.#promised = undefined;
  }

  noteEnd(): void {
    const { settings, record } = this.#member;
    this.#earned = record.failing
      ? Math.ceil(this.#earned / 2)
      : Math.min(this.#earned + 1, settings.concurrency);
    const kind = this.#spare > 0 ? 'spare' : 'sure';
    if (kind === 'spare') this.#spare--;
    else this.#sure--;
    this.#group.give(kind);
  }

  promise(kind: Kind): void {
    this.#promised = kind;
    this.#member.markBusy();
  }

  /** Passes on a slot that it was promised, and has no use for. */
  decline(): void {
    const kind = this.#promised;
    this.#promised = undefined;
    if (kind) this.#group.give(kind);
  }
}
