import { LastwordError, quote } from '../../model/errors.js';
import type { Destination } from '../../transports/destination.js';
import { DestinationActor, type DestinationContext } from '../destination/destination-actor.js';

/** The actors of the destinations that are configured, or have messages in the store. */
export class Destinations {
  readonly #context: DestinationContext;
  readonly #actors = new Map<string, DestinationActor>();

  constructor(context: DestinationContext) {
    this.#context = context;
    for (const [name, definition] of Object.entries(context.environment.definitions))
      this.#actors.set(name, new DestinationActor(context, name, definition));
  }

  all(): DestinationActor[] {
    return [...this.#actors.values()];
  }

  get(name: string): DestinationActor {
    return this.#actors.get(name) ?? this.#unknown(name);
  }

  /** Throws unless the destination is configured. */
  definition(name: string): Destination<never> {
    return this.get(name).definition ?? this.#unknown(name);
  }

  /** For a name that the store has, be it configured or not. */
  stored(name: string): DestinationActor {
    const actor = this.#actors.get(name) ?? new DestinationActor(this.#context, name, undefined);
    this.#actors.set(name, actor);
    return actor;
  }

  #unknown(name: string): never {
    const names = Object.keys(this.#context.environment.definitions).map((each) => quote(each));
    throw new LastwordError(
      'unknown_destination',
      `No destination ${quote(name)} is configured. There are: ${names.join(', ') || 'none'}.`,
    );
  }
}
