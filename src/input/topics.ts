import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import type { BodyFor, Catalogue, Recipient } from '../model/api.js';
import { quote } from '../model/errors.js';
import { groupPart } from '../model/member.js';
import { callable, options } from '../model/options.js';
import type { Stored } from '../model/stored.js';
import type { TopicTypes } from '../model/topic.js';
import type { Version } from '../model/version.js';
import { Destination, type Destinations, destinationShape } from '../transports/destination.js';
import { Group } from '../transports/group.js';
import type { Fragment } from '../transports/soap/fragment.js';
import type { Selector } from './selectors.js';

/** What no schema describes is as loosely typed as what `JSON.parse` gives. */
type Parsed = ReturnType<typeof JSON.parse>;

/** A message as a topic's `to`, `when` and `map` see it. Each subscriber has its own, which it may change. */
export interface PublishedMessage<Body = Parsed> {
  readonly topic: string;
  readonly entity: string | undefined;
  readonly version: string | undefined;
  /** As a handler would get it: a string, bytes or a JSON value. */
  readonly body: Body;
  /** JSON or XML as an object. Of XML it is the root's content, and of a SOAP envelope that of the Body's first element. */
  payload<Value = Parsed>(): Value;
}

type MaybeAsync<Value> = Value | PromiseLike<Value>;
type OutputOf<Schema> = Schema extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<Schema> : Parsed;
type MessageOf<Schema> = PublishedMessage<Stored<OutputOf<Schema>>>;
type Takes<Schema, Body> = [OutputOf<Schema>] extends [Body] ? true : false;

interface Subscriber<Schema, Body> {
  /** Whether this subscriber gets the message. */
  when?: (message: MessageOf<Schema>) => MaybeAsync<boolean>;
  /** Gives this subscriber's body. */
  map?: (message: MessageOf<Schema>) => MaybeAsync<Body>;
}

/** A subscriber that does not take the topic's bodies needs a `map`. */
type Subscribers<D extends Catalogue, Schema> = {
  readonly [N in Recipient<D>]?: Subscriber<Schema, BodyFor<D, N>> &
    (Takes<Schema, BodyFor<D, N>> extends true ? unknown : { map: unknown });
};

type Taking<D extends Catalogue, Schema, N = Recipient<D>> = N extends string
  ? Takes<Schema, BodyFor<D, N>> extends true
    ? N
    : never
  : never;

/** Names that only the run can tell. A list of literals is not one, since its `includes` does not take every string. */
type RunTimeNames = readonly string[] & { includes: (name: string) => boolean };

export interface TopicOptions<D extends Catalogue = Destinations, Schema = unknown> {
  /** The subscribers by name, or a function that gives the names of a message's subscribers. */
  to:
    | Subscribers<D, NoInfer<Schema>>
    | ((
        message: MessageOf<NoInfer<Schema>>,
      ) => MaybeAsync<readonly Taking<D, NoInfer<Schema>>[] | RunTimeNames>);
  /** Any Standard Schema. `publish` refuses a body that it refuses, and goes on with what it makes of the others. */
  schema?: Schema;
  /** Where the entity of all subscribers' messages is found, unless `publish` gives it. */
  entity?: Selector<OutputOf<NoInfer<Schema>>, string | number | bigint>;
  /** The same for their version. */
  version?: Selector<OutputOf<NoInfer<Schema>>, Version>;
  /** The payload that a SOAP sender is answered with once the messages are on disk, in place of an empty 202. */
  acknowledgement?: Fragment;
}

export type Topics<D extends Catalogue = Destinations, T extends TopicTypes = TopicTypes> = {
  readonly [Name in keyof T]: TopicOptions<D, T[Name]>;
};

/** The compiler infers nothing from topics whose options are all functions of a message. This finds their names at least. */
export interface TopicNames<Names extends string> {
  topics?: Readonly<Record<Names, unknown>>;
}

/** It becomes part of an idempotency key, which has to fit into an index. */
const MAX_NAME_BYTES = 255;

const ofMessage = callable<(message: PublishedMessage) => unknown>();
const { schema, entity, version, acknowledgement } = destinationShape;
const subscriber = options({ when: ofMessage.optional(), map: ofMessage.optional() }, '{} or { when, map }');

export const topicOptions = options(
  {
    to: z.union([z.record(z.string(), subscriber), ofMessage], {
      error: 'expected subscribers such as { crm: {} }, or a function that gives their names',
    }),
    schema,
    entity,
    version,
    acknowledgement,
  },
  '{ to: { crm: {} } }',
);

/** A topic whose options have been checked. */
export type Topic = z.output<typeof topicOptions>;

/** What is wrong with a topic among the destinations. It is worded to follow the topic's name. */
export function topicProblem(name: string, { to }: Topic, destinations: Destinations): string | undefined {
  const isMember = (each: string): boolean => destinations[groupPart(each) ?? ''] instanceof Group;
  if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `: expected a name of up to ${MAX_NAME_BYTES} bytes`;
  if (Object.hasOwn(destinations, name) || isMember(name))
    return ': a destination has this name too, and a sender could not tell them apart';
  const names = typeof to === 'function' ? [] : Object.keys(to);
  const unknown = names.find((each) => !(destinations[each] instanceof Destination || isMember(each)));
  return unknown === undefined
    ? undefined
    : `.to: ${quote(unknown)} is not a destination, or a group's member`;
}
