import { withoutContext } from '../../model/context.js';
import type { EngineStore } from '../../store/store.js';
import type { InternalEvent } from '../base/context.js';
import type { Needs } from '../base/needs.js';
import type { WorkingSet } from '../base/working-set.js';

/** How many of the queued tasks one load looks at. */
const TASKS_PER_LOAD = 1024;

/** A decision that waits for what it will touch. */
export interface Task extends InternalEvent {
  /** The memory that it holds while it waits. */
  readonly bytes?: number;
  /** Called if either of the other methods throws, or the runtime halts first. */
  fail(error: unknown): void;
}

interface Hooks {
  afterLoad(): void;
  onFailure(error: unknown): void;
}

/**
 * The "load" of load, decide, commit, act. Tasks queue up, one load fetches what they will touch, and they are then
 * decided in order. One load is in flight at a time, beside the commit that is.
 */
export class Loader {
  /** The sum of the queued tasks' `bytes`. */
  bytes = 0;
  readonly #store: EngineStore;
  readonly #data: WorkingSet;
  readonly #hooks: Hooks;
  /** The tasks before `#first` are done. An index is used because `shift` is slow on a long array. */
  #queue: (Task | undefined)[] = [];
  #first = 0;
  /** What a round or recovery waits for. It joins the next load. */
  #extra: { needs: Needs; done(): void } | undefined;
  #isRunning = false;
  #isLoading = false;
  #isDeciding = false;
  #isHalted = false;

  constructor(store: EngineStore, data: WorkingSet, hooks: Hooks) {
    this.#store = store;
    this.#data = data;
    this.#hooks = hooks;
  }

  get isEmpty(): boolean {
    return this.#first === this.#queue.length;
  }

  /** Decides the task after all that are queued, which may be at once. */
  inOrder(task: Task): void {
    if (this.isEmpty) this.outOfOrder(task);
    else this.#enqueue(task);
  }

  /** Decides the task at once if it can, and otherwise after all that are queued. */
  outOfOrder(task: Task): void {
    if (this.#isDeciding || !this.#tryToDecide(task)) this.#enqueue(task);
  }

  /** Resolves after a load that has fetched these, or some of them, or once the runtime has halted. */
  load(needs: Needs): Promise<void> {
    return new Promise((done) => {
      this.#extra = { needs, done };
      this.#start();
    });
  }

  /** Shrinks the cache, unless a load is in flight. Returns true if that should be done again after another round. */
  evict(): boolean {
    if (this.#isLoading) return false;
    this.#data.cache.evict();
    return this.#data.cache.isOverLimit;
  }

  halt(reason: Error): void {
    this.#isHalted = true;
    for (let task = this.#take(); task; task = this.#take()) task.fail(reason);
  }

  #enqueue(task: Task): void {
    this.#queue.push(task);
    this.bytes += task.bytes ?? 0;
    this.#start();
  }

  #take(): Task | undefined {
    const task = this.#queue[this.#first];
    if (!task) return undefined;
    this.#queue[this.#first++] = undefined;
    this.bytes -= task.bytes ?? 0;
    if (2 * this.#first >= this.#queue.length)
      [this.#queue, this.#first] = [this.#queue.slice(this.#first), 0];
    return task;
  }

  #start(): void {
    if (this.#isRunning) return;
    this.#isRunning = true;
    void withoutContext(() => this.#run());
  }

  async #run(): Promise<void> {
    // The caller's next sends then share the load.
    await undefined;
    while (this.#extra || !this.isEmpty) {
      const extra = this.#extra;
      this.#extra = undefined;
      try {
        if (!this.#isHalted) await this.#loadAndDecide(extra?.needs ?? this.#data.newNeeds());
      } catch (error) {
        this.#hooks.onFailure(error);
      }
      extra?.done();
    }
    this.#isRunning = false;
  }

  async #loadAndDecide(needs: Needs): Promise<void> {
    for (const task of this.#queue.slice(this.#first, this.#first + TASKS_PER_LOAD)) {
      try {
        task?.declare(needs);
      } catch {
        // It throws again in its turn, and is failed then.
      }
    }
    this.#isLoading = true;
    if (!needs.areMet) await needs.load(this.#store);
    this.#isLoading = false;
    if (this.#isHalted) return;
    for (
      let task = this.#queue[this.#first];
      task && this.#tryToDecide(task);
      task = this.#queue[this.#first]
    )
      this.#take();
    this.evict();
    this.#hooks.afterLoad();
  }

  /** Returns false if the task has to wait for a load. What it needs is asked afresh, since earlier tasks change that. */
  #tryToDecide(task: Task): boolean {
    const needs = this.#data.newNeeds();
    this.#isDeciding = true;
    try {
      task.declare(needs);
      if (!needs.areMet) return false;
      task.decide();
    } catch (error) {
      task.fail(error);
    } finally {
      this.#isDeciding = false;
    }
    return true;
  }
}
