import { readdir } from 'node:fs/promises';
import { damaged } from '../failures.js';
import type { Database } from './classic-level.js';
import { isLog } from './folder.js';
import type { Range } from './key-value.js';
import { readManifest, type TableEntry } from './manifest.js';
import type { Site } from './site.js';

// LevelDB's `compactRange` alone can leave an old value on disk in four ways:
//
// - It keeps whatever an open read can still see, and deletes no file that one is using.
// - It rewrites a table of the deepest level only if something sinks onto it. Such a table can hold a value
//   together with its deletion, since a log is written out as it is.
// - A compaction of LevelDB's own can meanwhile move the value deeper than the call was going to look.
// - It reports no failure.
//
// So this waits for the reads, writes a key of each table again, and looks at the files to see whether it is done.

/** Each compaction has a fixed cost, so ranges with less than a table between them share one. */
const JOIN_BYTES = 2 * 1024 * 1024;
const FLUSH_TRIES = 100;

interface Access {
  /** Resolves once the reads that are open now have ended. */
  readsEnded(): Promise<unknown>;
  /** Writes each key again as it is, present or deleted. Rejects if LevelDB has failed. */
  rewrite(keys: Buffer[]): Promise<void>;
}

/**
 * Removes overwritten and deleted values from LevelDB's files, and checks in the manifest that each table which could
 * hold one has been rewritten.
 */
export class Compactor {
  readonly #site: Site;
  readonly #db: Database;
  readonly #access: Access;

  constructor(site: Site, db: Database, access: Access) {
    this.#site = site;
    this.#db = db;
    this.#access = access;
  }

  async compact(ranges: Range[]): Promise<void> {
    await this.#access.readsEnded();
    await this.#flush();
    const old = new Set((await this.#tables()).map(([file]) => file));
    for (let left = await this.#join(ranges); left.length > 0; ) left = await this.#pass(left, old);
    await this.#access.readsEnded();
    await this.#flush();
  }

  /** Returns the ranges that need another pass. `old` names the tables that may hold old values. */
  async #pass(ranges: Range[], old: Set<string>): Promise<Range[]> {
    const before = await this.#tables();
    const oldIn = (tables: Table[], range: Range) =>
      overlapping(tables, range).filter(([file]) => old.has(file));
    const keys = ranges.flatMap((range) => oldIn(before, range).map((table) => firstKeyIn(table, range)));
    await this.#access.rewrite(keys.map((key) => Buffer.from(key, 'latin1')));
    for (const { gt, lt } of ranges) await this.#db.compactRange(gt, lt);

    const after = await this.#tables();
    return ranges.filter(
      (range) => oldIn(after, range).length > 0 || depthOf(after, range) > depthOf(before, range),
    );
  }

  /**
   * Compacting an empty range writes the log out as a table, waits for the compaction that is running, and deletes
   * the files that are no longer in use. LevelDB skips the first if it groups the request with a write.
   */
  async #flush(): Promise<void> {
    const logs = async () => (await readdir(this.#site.folder)).filter(isLog);
    const old = await logs();
    for (let tries = 0; tries < FLUSH_TRIES; tries++) {
      await this.#db.compactRange('~', '~');
      if (!(await logs()).some((log) => old.includes(log))) return;
      await this.#access.rewrite([Buffer.from('~')]);
    }
    throw new Error('an old log could not be deleted');
  }

  async #join(ranges: Range[]): Promise<Range[]> {
    const joined: Range[] = [];
    for (const { gt, lt } of ranges.toSorted((a, b) => (a.gt < b.gt ? -1 : 1))) {
      const last = joined.at(-1);
      if (!last || (await this.#db.approximateSize(last.lt, gt)) >= JOIN_BYTES) joined.push({ gt, lt });
      else if (lt > last.lt) last.lt = lt;
    }
    return joined;
  }

  async #tables(): Promise<Table[]> {
    const manifest = await readManifest(this.#site.folder);
    if (!manifest) throw damaged(this.#site.root, 'its CURRENT or MANIFEST file is unreadable');
    return [...manifest.tables];
  }
}

type Table = [file: string, entry: TableEntry];

function overlapping(tables: Table[], { gt, lt }: Range): Table[] {
  return tables.filter(([, { firstKey, lastKey }]) => firstKey < lt && lastKey > gt);
}

/** A key that lies both in the table and in the range. */
function firstKeyIn([, { firstKey }]: Table, { gt }: Range): string {
  if (firstKey > gt) return firstKey;
  return gt;
}

/** The level into which `compactRange` merges a range. */
function depthOf(tables: Table[], range: Range): number {
  return overlapping(tables, range).reduce((depth, [, { level }]) => Math.max(depth, level), 1);
}
