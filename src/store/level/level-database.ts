import { existsSync } from 'node:fs';
import { mkdir, realpath } from 'node:fs/promises';
import { Level } from 'level';
import type { LastwordError } from '../../model/errors.js';
import { damaged, explain } from '../failures.js';
import { sealBytes, sealText, unsealBytes, unsealText } from './checksum.js';
import { AS_BYTES, AS_TEXT, BINARY, type Database } from './classic-level.js';
import { CommitMarker } from './commit-marker.js';
import { Compactor } from './compactor.js';
import { openGuarded } from './folder.js';
import { COMMITS, commitProblem, FORMAT_KEY, refuseNewer, STORE_FORMAT } from './format.js';
import type { Batch, KeyValueStore, Range } from './key-value.js';
import { numberIn, sortable, under } from './keys.js';
import { layoutOf, putUpSignpost, subfolderOf, workFolderOf } from './layout.js';
import { claimFolder, releaseFolder } from './owner.js';
import type { Site } from './site.js';
import type { TableAudit } from './table-audit.js';

/** Each flush makes LevelDB rewrite the entities' marks, so fewer flushes are worth the memory. */
const TUNING = { writeBufferSize: 64 * 1024 * 1024 };
/** Each of the 16 shards of LevelDB's cache keeps its last block, however large that is. */
const UNCACHED = { ...BINARY, fillCache: false };
const AUDIT_STEP_BYTES = 1024 * 1024;
const PAGE = { limit: 1000, highWaterMarkBytes: 256 * 1024 };

/** Most opens have nothing to migrate, so this code is loaded on demand. */
const migration = () => import('./migration/migrate.js');

export class LevelDatabase implements KeyValueStore {
  readonly #site: Site;
  readonly #db: Database;
  readonly #audit: TableAudit;
  readonly #commitMarker: CommitMarker;
  readonly #compactor: Compactor;
  /** Each resolves when a read ends. Until then LevelDB keeps all that the read can see. */
  readonly #openReads = new Set<Promise<void>>();
  #lastWrite: Promise<unknown> = Promise.resolve();
  #commitNumber = 0;
  #closing: Promise<void> | undefined;
  #failure: LastwordError | undefined;

  private constructor(site: Site, db: Database, audit: TableAudit) {
    this.#site = site;
    this.#db = db;
    this.#audit = audit;
    this.#commitMarker = new CommitMarker(site.folder);
    this.#compactor = new Compactor(site, db, {
      readsEnded: () => Promise.all(this.#openReads),
      rewrite: (keys) => this.#rewrite(keys),
    });
  }

  /** Makes the store if there is none, and migrates one of format 1. */
  static async open(path: string): Promise<LevelDatabase> {
    let root = path;
    let store: LevelDatabase | undefined;
    try {
      await mkdir(path, { recursive: true, mode: 0o700 });
      root = await realpath(path);
      const layout = await layoutOf(root);
      if (layout === 'flat' || layout === 'moving')
        await (await migration()).migrate(root, LevelDatabase.#openAt);
      store = await LevelDatabase.#openAt({ root, folder: subfolderOf(root) });
      await putUpSignpost(root);
      if (existsSync(workFolderOf(root))) await (await migration()).removeOldFiles(root);
      return store;
    } catch (error) {
      await store?.close();
      throw explain(root, 'opened', error);
    }
  }

  static async #openAt(site: Site): Promise<LevelDatabase> {
    await claimFolder(site);
    let db: Database | undefined;
    let store: LevelDatabase | undefined;
    try {
      return await openGuarded(site, async (audit) => {
        db = new Level(site.folder, TUNING) as Database;
        await db.open();
        store = new LevelDatabase(site, db, audit);
        return store.#verify();
      });
    } catch (error) {
      if (!store) await db?.close();
      await (store?.close() ?? releaseFolder(site.folder));
      throw error;
    }
  }

  text(key: string): string | undefined {
    try {
      const sealed = this.#db.getSync<string, string>(key, AS_TEXT);
      return sealed === undefined ? undefined : (unsealText(key, sealed) ?? this.#mismatch(key));
    } catch (error) {
      return this.#readFailed(error);
    }
  }

  bytes(key: string): Uint8Array | undefined {
    try {
      return this.#checked(key, this.#db.getSync<string, Buffer>(key, AS_BYTES));
    } catch (error) {
      return this.#readFailed(error);
    }
  }

  async largeBytes(key: string): Promise<Uint8Array | undefined> {
    const read = this.#db.get<string, Buffer>(key, UNCACHED).finally(this.#beginRead());
    return this.#checked(key, await read.catch(this.#readFailed));
  }

  async page(range: Range): Promise<[string, string][]> {
    const options = { ...PAGE, ...range };
    const iterator = this.#attempt('read', () => this.#db.iterator(options));
    const entries = await iterator
      .nextv(options.limit)
      .catch(this.#readFailed)
      .finally(() => iterator.close())
      .finally(this.#beginRead());
    return entries.map(([key, sealed]) => [key, unsealText(key, sealed) ?? this.#mismatch(key)]);
  }

  async *snapshot(): AsyncGenerator<[string, Uint8Array][]> {
    const options = { gt: '!~', ...BINARY, highWaterMarkBytes: PAGE.highWaterMarkBytes };
    const iterator = this.#db.iterator<string, Buffer>(options);
    const endRead = this.#beginRead();
    const next = () => iterator.nextv(PAGE.limit).catch(this.#readFailed);
    try {
      // A copy has checksums of its own, so it would pass for sound with entries that damage had hidden.
      await this.#audit.verify(Number.POSITIVE_INFINITY).catch(this.#readFailed);
      for (let page = await next(); page.length > 0; page = await next()) {
        yield page.map(([key, sealed]) => [key, this.#checked(key, sealed) as Uint8Array]);
      }
    } finally {
      await iterator.close().finally(endRead);
    }
  }

  batch(): Batch {
    const writes = this.#attempt('written', () => this.#db.batch());
    const batch: Batch = {
      put: (key, value) => {
        if (typeof value === 'string') writes.put(key, sealText(key, value));
        else writes.put(key, sealBytes(key, value), BINARY);
      },
      delete: (key) => void writes.del(key),
      commit: () =>
        this.#write(async () => {
          batch.delete(COMMITS + sortable(this.#commitNumber));
          batch.put(COMMITS + sortable(++this.#commitNumber), '');
          await writes.write({ sync: true });
          this.#commitMarker.note(this.#commitNumber);
        }),
    };
    return batch;
  }

  compact(...ranges: Range[]): Promise<void> {
    return this.#compactor.compact(ranges).catch(this.#readFailed);
  }

  size({ gt, lt }: Range): Promise<number> {
    return this.#db.approximateSize(gt, lt).catch(this.#readFailed);
  }

  verifyMore(): Promise<boolean> {
    return this.#audit.verify(AUDIT_STEP_BYTES).catch(this.#readFailed);
  }

  close(): Promise<void> {
    this.#closing ??= this.#db.close().then(() => {
      this.#commitMarker.close();
      return releaseFolder(this.#site.folder);
    });
    return this.#closing;
  }

  /** For the calls that throw at once when the database has been closed. */
  #attempt<Result>(doing: string, call: () => Result): Result {
    try {
      return call();
    } catch (error) {
      throw explain(this.#site.root, doing, error);
    }
  }

  /** Writes take turns. */
  #write(write: () => Promise<void>): Promise<void> {
    const result = this.#lastWrite.then(async () => {
      // After a failed append LevelDB acknowledges later writes and then loses them.
      if (this.#failure) throw this.#failure;
      try {
        await write();
      } catch (error) {
        this.#failure = explain(this.#site.root, 'written', error);
        throw this.#failure;
      }
    });
    this.#lastWrite = result.catch(() => {});
    return result;
  }

  /** Writes keys again with the values that they have. Nothing changes, so this takes no commit number. */
  #rewrite(keys: Buffer[]): Promise<void> {
    return this.#write(async () => {
      const values = await this.#db.getMany<Buffer, Buffer | undefined>(keys, AS_BYTES);
      const writes = this.#db.batch();
      for (const [index, key] of keys.entries()) {
        const value = values[index];
        if (value) writes.put(key, value, AS_BYTES);
        else writes.del(key, AS_BYTES);
      }
      await writes.write({ sync: true });
    });
  }

  /** Notes that a read is open, and returns the function to call when it ends. */
  #beginRead(): () => void {
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.#openReads.add(ended);
    return () => {
      this.#openReads.delete(ended);
      end();
    };
  }

  async #verify(): Promise<this> {
    const format = this.text(FORMAT_KEY);
    if (format === undefined && this.#commitMarker.lastCommit === 0) return this.#initialise();
    refuseNewer(this.#site.root, format);
    const commitKeys = (await this.page(under(COMMITS))).map(([key]) => key);
    const problem = commitProblem(format, commitKeys, this.#commitMarker.lastCommit);
    if (problem) throw damaged(this.#site.root, problem);
    this.#commitNumber = numberIn(commitKeys[0] as string);
    return Number(format) === STORE_FORMAT ? this : this.#stampFormat();
  }

  async #initialise(): Promise<this> {
    const [stranger] = await this.#db.keys({ limit: 1 }).all();
    if (stranger !== undefined) {
      throw damaged(
        this.#site.root,
        'it holds data but no format version, so it may belong to another program',
      );
    }
    return this.#stampFormat();
  }

  async #stampFormat(): Promise<this> {
    const batch = this.batch();
    batch.put(FORMAT_KEY, String(STORE_FORMAT));
    await batch.commit();
    return this;
  }

  #checked(key: string, sealed: Buffer | undefined): Uint8Array | undefined {
    return sealed && (unsealBytes(key, sealed) ?? this.#mismatch(key));
  }

  #mismatch(key: string): never {
    throw damaged(this.#site.root, `the record ${JSON.stringify(key)} fails its checksum`);
  }

  readonly #readFailed = (error: unknown): never => {
    throw explain(this.#site.root, 'read', error);
  };
}
