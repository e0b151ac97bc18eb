import type { MessageState } from '../../machines/message.js';
import type { Headers } from './headers.js';
import type { Time } from './options.js';
import type { Version } from './version.js';

// The types that the embedded broker and the remote client share.

export interface SendOptions {
  /** What the message is about, such as an order number. Without one, a message is unordered. */
  entity?: string | number | bigint;
  /** Its place in the entity's order. Without one, arrival decides. */
  version?: Version;
  /** The message is a patch, so it replaces nothing and nothing partial replaces it. */
  partial?: boolean;
  /**
   * A second `send` with this key returns the first message instead of making another, and a second `call` ends as the
   * first did. The entity and the body's bytes must be the same. Other options, `version` among them, are not compared.
   */
  idempotencyKey?: string;
  /** Not before this time. */
  at?: Time;
  /** Not before this long from now. */
  delayMs?: number;
  /**
   * No attempt starts after this time: the message faults as `expired` instead. If it has passed already, the message
   * is accepted and faults at once. A delayed message that would expire before it is due is refused.
   */
  expiresAt?: Time;
  /** Makes it a follow-on operation, which has no entity: the id of a message, or a `wsa:MessageID`. */
  relatesTo?: string;
  /** Sent with every attempt. They are stored, so credentials are refused. */
  headers?: Headers;
}

/** The type-level view of a destination, which carries only the type of its bodies. */
export interface Accepting<in Body> {
  /** Never present. The compiler checks the bodies given to `send` against it. */
  readonly accepts?: (body: Body) => void;
}

/** The same for a group, whose members take its bodies. */
export interface Grouping<in Body> extends Accepting<Body> {
  readonly isGroup: true;
}

export type Catalogue = Readonly<Record<string, Accepting<never>>>;
type GroupName<D extends Catalogue> = { [N in keyof D]: D[N] extends Grouping<never> ? N : never }[keyof D] &
  string;
/** A destination or a group, as the options name them. */
export type OwnName<D extends Catalogue> = keyof D & string;
/** What a filter or a command can be about. */
export type Name<D extends Catalogue> = OwnName<D> | `${OwnName<D>}/${string}`;
/** What a message can be sent to. */
export type Recipient<D extends Catalogue> = Exclude<OwnName<D>, GroupName<D>> | `${GroupName<D>}/${string}`;
/** `Accepting<never>` stands for any destination, of whose bodies nothing is known. */
export type BodyOf<Definition> =
  Definition extends Accepting<infer Body> ? ([Body] extends [never] ? unknown : Body) : never;
/** The bodies that the recipient with this name takes. */
export type BodyFor<D extends Catalogue, N extends string> = BodyOf<D[GroupPart<N>] & D[N]>;
type GroupPart<N extends string> = N extends `${infer Group}/${string}` ? Group : N;

export type BatchItem<D extends Catalogue, Names extends string = Recipient<D>> = {
  [N in Names]: SendOptions & { destination: N; body: BodyFor<D, N> };
}[Names];

/** The failure that is reported with `fail`. */
export interface CallbackFault {
  reason: string;
  code?: string;
  detail?: unknown;
}

/** What became of a callback. */
export interface CallbackReceipt {
  /** The message's state afterwards. */
  state: MessageState;
  /** False if the message had settled already. The callback is recorded all the same. */
  applied: boolean;
}

/** How many messages a command changed, and how many matched but could not be changed. */
export interface Tally {
  count: number;
  refused: number;
  /**
   * The unsettled messages that `cancel` left alone because its filter gave no `state`, `kind`, `code` or `reason`.
   * They are still on their way. Absent if there were none.
   */
  leftOut?: number;
}
