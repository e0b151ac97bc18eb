import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Receipt } from './message.js';

// What the embedded broker and the remote client both know of topics.

/** By the topics' names, their schemas or their options. It is `unknown` for a topic whose bodies can be anything. */
export type TopicTypes = Readonly<Record<string, unknown>>;

/**
 * What `publish` takes for a topic that has this schema, or these options. A schedule's body and a subscriber's `map`
 * are checked against the input type of a schema too. A subscriber that cannot take the topic's bodies, and has no
 * `map`, does not compile. Names that are only `string` to the compiler are checked at `publish`.
 */
export type TopicBody<Topic> = Topic extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<Topic>
  : Topic extends { schema: infer Schema }
    ? TopicBody<Schema>
    : unknown;

/** By destination, the receipt of each subscriber that got a message. */
export type Receipts = Record<string, Receipt>;

/** A topic's idempotency keys are its own, so two topics that share a subscriber can use the same. */
export const storedKey = (topic: string, key: string): string => `${key}@${topic}`;

/** The key that a message was sent or published with. */
export function givenKey(topic: string | undefined, stored: string | undefined): string | undefined {
  return topic === undefined ? stored : stored?.slice(0, -storedKey(topic, '').length);
}
