import { groupPart } from '../../model/member.js';
import type { DestinationRecord } from '../../store/records.js';
import { checkStoredNames, findDefinition, unknownDestination } from '../base/environment.js';
import { DestinationActor, type DestinationContext } from '../destination/destination-actor.js';
import { GroupActor } from '../group/group-actor.js';

/** The actors of the partition's destinations: those that are configured, or have messages in the store. */
export class Destinations {
  readonly #context: DestinationContext;
  /** Groups have their members. */
  readonly #actors = new Map<string, DestinationActor>();
  /** Those that are configured, or have been. */
  readonly #groups: Set<string>;

  constructor(context: DestinationContext, stored: DestinationRecord[]) {
    this.#context = context;
    const { placement, environment } = context;
    if (!placement) checkStoredNames(environment, stored);
    const formerGroups = stored.flatMap(({ name, isGroup }) => (isGroup ? name : []));
    this.#groups = new Set([...environment.directories.keys(), ...formerGroups]);
    for (const name of placement ? [placement.share.destination] : Object.keys(environment.definitions))
      this.stored(name);
  }

  get hasGroups(): boolean {
    return this.#groups.size > 0;
  }

  /** Without the members of groups. */
  named(): DestinationActor[] {
    return [...this.#actors.values()];
  }

  /** With the members that are in memory. */
  all(): DestinationActor[] {
    return this.named().flatMap((actor) => actor.withMembers());
  }

  /** The actor with this name, or for a member's name its group's. */
  own(name: string): DestinationActor {
    const actor = this.#actors.get(name) ?? this.#groupOf(name);
    if (!actor) throw unknownDestination(this.#context.environment, name);
    return actor;
  }

  /** A member has to be loaded before anything is decided about it. */
  get(name: string): DestinationActor {
    return this.#actors.get(name) ?? (this.own(name) as GroupActor).member(name);
  }

  /** The same, but a member only if it is in memory. Otherwise all of its messages are final. */
  find(name: string): DestinationActor | undefined {
    return this.#actors.get(name) ?? (this.own(name) as GroupActor).findMember(name);
  }

  /** For a name that the store has, be it configured or not. */
  stored(name: string): DestinationActor {
    return this.#actors.get(name) ?? this.#groupOf(name)?.member(name) ?? this.#add(name);
  }

  #groupOf(name: string): GroupActor | undefined {
    const actor = typeof name === 'string' ? this.#actors.get(groupPart(name) as string) : undefined;
    return actor instanceof GroupActor ? actor : undefined;
  }

  #add(name: string): DestinationActor {
    const context = this.#context;
    const actor = this.#groups.has(name)
      ? new GroupActor(context, name)
      : new DestinationActor(context, name, findDefinition(context.environment, name));
    this.#actors.set(name, actor);
    actor.markBusy();
    return actor;
  }
}
