import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { PATH_SYNTAX } from '../input/path.js';
import { schemaOption } from '../input/schema.js';
import type { Selector, Selectors } from '../input/selectors.js';
import type { Accepting } from '../model/api.js';
import { limits } from '../model/limits.js';
import { callable, count } from '../model/options.js';
import type { Payload } from '../model/payload.js';
import { defaultSettings, type Settings, type Tuning, tune, tuningOptions } from '../model/settings.js';
import { type Version, type VersionFormat, versionFormats } from '../model/version.js';
import type { Work } from '../model/work.js';
import { type CallbackOptions, callbackOptions } from './callback-options.js';
import type { Group } from './group.js';
import { replyLimitOption } from './reply-limit.js';
import { acknowledgementOption } from './soap/acknowledgement.js';
import type { Fragment } from './soap/fragment.js';
import type { BatchLimits, GroupLimits, Transport } from './transport.js';

/** What every kind of destination takes. */
export interface DestinationOptions<Body = unknown> extends Tuning {
  /** Any Standard Schema. `send` refuses a body that it refuses, and stores what it makes of the others. */
  schema?: StandardSchemaV1<unknown, Body>;
  /** Where a message's entity is found, unless `send` gives it. */
  entity?: Selector<Body, string | number | bigint>;
  /** Where a message's version is found, unless `send` gives it. */
  version?: Selector<Body, Version>;
  /**
   * How versions are read: as `yyyyMMddHHmmss` stamps, plain numbers, runs of digits (`1.10.0`), runs of hex digits
   * (`16/B374D848`) or text (ULIDs). Without it they are numbers or times, and a pair that is in doubt is refused.
   */
  versionFormat?: VersionFormat;
  /** `'fifo'` makes every message partial: each is delivered, in order, and none replaces another. */
  ordering?: 'latest' | 'fifo';
  /** Sends `Lastword-Entity` and `Lastword-Sequence`, by which a receiver can refuse a slow old request. */
  fence?: boolean;
  /** On PostgreSQL, spreads its entities over so many partitions, which replicas share. They divide its limits. Default 1. */
  partitions?: number;
  /** How much of a reply's body is read and kept, counted after decompression. Default 16 MiB, or the group's. */
  maxReplyBytes?: number;
  /** The destination that is sent a report of each fault. */
  deadLetter?: string;
  /** The destination that is sent an alert when something is stuck, and another when it no longer is. */
  alerts?: string;
  /** The service accepts a request at once, and reports its result later. */
  callback?: CallbackOptions<Body>;
  /** The payload that a SOAP sender is answered with once its message is on disk, in place of an empty 202. */
  acknowledgement?: Fragment;
}

/** Lets the compiler find the type that `send` takes, which a schema that transforms makes differ from the body's. */
export interface SchemaInput<Input> {
  schema?: StandardSchemaV1<Input, unknown>;
}

/** The parts that differ between `http()`, `soap()` and `handler()`. */
export interface Protocol {
  defaults?: Partial<Settings>;
  /** A body that is not an object must be well-formed XML. */
  requiresXml?: boolean;
  /** An attempt runs the user's code in this process, and an abort cannot stop that code. */
  isLocal?: boolean;
  batch?: BatchLimits;
  /**
   * Runs at `send`, and refuses the body or returns the payload to store. An object must be read from `payload`,
   * since the sender may have changed `body`.
   */
  admit?: (payload: Payload, body: unknown) => Work<Payload>;
  connect: (group?: GroupLimits) => Transport;
}

/** Made by `http()`, `soap()` or `handler()`. It holds no resources, so any number of brokers can use it. */
export class Destination<in Body = unknown> implements Accepting<Body> {
  declare readonly accepts?: (body: Body) => void;
  readonly settings: Settings;
  readonly partitions: number;
  readonly selectors: Selectors;
  readonly schema: StandardSchemaV1 | undefined;
  readonly callback: CallbackOptions<never> | undefined;
  /** The `acknowledgement` option, as XML. */
  readonly acknowledgement: string | undefined;
  readonly requiresXml: boolean;
  readonly isLocal: boolean;
  readonly batch: BatchLimits | undefined;
  readonly admit: Protocol['admit'];
  readonly connect: Protocol['connect'];

  constructor(
    options: Omit<DestinationOptions<never>, 'schema'> & {
      acknowledgement?: string;
      schema?: StandardSchemaV1;
    },
    { defaults, requiresXml = false, isLocal = false, batch, admit, connect }: Protocol,
  ) {
    const {
      entity,
      version,
      versionFormat,
      ordering = 'latest',
      fence = false,
      deadLetter,
      alerts,
    } = options;
    const callback =
      options.callback &&
      Object.freeze({
        timeoutMs: options.callback.timeoutMs,
        onTimeout: options.callback.onTimeout ?? 'fault',
      });
    this.callback = options.callback;
    this.acknowledgement = options.acknowledgement;
    this.settings = tune(
      { ...defaultSettings, ...defaults, ordering, versionFormat, fence, deadLetter, alerts, callback },
      options,
    );
    this.partitions = options.partitions ?? 1;
    this.selectors = { entity, version };
    this.schema = options.schema;
    this.requiresXml = requiresXml;
    this.isLocal = isLocal;
    this.batch = batch;
    this.admit = admit;
    this.connect = connect;
  }
}

export type Destinations = Readonly<Record<string, Destination<never> | Group<never>>>;

const selector = <Value>() =>
  z.union(
    [
      z
        .string()
        .regex(PATH_SYNTAX, 'expected names joined by single slashes, from below the root, as in "order/id"'),
      callable<(body: never) => Value>(),
    ],
    {
      error: 'expected a path such as "order/id", or a function of the body',
    },
  );

export const destinationShape = {
  ...tuningOptions.shape,
  schema: schemaOption.optional(),
  entity: selector<string | number | bigint>().optional(),
  version: selector<Version>().optional(),
  versionFormat: z.enum(versionFormats).optional(),
  ordering: z.enum(['latest', 'fifo']).optional(),
  fence: z.boolean().optional(),
  partitions: count.max(limits.partitions).optional(),
  maxReplyBytes: replyLimitOption.optional(),
  deadLetter: z.string().optional(),
  alerts: z.string().optional(),
  callback: callbackOptions.optional(),
  acknowledgement: acknowledgementOption.optional(),
};
