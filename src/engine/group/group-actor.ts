import { quote } from '../../model/errors.js';
import type { DestinationRecord } from '../../store/records.js';
import { mergeStatuses } from '../../store/statuses.js';
import type { DestinationStatus } from '../../store/store.js';
import { findDefinition, needsEndpoint } from '../base/environment.js';
import type { MemberDirectory } from '../base/member-directory.js';
import type { Sleeper } from '../base/scheduler.js';
import { DestinationActor, type DestinationContext } from '../destination/destination-actor.js';
import { MemberActor, type MemberHost } from './member-actor.js';
import { GroupSlots } from './slots.js';
import { MemberTotals } from './totals.js';

/** A member leaves memory when nothing has used it between two sweeps. */
const SWEEP_MS = 3000;

/** Some member is always down, so a group fails only if no other has succeeded for so long. */
const FAILING_AFTER_MS = 60_000;

/**
 * A group: its members that are in memory, their slots and their sum. It is a destination itself, with a pause switch
 * for them all, and with any messages from when its name was not a group's.
 */
export class GroupActor extends DestinationActor implements MemberHost {
  readonly directory: MemberDirectory | undefined;
  readonly slots: GroupSlots = new GroupSlots(this);
  readonly #runtime: DestinationContext;
  readonly #members = new Map<string, MemberActor>();
  readonly #totals = new MemberTotals();
  readonly #sweep: Sleeper;
  readonly #none: DestinationStatus;
  #changed: MemberActor[] = [];
  #isSweepDue = false;
  /** A member's, if any has had a `callback`. */
  #callbackSettings = this.settings;

  constructor(runtime: DestinationContext, name: string) {
    super(runtime, name, findDefinition(runtime.environment, name));
    this.#runtime = runtime;
    this.directory = runtime.environment.directories.get(name);
    this.#none = mergeStatuses(name, []);
    this.#sweep = runtime.scheduler.checks.alarm(() => {
      this.#isSweepDue = true;
      this.markBusy();
    });
    // What this replica has resolved as a sender may be from before a reload, which only the last owner was told of.
    for (const member of this.directory?.names ?? [])
      if (runtime.placement?.owns({ id: '', destination: member })) this.directory?.forget(member);
  }

  override get isGroup(): boolean {
    return true;
  }

  override get isDelivered(): boolean {
    return this.isConfigured || this.directory !== undefined;
  }

  override get needsEndpoint(): boolean {
    return needsEndpoint(this.context.environment, this.#callbackSettings);
  }

  override get isFlooded(): boolean {
    return this.slots.isCrowded;
  }

  override get stranded(): number {
    return super.stranded + (this.directory ? 0 : this.#totals.backlog);
  }

  override withMembers(): DestinationActor[] {
    return [this, ...this.#members.values()];
  }

  findMember(name: string): MemberActor | undefined {
    return this.#members.get(name);
  }

  /** It is not loaded yet if it was not in memory. */
  member(name: string): MemberActor {
    let member = this.#members.get(name);
    if (!member) {
      member = new MemberActor(this.#runtime, name, this);
      this.#members.set(name, member);
      this.markBusy();
    }
    return member;
  }

  noteChange(member: MemberActor): void {
    this.#changed.push(member);
    this.markBusy();
  }

  override seal(): DestinationStatus | undefined {
    const { needsVisit, context } = this;
    if (!this.record.isGroup) this.update().isGroup = true;
    if (this.#isSweepDue) this.#dropUnused();
    for (const member of this.#changed) this.#sealMember(member);
    this.#changed = [];
    if (this.#members.size > 0 && this.#sweep.wakeAt === undefined)
      context.scheduler.checks.set(this.#sweep, context.steady.now() + SWEEP_MS);
    this.needsVisit = needsVisit;
    return super.seal();
  }

  override status(): DestinationStatus {
    const [own, members] = [super.status(), this.#totals.status(this.#none)];
    const { stuckSince = members.record.stuckSince } = own.record;
    return {
      ...mergeStatuses(this.name, [own, members]),
      record: { ...own.record, stuckSince },
      state: own.state,
    };
  }

  override resume(): void {
    super.resume();
    for (const member of this.#members.values()) member.markBusy();
  }

  override endSharedWaits(): void {
    super.endSharedWaits();
    this.update().hurriedAt = this.context.clock.now();
    for (const member of this.#members.values()) if (member.isLoaded) member.endSharedWaits();
  }

  override retune(): void {
    super.retune();
    this.slots.handOut();
  }

  #sealMember(member: MemberActor): void {
    member.sealRecord();
    member.share = this.#totals.replace(member.share, member);
    if (member.settings.callback) this.#callbackSettings = member.settings;
    this.#noteOutcomes(member.record);
  }

  #noteOutcomes(record: DestinationRecord): void {
    const { lastSuccessAt = 0, lastFailure, failing } = record;
    if (lastSuccessAt > (this.record.lastSuccessAt ?? 0)) this.update().lastSuccessAt = lastSuccessAt;
    const isNewer = lastFailure && lastFailure.at > (this.record.lastFailure?.at ?? 0);
    if (isNewer) this.update().lastFailure = { ...lastFailure, reason: reasonForGroup(record) };
    const isFailing =
      (this.record.lastFailure?.at ?? 0) > (this.record.lastSuccessAt ?? 0) + FAILING_AFTER_MS;
    if (isFailing ? isNewer : this.record.failing) this.update().failing = isFailing ? failing : undefined;
  }

  /** It runs as a commit is sealed, so the store has all that an unused member did before the last sweep. */
  #dropUnused(): void {
    this.#isSweepDue = false;
    for (const member of this.#members.values()) {
      if (!member.isUnused || !member.canLeaveMemory) {
        member.isUnused = true;
        continue;
      }
      this.#members.delete(member.name);
      member.leaveMemory();
    }
  }
}

/** A message's failure can quote its body, so that reason stays with the member, where erasing the message finds it. */
function reasonForGroup({ name, lastFailure, failedId }: DestinationRecord): string {
  return (
    (failedId === undefined && lastFailure?.reason) ||
    `At ${quote(name)}, whose own last failure has the reason.`
  );
}
