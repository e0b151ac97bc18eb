import { isDeepStrictEqual } from 'node:util';
import type { MessageState } from '../../../machines/message.js';
import type { Submission } from '../../input/submission.js';
import { LastwordError, quote } from '../../model/errors.js';
import { type MemberSettings, withDefaults } from '../../model/member-settings.js';
import type { Settings } from '../../model/settings.js';
import type { Wait } from '../../model/wait.js';
import type { DestinationRecord } from '../../store/records.js';
import type { Budget } from '../base/budget.js';
import type { Placement } from '../base/context.js';
import { findDefinition, findDirectory } from '../base/environment.js';
import type { Member, MemberDirectory } from '../base/member-directory.js';
import type { Needs } from '../base/needs.js';
import { DestinationActor, type DestinationContext } from '../destination/destination-actor.js';
import type { Message } from '../entity/sequencer.js';
import { Resolution } from './resolution.js';
import { type GroupSlots, MemberSlots } from './slots.js';
import type { Share } from './totals.js';

/** A member's group, as the member sees it. */
export interface MemberHost extends DestinationActor {
  /** Absent if the group is not configured. */
  readonly directory: MemberDirectory | undefined;
  readonly slots: GroupSlots;
  /** The member has to be sealed with the next commit. */
  noteChange(member: MemberActor): void;
}

/**
 * One member of a group. It is made when it is first needed, loads its record like an entity's marks, and leaves memory
 * when it has nothing left to do. It runs on the settings that it last had, so only its requests wait for `resolve`.
 */
export class MemberActor extends DestinationActor {
  override readonly quota: MemberSlots;
  /** What its group's totals have of it. */
  share: Share | undefined;
  isResolved = false;
  /** Nothing has used it since its group last looked. */
  isUnused = false;
  readonly #group: MemberHost;
  readonly #resolution: Resolution | undefined;
  #phase: 'loading' | 'loaded' | 'gone' = 'loading';
  #isStored = false;
  #hasChanged = false;
  #hasNewRecord = false;
  /** The settings that it has been given last, if it has taken up all of them. */
  #given: MemberSettings | undefined;
  #full: LastwordError | undefined;

  constructor(runtime: DestinationContext, name: string, group: MemberHost) {
    super(runtime, name, undefined);
    this.#group = group;
    this.#resolution = group.directory && new Resolution(this, group.directory);
    this.quota = new MemberSlots(group.slots, this);
  }

  override get ownName(): string {
    return this.#group.name;
  }

  override get isConfigured(): boolean {
    return this.#resolution !== undefined;
  }

  /** It is whole in one partition. */
  override get placement(): Placement | undefined {
    return undefined;
  }

  override get runningSince(): number {
    return Math.max(super.runningSince, this.#group.runningSince);
  }

  get isLoaded(): boolean {
    return this.#phase === 'loaded';
  }

  /** Whether the store has all that there is to know of it, once the last commit has landed. */
  get canLeaveMemory(): boolean {
    const isBusy = this.needsVisit || this.#hasChanged || this.#resolution?.isAsking;
    return !isBusy && !this.share && this.isEmpty && this.state !== 'open';
  }

  override holds(): Wait[] {
    if (this.#group.slots.isPaused) return [{ reason: 'group_paused' }, ...super.holds()];
    const isAwaited = this.#needsDefinition && !this.isResolved;
    return [...(isAwaited && this.#resolution ? [this.#resolution.wait] : []), ...super.holds()];
  }

  override checkLoaded(needs: Needs): boolean {
    this.isUnused = false;
    return this.isLoaded || needs.member(this.name, (record) => this.#receive(record));
  }

  override markBusy(): void {
    if (!this.isLoaded) return;
    super.markBusy();
    if (this.#hasChanged) return;
    this.#hasChanged = true;
    this.#group.noteChange(this);
  }

  override visit(budget: Budget, needs: Needs): void {
    this.#resolve();
    super.visit(budget, needs);
    if (!this.needsVisit) this.quota.decline();
  }

  /** Its group seals it, and publishes the sum. */
  override seal(): undefined {}

  /** To be called as a commit is sealed. A record that says nothing is removed, so a member that has gone leaves nothing. */
  sealRecord(): void {
    this.#hasChanged = this.isUnused = false;
    if (!this.#hasNewRecord) return;
    const { counts, paused, lifts, retryAfter, stuckSince } = this.record;
    const hasMessages = !this.backlog.isEmpty || Object.values(counts).some((count) => count > 0);
    const isHeld = paused || lifts !== undefined || retryAfter > this.context.steady.now();
    this.#isStored = hasMessages || isHeld || stuckSince !== undefined;
    this.#hasNewRecord = false;
    this.context.data.putMember(this.name, this.#isStored ? this.record : undefined);
  }

  override add(message: Message): void {
    super.add(message);
    if (!this.#isStored) this.update();
  }

  override countFinal(state: MessageState, change: 1 | -1): void {
    super.countFinal(state, change);
    this.#group.countFinal(state, change);
  }

  /** A pause does not wait its turn, so it may come before the record has. */
  override pause(): void {
    this.pauses++;
    if (this.isLoaded) this.breaker.send('pause');
    else
      this.context.handle({
        declare: (needs) => this.checkLoaded(needs),
        decide: () => this.breaker.send('pause'),
      });
  }

  override hurry(): void {
    super.hurry();
    this.reload();
  }

  /** One that has only been looked up must not get a record by it. */
  override endSharedWaits(): void {
    if (this.#isStored || !this.isEmpty) super.endSharedWaits();
  }

  override reload(): void {
    this.#resolution?.reset();
    this.markBusy();
  }

  /** A 410 says that the endpoint has gone for good. */
  override noteGone(): boolean {
    this.breaker.send('pause');
    this.update().isGone = true;
    return true;
  }

  override checkAdmits({ member, version }: Pick<Submission, 'member' | 'version'>, count: number): void {
    const { directory } = this.#group;
    const given = directory?.find(this.name)?.settings ?? member;
    if (given) this.#takeSettings(given);
    if (version !== undefined && member && member.versionFormat !== this.settings.versionFormat)
      throw new LastwordError(
        'version_mismatch',
        `The versionFormat of ${quote(this.name)} has changed, and messages are left that were put in order by the old one. Wait for them, or cancel them.`,
      );
    const maxBacklog = directory?.group.options.maxBacklog ?? Number.POSITIVE_INFINITY;
    if (count === 0 || this.backlog.size + count <= maxBacklog) return;
    // Made once: an error's stack would keep each refused body alive for as long as its producer does not yield.
    this.#full ??= new LastwordError(
      'backlog_full',
      `The backlog of ${quote(this.name)} would pass its limit of ${maxBacklog} messages. Wait for deliveries, or cancel what is faulted or no longer wanted.`,
    );
    throw this.#full;
  }

  /** The receiver is told of a cancel as the definition says, which is missing after a restart until it is resolved. */
  override awaitedDefinition(): Promise<void> | undefined {
    if (this.definition || !this.settings.callback || !this.#resolution) return undefined;
    const found = this.#resolution.demand();
    if (!found || found instanceof Promise) return found;
    this.#adopt(found);
    // What the command needs loaded depends on the definition.
    return Promise.resolve();
  }

  /** To be called only if it `canLeaveMemory`. */
  leaveMemory(): void {
    this.#resolution?.reset();
    this.watchdog.stop();
    this.#group.slots.leaveLine(this.quota);
    this.dispatcher.capacity.memory.decline();
    this.dropEntities();
    // A timer or a load that it has left behind then changes nothing.
    this.#phase = 'gone';
  }

  protected override save(): void {
    if (!this.isLoaded) throw new Error('A decision changed a member that was not loaded');
    this.#hasNewRecord = true;
  }

  protected override currentSettings(): Settings {
    const { environment } = this.context;
    const { settings = {} } = this.record;
    const ofGroup = findDirectory(environment, this.name)?.group.settings;
    // The options may have changed since its settings were stored.
    const linked = (field: 'deadLetter' | 'alerts'): string | undefined => {
      const own = settings[field];
      return own !== undefined && findDefinition(environment, own) ? own : ofGroup?.[field];
    };
    return withDefaults({ ...settings, deadLetter: linked('deadLetter'), alerts: linked('alerts') });
  }

  #receive(record: DestinationRecord | undefined): void {
    if (this.#phase !== 'loading') return;
    this.#phase = 'loaded';
    this.#isStored = record !== undefined;
    if (record) this.restore(record);
    const wasHeld =
      this.record.retryAfter > 0 && (record?.lastFailure?.at ?? 0) <= (this.#group.record.hurriedAt ?? -1);
    if (wasHeld) this.endSharedWaits();
    this.markBusy();
  }

  /** It is not resolved while it is paused, or has nothing that could leave. */
  get #needsDefinition(): boolean {
    return !this.tallies.isIdle && this.runningSince < Number.POSITIVE_INFINITY;
  }

  #resolve(): void {
    const isNeeded = this.#needsDefinition;
    const member = isNeeded ? this.#resolution?.current() : undefined;
    if (!isNeeded) this.#resolution?.reset();
    this.isResolved = member !== undefined;
    if (member && member.transport !== this.transport) this.#adopt(member);
  }

  #adopt({ definition, transport, settings }: Member): void {
    this.definition = definition;
    this.transport = transport;
    this.#takeSettings(settings);
    if (this.record.isUnknown) this.update().isUnknown = undefined;
  }

  /** The messages that wait have been put in order by its `versionFormat`, so that stays for as long as they do. */
  #takeSettings(given: MemberSettings): void {
    if (given === this.#given) return;
    const { versionFormat } = this.backlog.isEmpty ? given : this.settings;
    const isWhole = versionFormat === given.versionFormat;
    const settings = isWhole ? given : { ...given, versionFormat };
    this.#given = isWhole ? given : undefined;
    if (isDeepStrictEqual(settings, this.record.settings ?? {})) return;
    this.update().settings = settings;
    this.retune();
  }
}
