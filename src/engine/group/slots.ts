import type { Quota } from '../destination/dispatcher.js';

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
  /** Those that wait, each with its number in line. */
  readonly #lines: Record<Kind, Map<MemberSlots, number>> = { sure: new Map(), spare: new Map() };
  #lastNumber = 0;

  constructor(group: Owner) {
    this.#group = group;
  }

  get isPaused(): boolean {
    return this.#group.record.paused;
  }

  /** Returns false if the member has to wait. It is then promised a slot in its turn. */
  take(member: MemberSlots, kind: Kind): boolean {
    if (this.#lines[kind].has(member)) return false;
    this.leaveLine(member);
    const isFree = this.#isFree(kind);
    if (isFree) this.#taken[kind]++;
    else this.#lines[kind].set(member, ++this.#lastNumber);
    return isFree;
  }

  give(kind: Kind): void {
    this.#taken[kind]--;
    this.handOut();
  }

  leaveLine(member: MemberSlots): void {
    if (!this.#lines.sure.delete(member)) this.#lines.spare.delete(member);
  }

  /** Promises the free slots to those that have waited longest. */
  handOut(): void {
    for (;;) {
      const [sure, spare] = [this.#next('sure'), this.#next('spare')];
      const kind = sure && (!spare || sure[1] < spare[1]) ? 'sure' : 'spare';
      const [member] = (kind === 'sure' ? sure : spare) ?? [];
      if (!member) return;
      this.#lines[kind].delete(member);
      this.#taken[kind]++;
      member.promise(kind);
    }
  }

  #next(kind: Kind): [MemberSlots, number] | undefined {
    const line = this.#lines[kind];
    return line.size > 0 && this.#isFree(kind) ? line.entries().next().value : undefined;
  }

  #isFree(kind: Kind): boolean {
    const { concurrency } = this.#group.settings;
    const { sure, spare } = this.#taken;
    return sure + spare < concurrency && (kind === 'sure' || spare < concurrency / 2);
  }
}

/** One member's share. It starts with one slot, earns another with each success, and loses half of them with a failure. */
export class MemberSlots implements Quota {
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

  allowsRequest(): boolean {
    const { isResolved, record } = this.#member;
    if (!isResolved || this.#group.isPaused || this.#sure + this.#spare >= this.#earned) return false;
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
