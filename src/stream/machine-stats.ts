import type { Engine, Step } from '../engine/engine.js';
import type { EdgeCount, MachinesSummary } from '../model/overview.js';

const PERIOD_MS = 500;

type Watcher = (summary: MachinesSummary) => void;

/** Sums up all three machines twice a second, for as long as anyone watches. Nothing of it is stored. */
export class MachineStats {
  readonly #engine: Engine;
  readonly #watchers = new Set<Watcher>();
  /** Steps are memoised, so one object stands for each case. */
  readonly #steps = new Map<Step, number>();
  #cancelTimer: (() => void) | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Tells the watcher how things stand at once, and returns the function that ends its watch. */
  watch(watcher: Watcher): () => void {
    if (this.#watchers.add(watcher).size === 1) {
      this.#engine.observers.push(this.#observe);
      this.#schedule();
    }
    watcher({ counts: this.#counts(), edges: edgesOf(new Map()) });
    return () => {
      if (!this.#watchers.delete(watcher) || this.#watchers.size > 0) return;
      const { observers } = this.#engine;
      observers.splice(observers.indexOf(this.#observe), 1);
      this.#cancelTimer?.();
      this.#steps.clear();
    };
  }

  readonly #observe = (_actor: object, step: Step): void => {
    if (step.from !== step.to) this.#steps.set(step, (this.#steps.get(step) ?? 0) + 1);
  };

  #schedule(): void {
    const publish = (): void => {
      const summary = { counts: this.#counts(), edges: edgesOf(this.#steps) };
      this.#steps.clear();
      this.#schedule();
      for (const watcher of this.#watchers) watcher(summary);
    };
    this.#cancelTimer = this.#engine.clock.setTimer(PERIOD_MS, publish, true);
  }

  #counts(): MachinesSummary['counts'] {
    const counts: MachinesSummary['counts'] = { message: {}, sequencer: {}, destination: {} };
    const add = (sums: Record<string, number>, state: string, count: number): void => {
      sums[state] = (sums[state] ?? 0) + count;
    };
    for (const destination of this.#engine.destinations) {
      for (const [state, count] of Object.entries(destination.status().counts))
        add(counts.message, state, count);
      for (const [state, count] of destination.tallies.entities) add(counts.sequencer, state, count);
      add(counts.destination, destination.state, 1);
    }
    return counts;
  }
}

function edgesOf(steps: Map<Step, number>): MachinesSummary['edges'] {
  const edges: MachinesSummary['edges'] = { message: [], sequencer: [], destination: [] };
  for (const [{ machine, from, event, to }, count] of steps) {
    const all: EdgeCount[] = edges[machine as keyof typeof edges];
    const same = all.find((edge) => edge.from === from && edge.event === event && edge.to === to);
    if (same) same.count += count;
    else all.push({ from, event, to, count });
  }
  return edges;
}
