import { findDefinition, unknownDestination } from '../base/environment.js';
import { DestinationActor, type DestinationContext } from '../destination/destination-actor.js';

/** The actors of the partition's destinations: those that are configured, or have messages in the store. */
export class Destinations {
  readonly #context: DestinationContext;
  readonly #actors = new Map<string, DestinationActor>();

  constructor(context: DestinationContext) {
    this.#context = context;
    const { placement, environment } = context;
    for (const name of placement ? [placement.share.destination] : Object.keys(environment.definitions))
      this.stored(name);
  }

  all(): DestinationActor[] {
    return [...this.#actors.values()];
  }

  get(name: string): DestinationActor {
    const actor = this.#actors.get(name);
    if (!actor) throw unknownDestination(this.#context.environment, name);
    return actor;
  }

  /** For a name that the store has, be it configured or not. */
  stored(name: string): DestinationActor {
    const context = this.#context;
    const actor =
      this.#actors.get(name) ??
      new DestinationActor(context, name, findDefinition(context.environment, name));
    this.#actors.set(name, actor);
    return actor;
  }
}
