import type { DestinationStatus } from './store.js';

/** The latest status of each destination, for a store whose only readers are in its own process. */
export class StatusBoard {
  readonly #statuses = new Map<string, DestinationStatus>();
  readonly #busy = new Set<string>();

  publish(statuses: DestinationStatus[]): void {
    for (const status of statuses) {
      const { name } = status.record;
      this.#statuses.set(name, status);
      if (status.isIdle) this.#busy.delete(name);
      else this.#busy.add(name);
    }
  }

  /** In the order in which they were first published. */
  all(): DestinationStatus[] {
    return [...this.#statuses.values()];
  }

  get isIdle(): boolean {
    return this.#busy.size === 0;
  }
}
