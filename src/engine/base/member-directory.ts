import pLimit from 'p-limit';
import { withoutContext } from '../../model/context.js';
import { LastwordError, quote, reasonOf } from '../../model/errors.js';
import { keyPart } from '../../model/member.js';
import { departuresOf, type MemberSettings } from '../../model/member-settings.js';
import { type Clock, within } from '../../time/clock.js';
import { Destination } from '../../transports/destination.js';
import type { Group } from '../../transports/group.js';
import type { GroupLimits, Transport } from '../../transports/transport.js';

/** After a restart, every member with a backlog is resolved at once, and `resolve` mostly asks a database. */
const MAX_RESOLVING = 64;
const RESOLVE_TIMEOUT_MS = 5000;
/** The waits between tries for a caller who is waiting, which is why they are few. */
const RETRY_MS = [50, 200, 750, 2000];

/** What `resolve` has given for one key, ready to send to. */
export interface Member {
  readonly definition: Destination<never>;
  readonly transport: Transport;
  readonly settings: MemberSettings;
  /** By the monotonic clock. */
  usedAt: number;
}

/** Throws if a member refers to a destination that is not there, or needs what the broker lacks. */
export type CheckMember = (name: string, definition: Destination<never>) => void;

interface Surroundings {
  clock: Clock;
  realClock: Clock;
  check: CheckMember;
}

/** The members of one group that this process has resolved lately. Only here are their addresses and secrets kept. */
export class MemberDirectory {
  readonly group: Group<never>;
  readonly #clock: Clock;
  readonly #realClock: Clock;
  readonly #check: CheckMember;
  readonly #limits: GroupLimits;
  readonly #members = new Map<string, Member>();
  readonly #resolving = new Map<string, Promise<Member | undefined>>();
  /** Refuses each caller that waits in `insist`. */
  readonly #refusals = new Set<(error: LastwordError) => void>();
  readonly #inTurn = pLimit(MAX_RESOLVING);
  #cancelSweep: (() => void) | undefined;
  #closed: LastwordError | undefined;

  constructor(group: Group<never>, { clock, realClock, check }: Surroundings) {
    this.#realClock = realClock;
    this.group = group;
    this.#clock = clock;
    this.#check = check;
    this.#limits = group.openLimits();
  }

  /** Of the members that have been resolved, or are being. */
  get names(): string[] {
    return [...this.#members.keys(), ...this.#resolving.keys()];
  }

  find(name: string): Member | undefined {
    return this.#members.get(name);
  }

  /** The same, and keeps the member from idling. A replica that only sends to it never does, so it sees changes in time. */
  use(name: string): Member | undefined {
    const member = this.#members.get(name);
    if (member) member.usedAt = this.#clock.monotonic();
    return member;
  }

  /** Resolves with `undefined` if the group has no such member, and rejects with `resolve_failed`. Callers share one call. */
  resolve(name: string): Promise<Member | undefined> {
    const known = this.#members.get(name);
    if (known) return Promise.resolve(known);
    const resolving = this.#resolving.get(name) ?? withoutContext(() => this.#resolve(name));
    this.#resolving.set(name, resolving);
    return resolving;
  }

  /** The same for a caller: a throw is tried again for a few seconds. */
  insist(name: string): Promise<Member | undefined> {
    if (this.#closed) return Promise.reject(this.#closed);
    return new Promise((resolve, refuse) => {
      this.#refusals.add(refuse);
      void this.#retry(name)
        .then(resolve, refuse)
        .then(() => this.#refusals.delete(refuse));
    });
  }

  /** `resolve` is asked again for this member, or without a name for all. An answer that is on its way does not count. */
  forget(name?: string): void {
    for (const each of name === undefined ? this.names : [name]) {
      // The sockets are the group's, so a request that is under way goes on.
      void this.#members.get(each)?.transport.close?.();
      this.#members.delete(each);
      this.#resolving.delete(each);
    }
  }

  async close(reason: LastwordError): Promise<void> {
    this.#closed = reason;
    for (const refuse of this.#refusals) refuse(reason);
    this.#cancelSweep?.();
    this.forget();
    await this.#limits.sockets.close();
  }

  async #retry(name: string): Promise<Member | undefined> {
    const clock = this.#realClock;
    const giveUpAt = clock.monotonic() + RETRY_MS.reduce((sum, waitMs) => sum + waitMs);
    for (const waitMs of RETRY_MS) {
      try {
        return await this.resolve(name);
      } catch (error) {
        if (clock.monotonic() > giveUpAt) throw error;
        await new Promise<void>((resume) => clock.setTimer(waitMs, resume));
      }
    }
    return this.resolve(name);
  }

  #resolve(name: string): Promise<Member | undefined> {
    const resolving: Promise<Member | undefined> = this.#inTurn(() => this.#make(name)).then(
      (member) => {
        if (this.#resolving.get(name) !== resolving) {
          void member?.transport.close?.();
          return this.#closed ? undefined : this.resolve(name);
        }
        this.#resolving.delete(name);
        if (member) this.#members.set(name, member);
        this.#scheduleSweep();
        return member;
      },
      (cause) => {
        if (this.#resolving.get(name) === resolving) this.#resolving.delete(name);
        const reason = reasonOf(cause).replace(/\.?$/, '.');
        throw new LastwordError('resolve_failed', `${quote(name)} could not be resolved: ${reason}`, {
          cause,
        });
      },
    );
    return resolving;
  }

  async #make(name: string): Promise<Member | undefined> {
    if (this.#closed) return undefined;
    const definition = await this.#ask(keyPart(name));
    if (definition === undefined || definition === null) return undefined;
    if (!(definition instanceof Destination))
      throw new Error('resolve must give what http(), soap() or handler() returns, or undefined');
    this.#check(name, definition);
    const transport = definition.connect(this.#limits);
    await transport.open?.().catch(async (error) => {
      await transport.close?.();
      throw error;
    });
    const settings = departuresOf(definition.settings);
    return { definition, transport, settings, usedAt: this.#clock.monotonic() };
  }

  async #ask(key: string): Promise<unknown> {
    let answer: { value: unknown } | undefined;
    const asking = Promise.resolve(this.group.options.resolve(key)).then((value) => {
      answer = { value };
    });
    await within(this.#realClock, RESOLVE_TIMEOUT_MS, asking);
    if (!answer) throw new Error(`resolve gave no answer within ${RESOLVE_TIMEOUT_MS} ms`);
    return answer.value;
  }

  #scheduleSweep(): void {
    if (this.#cancelSweep || this.#members.size === 0) return;
    this.#cancelSweep = this.#clock.setTimer(this.group.options.idleMs / 4, () => this.#sweep(), true);
  }

  #sweep(): void {
    const now = this.#clock.monotonic();
    const { idleMs } = this.group.options;
    for (const [name, { usedAt }] of this.#members) if (now - usedAt >= idleMs) this.forget(name);
    this.#cancelSweep = undefined;
    this.#scheduleSweep();
  }
}
