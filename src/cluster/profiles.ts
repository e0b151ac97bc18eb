import { hostname } from 'node:os';
import { type Environment, findConfigured, settingsOf } from '../engine/engine.js';
import { callbacksServed, retune } from '../engine/inputs/destination.js';
import { invalidOption } from '../model/errors.js';
import { indivisible, type Tuning, tune } from '../model/settings.js';
import { encodeProfile, type Profile, tunableOf } from './profile.js';
import type { Session } from './session.js';
import { latestTunings } from './view.js';

/** Keeps a replica's profile in the store, and applies to this replica what the others' profiles say. */
export class Profiles {
  readonly #environment: Environment;
  readonly #session: () => Session | undefined;
  readonly #own: Profile;
  /** Two writes of the profile must not overtake each other. */
  #saving: Promise<void> = Promise.resolve();
  #saved = new WeakMap<Session, string>();

  constructor(environment: Environment, delivers: boolean, session: () => Session | undefined) {
    const definitions = delivers ? Object.entries(environment.definitions) : [];
    this.#environment = environment;
    this.#session = session;
    this.#own = {
      host: hostname(),
      pid: process.pid,
      delivers: definitions.map(([name, { partitions }]) => [name, partitions]),
      pins: [],
      servesCallbacks: false,
      tuned: [],
    };
  }

  get text(): string {
    return encodeProfile(this.#own);
  }

  /** The tuning holds for all replicas, until this one leaves or another tunes the destination. */
  configure(name: string, tuning: Tuning): void {
    const environment = this.#environment;
    const settings = tune(settingsOf(environment, name), tuning);
    const problem = indivisible(settings, findConfigured(environment, name)?.partitions ?? 1);
    if (problem) throw invalidOption('configure()', problem);
    // It has to count as later than every tuning so far, even if another replica's clock is ahead.
    const earlier = this.#all().flatMap(({ tuned }) => tuned.map(([, at]) => at + 1));
    const at = Math.max(environment.steady.now(), ...earlier);
    this.#own.tuned = [...this.#own.tuned.filter(([each]) => each !== name), [name, at, tunableOf(settings)]];
    this.apply();
    void this.save();
  }

  noteServers(): void {
    this.#own.servesCallbacks = this.#environment.callbacks.servers.size > 0;
    this.#tellOwnersOfServers();
    void this.save();
  }

  pin(destinations: string[]): void {
    if (destinations.length + this.#own.pins.length === 0) return;
    this.#own.pins = destinations;
    void this.save();
  }

  /** The others then plan without this replica, except for the destinations that it `keeps`. */
  retire(keeps: (destination: string) => boolean = () => false): Promise<void> {
    this.#own.delivers = this.#own.delivers.filter(([name]) => keeps(name));
    return this.save();
  }

  /** Resolves once the store has the profile as it is now. It never rejects. */
  save(): Promise<void> {
    this.#saving = this.#saving.then(async () => {
      const [session, text] = [this.#session(), this.text];
      if (!session || this.#saved.get(session) === text) return;
      this.#saved.set(session, text);
      await session.store.setProfile(text).catch((error) => session.fail(error));
    });
    return this.#saving;
  }

  /** To be called when the view has changed. */
  apply(): void {
    this.#applyToDestinations();
    const { callbacks } = this.#environment;
    const wasServed = callbacks.isServedElsewhere;
    callbacks.isServedElsewhere = this.#others().some(({ servesCallbacks }) => servesCallbacks);
    if (callbacks.isServedElsewhere !== wasServed) this.#tellOwnersOfServers();
  }

  /** Takes up the latest tunings, and which destinations have an alert standing in another partition. */
  #applyToDestinations(): void {
    const session = this.#session();
    const { tuned } = this.#environment;
    const before = new Map(tuned);
    tuned.clear();
    for (const [name, limits] of latestTunings(this.#all()))
      tuned.set(name, Object.freeze({ ...settingsOf(this.#environment, name), ...limits }));
    for (const owner of session?.owners ?? []) {
      const { id, destination } = owner.share;
      const siblings = session?.view.destinations.get(destination)?.partitions ?? [];
      const isAlertedElsewhere = siblings.some((each) => each.isStuck && each.id !== id);
      const isRetuned = JSON.stringify(before.get(destination)) !== JSON.stringify(tuned.get(destination));
      const hasChanged = isRetuned || isAlertedElsewhere !== owner.isAlertedElsewhere;
      owner.isAlertedElsewhere = isAlertedElsewhere;
      if (hasChanged) owner.apply(retune(destination));
    }
  }

  #tellOwnersOfServers(): void {
    for (const owner of this.#session()?.owners ?? []) owner.apply(callbacksServed);
  }

  #all(): Profile[] {
    return [...this.#others(), this.#own];
  }

  #others(): Profile[] {
    const session = this.#session();
    return [...(session?.view.profiles ?? [])].flatMap(([id, each]) =>
      id === session?.store.replica ? [] : each,
    );
  }
}
