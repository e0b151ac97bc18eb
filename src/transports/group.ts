import { z } from 'zod';
import type { Accepting, Grouping } from '../model/api.js';
import { limits } from '../model/limits.js';
import { callable, count, duration, options, parseOptions } from '../model/options.js';
import { defaultSettings, type Settings } from '../model/settings.js';
import { SharedSockets } from './http/shared-sockets.js';
import { replyLimitOption } from './reply-limit.js';
import type { GroupLimits, Transport } from './transport.js';

/** Enough that busy customers keep their connections, and well within the usual limit on open files. */
const IDLE_SOCKETS = 1024;

/** What `http()`, `soap()` or `handler()` returns, or nothing. */
type Resolved<Body> = (Accepting<Body> & { connect(): Transport }) | undefined | null;

export interface GroupOptions<Body = unknown> {
  /**
   * Gives the destination of the member with this key, or `undefined` if there is none. A throw is tried again. At
   * most 64 calls run at once. A member's `versionFormat` cannot change while it has unsettled messages. `reload()`
   * on the group's name asks again for every member.
   */
  resolve(key: string): Resolved<Body> | Promise<Resolved<Body>>;
  /**
   * How many requests all members together may have under way. Default 256. A member never has more than its own
   * `concurrency`. This is the only setting of a group that `configure` changes.
   */
  concurrency?: number;
  /**
   * How many messages of one member may be unsettled or faulted before `send` refuses more. Default 100,000. A send
   * in a transaction is never refused for it.
   */
  maxBacklog?: number;
  /** `'any'` lets members connect to private addresses too. Default `'public'`. */
  network?: 'public' | 'any';
  /** How much of a reply is kept. Default 64 KiB. */
  maxReplyBytes?: number;
  /** How long a member may go unused before `resolve` is asked again. Default 30 s. */
  idleMs?: number;
  /** On PostgreSQL, spreads the members over so many partitions. They divide its `concurrency`. Default 1. */
  partitions?: number;
  /** For the members that name none of their own. */
  deadLetter?: string;
  alerts?: string;
}

const groupOptions = options(
  {
    resolve: callable<(key: string) => unknown>(),
    concurrency: count.default(256),
    maxBacklog: count.default(100_000),
    network: z.enum(['public', 'any']).default('public'),
    maxReplyBytes: replyLimitOption.default(64 * 1024),
    idleMs: duration.min(1000).default(30_000),
    partitions: count.max(limits.partitions).default(1),
    deadLetter: z.string().optional(),
    alerts: z.string().optional(),
  },
  '{ resolve }',
);

/** Made by `group()`. It holds no resources, so any number of brokers can use it. */
export class Group<in Body = unknown> implements Grouping<Body> {
  declare readonly accepts?: (body: Body) => void;
  readonly isGroup = true;
  readonly options: z.output<typeof groupOptions>;
  /** Only `concurrency`, `deadLetter` and `alerts` mean anything. Each member has its own. */
  readonly settings: Settings;
  readonly partitions: number;

  constructor(checked: Group['options']) {
    const { concurrency, deadLetter, alerts, partitions } = checked;
    this.options = checked;
    this.settings = Object.freeze({ ...defaultSettings, concurrency, deadLetter, alerts });
    this.partitions = partitions;
  }

  /** What one broker's members of this group share. The caller has to close its sockets. */
  openLimits(): GroupLimits {
    const { network, maxReplyBytes, concurrency } = this.options;
    return { network, maxReplyBytes, sockets: new SharedSockets(Math.max(concurrency, IDLE_SOCKETS)) };
  }
}

/**
 * Destinations that are made at run time. Under the name `hooks`, its members are `hooks/acme`, `hooks/4711` and so
 * on. A group's name has no slash, and no destination's may begin with it and a slash. That holds for the names that
 * the store has known too.
 *
 * Members share sockets: beside those in use, at most 1,024 stay open, or `concurrency` if that is more. An idle
 * member with nothing unsettled takes no memory. While this process does not have it in memory, its `state` and
 * `settings` are `undefined`, but `stats()` tells its state. While the group is paused, its members' `health` is
 * `paused` and their `state` is unchanged.
 *
 * The group's `lastFailure` names the member, and has the reason only if `resolve` failed. A message's failure can
 * quote its body, so that reason stays with the member, where `purge` erases it.
 */
export function group<Body = unknown>(given: GroupOptions<Body>): Group<NoInfer<Body>> {
  return new Group(parseOptions(groupOptions, given, 'group()'));
}
