import { linkProblem } from '../../input/links.js';
import type { Topic } from '../../input/topics.js';
import { keyText } from '../../model/entity.js';
import { invalidOption, LastwordError, quote } from '../../model/errors.js';
import { groupPart, keyPart, ownName } from '../../model/member.js';
import type { OutcomeKind } from '../../model/message.js';
import { defaultSettings, type Settings } from '../../model/settings.js';
import { suggest } from '../../model/spelling.js';
import type { Clock } from '../../time/clock.js';
import type { SteadyClock } from '../../time/steady-clock.js';
import type { Destination, Destinations } from '../../transports/destination.js';
import { Group } from '../../transports/group.js';
import { STEPS_PER_ROUND } from './budget.js';
import { CACHE_BYTES } from './cache.js';
import type { Step } from './chart.js';
import { type CheckMember, MemberDirectory } from './member-directory.js';
import { Occupancy } from './occupancy.js';
import { Outflow } from './outflow.js';

/** Told of every step of every machine, as it is decided. */
export type Observer = (actor: object, step: Step) => void;

/** Told how long things take. */
export interface Meter {
  attempt(destination: string, outcome: OutcomeKind, durationMs: number): void;
  commit(durationMs: number): void;
}

/** Where receivers call back. */
export interface CallbackEndpoint {
  /** The public address of the server, if one was given. */
  readonly baseUrl: (() => string) | undefined;
  /** The servers and mounts that answer there now. */
  readonly servers: Set<Served>;
  /** Another replica answers there. */
  isServedElsewhere: boolean;
}

/** A mount does not know its port. */
export interface Served {
  readonly port?: number;
  readonly prefix: string;
}

export interface EngineOptions {
  clock: Clock;
  realClock?: Clock;
  definitions: Destinations;
  topics?: Readonly<Record<string, Topic>>;
  maxBacklog: number;
  callbackUrl?: () => string;
  observer?: Observer;
  stepsPerRound?: number;
  cacheBytes?: number;
}

/** One broker's settings and hooks. All of its runtimes share them, and they outlast a restart. */
export interface Environment {
  readonly clock: Clock;
  readonly steady: SteadyClock;
  /** For the waits that hold up a caller. It runs on in a test whose `clock` stands still. */
  readonly realClock: Clock;
  readonly definitions: Destinations;
  readonly topics: ReadonlyMap<string, Topic>;
  /** By the names of their groups. */
  readonly directories: ReadonlyMap<string, MemberDirectory>;
  /** The settings that `configure` has changed. */
  readonly tuned: Map<string, Settings>;
  readonly maxBacklog: number;
  /** Of all runtimes together. */
  readonly occupancy: Occupancy;
  readonly outflow: Outflow;
  readonly stepsPerRound: number;
  readonly cacheBytes: number;
  readonly observers: Observer[];
  readonly callbacks: CallbackEndpoint;
  meter: Meter | undefined;
}

export function newEnvironment(options: EngineOptions, steady: SteadyClock): Environment {
  const { clock, definitions, maxBacklog, callbackUrl, observer } = options;
  return {
    clock,
    steady,
    realClock: options.realClock ?? clock,
    definitions,
    topics: new Map(Object.entries(options.topics ?? {})),
    directories: newDirectories(options),
    tuned: new Map(),
    maxBacklog,
    occupancy: new Occupancy(),
    outflow: new Outflow(),
    stepsPerRound: options.stepsPerRound ?? STEPS_PER_ROUND,
    cacheBytes: options.cacheBytes ?? CACHE_BYTES,
    observers: observer ? [observer] : [],
    callbacks: { baseUrl: callbackUrl, servers: new Set(), isServedElsewhere: false },
    meter: undefined,
  };
}

function newDirectories({
  clock,
  realClock = clock,
  definitions,
  callbackUrl,
}: EngineOptions): Map<string, MemberDirectory> {
  const check: CheckMember = (name, definition) => {
    const problem = linkProblem(name, definition, definitions, callbackUrl !== undefined);
    if (problem) throw new Error(problem.slice(1));
  };
  const directories = new Map<string, MemberDirectory>();
  for (const [name, each] of Object.entries(definitions))
    if (each instanceof Group) directories.set(name, new MemberDirectory(each, { clock, realClock, check }));
  return directories;
}

export async function closeDirectories({ directories }: Environment, reason: LastwordError): Promise<void> {
  await Promise.all([...directories.values()].map((directory) => directory.close(reason)));
}

/** The destination or the group that the options have under this name. */
export function findConfigured({ definitions }: Environment, name: string): Destinations[string] | undefined {
  return Object.hasOwn(definitions, name) ? definitions[name] : undefined;
}

export function findDefinition(environment: Environment, name: string): Destination<never> | undefined {
  const found = findConfigured(environment, name);
  return found instanceof Group ? undefined : found;
}

/** The directory that resolves this name, if it can be that of a configured group's member. */
export function findDirectory({ directories }: Environment, name: string): MemberDirectory | undefined {
  const group = directories.size > 0 && typeof name === 'string' ? groupPart(name) : undefined;
  const directory = group === undefined ? undefined : directories.get(group);
  if (!directory) return undefined;
  if (!name.isWellFormed() || name.includes('\0'))
    throw invalidOption(quote(name), "a member's name cannot hold a NUL, or half of a surrogate pair");
  keyText('name', name);
  return directory;
}

/** Throws unless the destination is configured. */
export function definitionOf(environment: Environment, name: string): Destination<never> {
  const definition = findDefinition(environment, name);
  if (definition) return definition;
  if (!environment.directories.has(name)) throw unknownDestination(environment, name);
  throw new LastwordError(
    'unknown_destination',
    `${quote(name)} is a group. Name one of its members, as in ${quote(`${name}/acme`)}.`,
  );
}

/** Throws unless the destination is configured, or its group is. */
export function assertConfigured(environment: Environment, name: string): void {
  if (!findDirectory(environment, name) && !environment.directories.has(name))
    definitionOf(environment, name);
}

/** A store keeps a member in another way than a destination, so a name that has been the one cannot become the other. */
export function checkStoredNames(
  environment: Environment,
  stored: { name: string; isGroup?: boolean }[],
): void {
  const groups = new Set(stored.flatMap(({ name, isGroup }) => (isGroup ? name : [])));
  const refusal = (name: string, problem: string): LastwordError =>
    invalidOption('openBroker()', `destinations.${name}: ${problem}. Choose another name`);
  for (const name of Object.keys(environment.definitions))
    if (ownName(name, groups) !== name)
      throw refusal(
        name,
        `the store has the group ${quote(groupPart(name))}, and this would be one of its members`,
      );
  for (const { name } of stored)
    if (ownName(name, environment.directories) !== name)
      throw refusal(
        groupPart(name) as string,
        `the store has the destination ${quote(name)}, which would be one of its members`,
      );
}

export function topicOf(environment: Environment, name: string): Topic {
  const { topics } = environment;
  const topic = topics.get(name);
  if (topic) return topic;
  const remedy = findConfigured(environment, name)
    ? 'It is a destination: use send.'
    : suggest(name, [...topics.keys()]);
  throw new LastwordError('unknown_destination', `No topic ${quote(name)} is configured. ${remedy}`);
}

export function unknownDestination(
  { definitions, directories, topics }: Environment,
  name: string,
): LastwordError {
  if (topics.has(name))
    return new LastwordError(
      'unknown_destination',
      `${quote(name)} is a topic, and not a destination. Use publish(), POST /topics/<name>/messages or "lastword publish". SQL can only send to its subscribers.`,
    );
  // A group is offered by way of a member, if that is what the name looks like.
  const key = String(name).includes('/') ? keyPart(name) || 'acme' : undefined;
  const known = Object.keys(definitions).map((each) =>
    key && directories.has(each) ? `${each}/${key}` : each,
  );
  return new LastwordError(
    'unknown_destination',
    `No destination ${quote(name)} is configured. ${suggest(name, known)}`,
  );
}

/** Those of the whole destination, before its limits are divided among its partitions. */
export function settingsOf(environment: Environment, name: string): Settings {
  return environment.tuned.get(name) ?? findConfigured(environment, name)?.settings ?? defaultSettings;
}

/** Some services call back only once, so nothing is sent while nobody would hear it. */
export function needsEndpoint({ callbacks }: Environment, { callback }: Settings): boolean {
  const { baseUrl, servers, isServedElsewhere } = callbacks;
  return callback !== undefined && baseUrl !== undefined && servers.size === 0 && !isServedElsewhere;
}
