import { z } from 'zod';
import { invalidOption } from '../model/errors.js';
import { callable, duration, folder, options, parseOptions } from '../model/options.js';
import { type EffectContext, InboxDatabase } from '../store/inbox.js';
import type { KeyValueStore } from '../store/level/key-value.js';
import { LevelDatabase } from '../store/level/level-database.js';
import { type Clock, systemClock } from '../time/clock.js';
import { FolderStore } from './folder-store.js';
import { Inbox } from './inbox.js';
import type { OnInterrupted } from './runner.js';

export interface InboxOptions {
  /** The store's folder, which must not be a broker's. */
  path?: string | URL;
  /**
   * In place of `path`, a database that replicas share: `postgres({ url })`, from `lastword/postgres`. Each effect's
   * commit waits for the disk, even if `synchronous_commit` is off.
   */
  store?: InboxDatabase;
  /**
   * How long a result is kept. It should outlast the senders' retries. Default 7 days. In a folder, setting the wall
   * clock does not change a result's age while the inbox is open, but time spent closed is taken from it. A database
   * goes by its own clock. Expired results are removed on opening, and then every minute.
   */
  retentionMs?: number;
  /** With `store`, how long an effect may run before it is rolled back and its key is free. Default 60 s. */
  effectTimeoutMs?: number;
  /**
   * Decides about a call that a crash interrupted, when its key comes again. By default it is refused. Any unknown
   * answer refuses too. If it throws, so does the call, and the next repeat asks again. The record is kept until it
   * is decided. For a wrapped handler, `result` is `{ status, headers?, body? }`, and any other value is sent as JSON
   * with a 200. A UUID from a SOAP envelope is given in lower case, without `urn:` and `uuid:`.
   */
  onInterrupted?: OnInterrupted;
}

const EFFECT_TIMEOUT_MS = 60_000;

const inboxOptions = options({
  path: folder.optional(),
  store: z
    .instanceof(InboxDatabase, { error: 'expected what postgres() of lastword/postgres returns' })
    .optional(),
  retentionMs: duration.min(1).default(7 * 24 * 60 * 60 * 1000),
  effectTimeoutMs: z.int32().min(1).optional(),
  onInterrupted: callable<OnInterrupted>().default(() => () => 'refuse' as const),
});

/** Opens an inbox that replicas share. Each effect is given the transaction that records its key. */
export function openInbox(options: InboxOptions & { store: InboxDatabase }): Promise<Inbox<EffectContext>>;
/** Opens an inbox: a receiver's record of which requests have run, and what they answered. */
export function openInbox(options: InboxOptions & { path: string | URL }): Promise<Inbox>;
export function openInbox(options: InboxOptions): Promise<Inbox>;
export async function openInbox(given: InboxOptions): Promise<Inbox> {
  const { store, effectTimeoutMs, ...checked } = parseOptions(inboxOptions, given, 'openInbox()');
  const { retentionMs, onInterrupted } = checked;
  if (store) {
    if (checked.path !== undefined) throw invalidOption('openInbox()', 'give path or store, not both');
    const settings = { retentionMs, effectTimeoutMs: effectTimeoutMs ?? EFFECT_TIMEOUT_MS };
    return new Inbox(await store.openInbox(settings), systemClock, onInterrupted);
  }

  const { path } = parseOptions(z.object({ path: folder }), given, 'openInbox()');
  if (effectTimeoutMs !== undefined)
    throw invalidOption(
      'openInbox()',
      'effectTimeoutMs: only a database can roll an effect back. Give it a store',
    );
  const database = await LevelDatabase.open(path);
  try {
    return folderInbox(database, systemClock, checked);
  } catch (error) {
    await database.close();
    throw error;
  }
}

export function folderInbox(
  database: KeyValueStore,
  clock: Clock,
  { retentionMs, onInterrupted }: { retentionMs: number; onInterrupted: OnInterrupted },
): Inbox {
  return new Inbox(new FolderStore(database, clock, retentionMs), clock, onInterrupted);
}
