import type { Engine, EngineListener, Step } from '../engine/engine.js';
import type { Transition } from '../model/message.js';
import type { EdgeCount, MachinesSummary } from '../model/overview.js';
import { addUp } from '../store/statuses.js';
import type { DestinationStatus } from '../store/store.js';

const PERIOD_MS = 500;

type Watcher = (summary: MachinesSummary) => void;
type Machine = keyof MachinesSummary['edges'];

/**
 * Sums up all three machines twice a second, for as long as anyone watches. Only messages' steps are stored, so a
 * replica counts the other machines' steps in its own partitions alone.
 */
export class MachineStats implements EngineListener {
  readonly #engine: Engine;
  readonly #watchers = new Set<Watcher>();
  #edges = noEdges();
  #cancelTimer: (() => void) | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get wantsTransitions(): boolean {
    return this.#watchers.size > 0;
  }

  /** Tells the watcher how things stand without delay, and returns the function that ends its watch. */
  watch(watcher: Watcher): () => void {
    const { observers } = this.#engine.environment;
    if (this.#watchers.add(watcher).size === 1) {
      observers.push(this.#observe);
      this.#schedule();
    }
    void this.#tell([watcher], noEdges());
    return () => {
      if (!this.#watchers.delete(watcher) || this.#watchers.size > 0) return;
      observers.splice(observers.indexOf(this.#observe), 1);
      this.#cancelTimer?.();
      this.#edges = noEdges();
    };
  }

  committed(transitions: readonly Transition[]): void {
    if (!this.wantsTransitions) return;
    for (const { from, event, to } of transitions) if (from) this.#count('message', from, event, to);
  }

  readonly #observe = (_actor: object, { machine, from, event, to }: Step): void => {
    if (machine !== 'message') this.#count(machine as Machine, from, event, to);
  };

  #count(machine: Machine, from: string, event: string, to: string): void {
    if (from === to) return;
    const edges: EdgeCount[] = this.#edges[machine];
    const same = edges.find((edge) => edge.from === from && edge.event === event && edge.to === to);
    if (same) same.count++;
    else edges.push({ from, event, to, count: 1 });
  }

  #schedule(): void {
    const publish = (): void => {
      void this.#tell([...this.#watchers], this.#edges);
      this.#edges = noEdges();
      this.#schedule();
    };
    this.#cancelTimer = this.#engine.clock.setTimer(PERIOD_MS, publish, true);
  }

  async #tell(watchers: Watcher[], edges: MachinesSummary['edges']): Promise<void> {
    // The engine reports a failure itself, and there is nothing to sum up meanwhile.
    const statuses = await this.#engine.read((store) => store.statuses()).catch(() => undefined);
    const summary = statuses && { counts: countsOf(statuses), edges };
    for (const watcher of watchers) if (summary && this.#watchers.has(watcher)) watcher(summary);
  }
}

const noEdges = (): MachinesSummary['edges'] => ({ message: [], sequencer: [], destination: [] });

export function countsOf(statuses: DestinationStatus[]): MachinesSummary['counts'] {
  return {
    message: addUp(statuses.map(({ counts }) => counts)),
    sequencer: addUp(statuses.map(({ entities }) => entities)),
    destination: addUp(statuses.map(({ state }) => ({ [state]: 1 }))),
  };
}
