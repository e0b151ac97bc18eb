import { reasonOf } from '../../model/errors.js';
import { defaultSettings } from '../../model/settings.js';
import type { Wait } from '../../model/wait.js';
import type { Member, MemberDirectory } from '../base/member-directory.js';
import type { Sleeper } from '../base/scheduler.js';
import type { DestinationCore } from '../destination/destination-core.js';
import { backoffMs } from '../message/retry.js';
import { failureOf } from '../message/trace.js';

/** The waits before `resolve` is asked again, while messages wait for it. */
const BACKOFF = { ...defaultSettings.retry, maxDelayMs: 60_000 };

/** For so long a command goes by the last answer, so that a bulk one does not ask for each message. */
const ANSWER_MS = 5000;

/** Has a member resolved for as long as its messages need that. They wait meanwhile, and spend no attempts. */
export class Resolution {
  readonly #member: DestinationCore;
  readonly #directory: MemberDirectory;
  #retry: { sleeper: Sleeper; failures: number; timeline: 'waits' | 'checks'; wait: Wait } | undefined;
  #isAsking = false;
  /** The call that commands wait for, and then what has come of it. */
  #demanded: Promise<void> | { error?: unknown; until: number } | undefined;

  constructor(member: DestinationCore, directory: MemberDirectory) {
    this.#member = member;
    this.#directory = directory;
  }

  /** If it is not known, it is asked for, and the member is visited once the answer has come. */
  current(): Member | undefined {
    const known = this.#directory.use(this.#member.name);
    if (known) this.reset();
    else if (!this.#isAsking && this.#retry?.sleeper.wakeAt === undefined) this.#ask();
    return known;
  }

  /**
   * For a command. It gives the member, or nothing if there is none, or else a promise after which to ask again. It throws
   * if `resolve` has gone on throwing.
   */
  demand(): Member | Promise<void> | undefined {
    const { name, context } = this.#member;
    const known = this.#directory.use(name);
    const last = this.#demanded;
    if (known || last instanceof Promise) return known ?? (last as Promise<void>);
    if (last && context.steady.now() < last.until) {
      if (last.error) throw last.error;
      return undefined;
    }
    const end = (member: Member | undefined, error?: unknown): void => {
      this.#demanded = member ? undefined : { error, until: context.steady.now() + ANSWER_MS };
    };
    this.#demanded = this.#directory.insist(name).then(end, (error) => end(undefined, error));
    return this.#demanded;
  }

  /** Ends the backoff. */
  reset(): void {
    if (this.#retry) this.#member.context.scheduler[this.#retry.timeline].set(this.#retry.sleeper, undefined);
    this.#retry = undefined;
  }

  /** The member must stay in memory for the answer. */
  get isAsking(): boolean {
    return this.#isAsking;
  }

  /** Why the member is not resolved. */
  get wait(): Wait {
    return this.#retry?.wait ?? { reason: 'resolving' };
  }

  #ask(): void {
    const { name, context } = this.#member;
    const decideOn =
      <Answer>(decide: (answer: Answer) => void) =>
      (answer: Answer): void => {
        this.#isAsking = false;
        context.handle({ declare() {}, decide: () => decide(answer) });
      };
    this.#isAsking = true;
    this.#directory.resolve(name).then(
      decideOn((member) => (member ? this.#member.markBusy() : this.#noteUnknown())),
      decideOn((error) => this.#noteFailure(error)),
    );
  }

  /** As for a destination that is not configured, its messages do not keep the process alive. */
  #noteUnknown(): void {
    if (!this.#member.record.isUnknown) this.#member.update().isUnknown = true;
    this.#backOff('checks', { reason: 'unknown_member' });
  }

  #noteFailure(error: unknown): void {
    const member = this.#member;
    const lastFailure = failureOf(
      { kind: 'transient', code: 'resolve_failed', reason: reasonOf(error) },
      member.context.clock.now(),
    );
    Object.assign(member.update(), {
      lastFailure,
      failedId: undefined,
      failing: 'down',
      isUnknown: undefined,
    });
    this.#backOff('waits', { reason: 'resolve_failed', failure: { ...lastFailure } });
  }

  #backOff(timeline: 'waits' | 'checks', wait: Wait): void {
    const { scheduler, steady, clock } = this.#member.context;
    const failures = (this.#retry?.failures ?? 0) + 1;
    this.reset();
    const sleeper = scheduler[timeline].alarm(() => this.#member.markBusy());
    scheduler[timeline].set(sleeper, steady.now() + backoffMs(BACKOFF, failures, clock.random()));
    this.#retry = { sleeper, failures, timeline, wait };
  }
}
