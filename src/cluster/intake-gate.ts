import type { IntakeEntry, IntakePage } from '../store/shared.js';
import { takeWhile } from '../store/take.js';
import type { Clock } from '../time/clock.js';
import type { Mailroom, Task } from './mailroom.js';

/** How often the intake is tried again while the backlog is full. */
const FULL_RETRY_MS = 250;
/** Long enough for the partition that routes to be taken over. */
const ROUTING_MS = 10_000;

/** What one poll has brought for one partition. */
export interface PartitionNews {
  /** The poll's number. */
  poll: number;
  lastPosition: number;
  requests: { position: number; task: Task }[];
  /** Whether the poll asked for a page of the intake. */
  wasAsked: boolean;
  page: IntakePage | undefined;
}

interface Hooks {
  /** Submits the task, and keeps track of it. */
  start(task: Task): void;
  requestPoll(): void;
  fail(error: unknown): void;
}

/** A task, or the entries that come before the next task. */
type Step = Task | { entries: IntakeEntry[]; isLast: boolean };

/**
 * Merges one partition's calls with its intake, in the order of their positions. A message in the intake counts as sent
 * once it is visible, so a call that is made in this process waits for a poll, and goes behind all that the poll finds.
 */
export class IntakeGate {
  readonly #mailroom: Mailroom;
  readonly #clock: Clock;
  readonly #hooks: Hooks;
  /** Calls of this process, each with the number of the poll that will give it its position. */
  #unplaced: { poll: number; task: Task }[] = [];
  /** Calls and requests that have their positions, and wait for the entries before them. */
  #placed: PartitionNews['requests'] = [];
  readonly #steps: Step[] = [];
  /** The barriers that have not started yet. No urgent task may overtake them. */
  readonly #barriers = new Set<Task>();
  /** It is `taking` a page until that is committed. While it is `stalled`, it takes none, and calls do not wait for one. */
  #state: 'asking' | 'taking' | 'stalled' | 'closed';
  #blocked: { by: number | undefined; since: number } = { by: undefined, since: 0 };
  #isRunning = false;
  #cancelTimer: (() => void) | undefined;

  constructor(mailroom: Mailroom, clock: Clock, hooks: Hooks) {
    this.#mailroom = mailroom;
    this.#clock = clock;
    this.#hooks = hooks;
    this.#state = mailroom.takesIntake ? 'asking' : 'stalled';
  }

  get wantsPage(): boolean {
    return this.#state === 'asking';
  }

  get isEmpty(): boolean {
    return this.#unplaced.length + this.#placed.length + this.#steps.length === 0;
  }

  /** `poll` is the number of the first poll that begins after the call. */
  add(task: Task, poll: number): void {
    if (!this.#startIfUrgent(task)) this.#unplaced.push({ poll, task });
    this.#hooks.requestPoll();
  }

  receive({ poll, lastPosition, requests, wasAsked, page }: PartitionNews): void {
    for (const request of requests) if (!this.#startIfUrgent(request.task)) this.#placed.push(request);
    const due = takeWhile(this.#unplaced, (call) => call.poll <= poll);
    // The half puts them behind all that the poll has seen, and ahead of all that comes later.
    for (const { task } of due) this.#placed.push({ position: lastPosition + 0.5, task });
    if (requests.length > 0) this.#placed.sort((a, b) => a.position - b.position);

    if (wasAsked) this.#takePage(page);
    else if (this.#state === 'stalled') this.#admit([]);
  }

  /** Returns the tasks that have not started. */
  close(): Task[] {
    this.#state = 'closed';
    this.#cancelTimer?.();
    const waiting = [...this.#placed.splice(0), ...this.#unplaced.splice(0)].map(({ task }) => task);
    return [...this.#steps.splice(0).filter((step) => 'start' in step), ...waiting];
  }

  /** Returns false if the task has to wait its turn. */
  #startIfUrgent(task: Task): boolean {
    if (task.isBarrier) this.#barriers.add(task);
    if (!task.isUrgent || this.#barriers.size > 0) return false;
    this.#hooks.start(task);
    return true;
  }

  /** A page that is empty waits for another partition to route an entry. If that lasts, the other's backlog is full. */
  #takePage(page: IntakePage | undefined): void {
    const now = this.#clock.monotonic();
    const blocker = page?.entries.length === 0 ? page.stopsAt : undefined;
    if (blocker !== this.#blocked.by) this.#blocked = { by: blocker, since: now };
    const isFull = blocker !== undefined && now - this.#blocked.since > ROUTING_MS;
    if (!page || isFull) this.#mailroom.isFull = isFull;
    this.#admit(page?.entries ?? [], isFull ? undefined : page?.stopsAt);
  }

  /** Queues the page's entries, and among them the tasks whose positions are before `stopsAt`. */
  #admit(page: IntakeEntry[], stopsAt = Number.POSITIVE_INFINITY): void {
    const left = [...page];
    const admitEntriesBefore = (position: number): void => {
      const entries = takeWhile(left, (entry) => entry.position < position);
      if (entries.length > 0) this.#steps.push({ entries, isLast: left.length === 0 });
    };
    if (left.length > 0) this.#state = 'taking';
    for (const { position, task } of takeWhile(this.#placed, ({ position }) => position < stopsAt)) {
      if (left.length > 0) admitEntriesBefore(position);
      this.#steps.push(task);
    }
    admitEntriesBefore(Number.POSITIVE_INFINITY);
    if (!this.#isRunning && this.#steps.length > 0) this.#run().catch(this.#hooks.fail);
  }

  /** A step stays in the queue while it is being prepared, so that closing finds it. */
  async #run(): Promise<void> {
    this.#isRunning = true;
    for (let step = this.#steps[0]; step; step = this.#steps[0]) {
      const task = 'start' in step ? step : await this.#taskOfEntries(step.entries, step.isLast);
      const lookUps = this.#mailroom.findRelated(task.submissions);
      if (lookUps) await lookUps;
      this.#barriers.delete(task);
      if (this.#steps.shift()) this.#hooks.start(task);
    }
    this.#isRunning = false;
  }

  async #taskOfEntries(entries: IntakeEntry[], isLast: boolean): Promise<Task> {
    const { submissions, start } = await this.#mailroom.taskOfEntries(entries, isLast);
    return { submissions, start: () => start().then(() => isLast && this.#pageCommitted()) };
  }

  #pageCommitted(): void {
    if (this.#state === 'closed') return;
    const askForMore = (): void => {
      this.#state = 'asking';
      this.#hooks.requestPoll();
    };
    if (this.#mailroom.isFull) {
      this.#state = 'stalled';
      this.#cancelTimer = this.#clock.setTimer(FULL_RETRY_MS, askForMore);
      this.#admit([]);
    } else askForMore();
  }
}
