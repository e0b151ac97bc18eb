import { constants, copyFile, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Level } from 'level';
import { LastwordError, reasonOf } from '../../../model/errors.js';
import { unsealBytes } from '../checksum.js';
import { AS_BYTES, BINARY, type Database } from '../classic-level.js';
import { lastMarkedCommit } from '../commit-marker.js';
import { fileProblem, logProblem } from '../folder.js';
import { COMMITS, commitProblem, FORMAT_KEY, refuseNewer } from '../format.js';
import { under } from '../keys.js';
import { type Manifest, readManifest } from '../manifest.js';
import type { Site } from '../site.js';
import { condemn, verifyTable } from '../tables.js';
import { findClosedStore } from './find-store.js';

/** A scratch copy of a store that may be damaged. It reads what it can, and never touches the original. */
export class ScratchCopy {
  readonly problems: string[];
  readonly #copy: string;
  readonly #db: Level;

  private constructor(copy: string, db: Level, problems: string[]) {
    this.#copy = copy;
    this.#db = db;
    this.problems = problems;
  }

  static async take(path: string): Promise<ScratchCopy> {
    const { site, files } = await findClosedStore(path);
    const { folder } = site;
    const copy = await mkdtemp(join(tmpdir(), 'lastword-check-')).catch(noScratch);
    try {
      for (const file of files.filter((each) => /^(CURRENT|MANIFEST-\d+|\d+\.(log|ldb))$/.test(each))) {
        // No hard links: LevelDB writes over a table that its manifest does not know.
        await copyFile(join(folder, file), join(copy, file), constants.COPYFILE_FICLONE).catch(noScratch);
      }
      const manifest = await readManifest(copy);
      const findings = [await fileProblem(folder, files), await logProblem(folder, files, manifest)];
      const problems = findings.filter((problem) => problem !== undefined);
      await disarmTables(copy, manifest, problems);
      const scratch = new ScratchCopy(copy, await openAnyhow(copy, problems), problems);
      await scratch.#checkCommits(site).catch(async (error) => {
        await scratch.#db.close();
        throw error;
      });
      return scratch;
    } catch (error) {
      await rm(copy, { recursive: true, force: true });
      throw error;
    }
  }

  /** `undefined` for a value that is missing or damaged. */
  bytes(key: string): Buffer | undefined {
    try {
      const sealed = this.#db.getSync<string, Buffer>(key, AS_BYTES);
      return sealed && unsealBytes(key, sealed);
    } catch {
      return undefined;
    }
  }

  text(key: string): string | undefined {
    return this.bytes(key)?.toString();
  }

  /** Every entry that can be read, with `undefined` for a value that fails its checksum. */
  async *entries(range: { gt: string; lt?: string }): AsyncGenerator<[string, Buffer | undefined]> {
    let { gt } = range;
    // LevelDB steps over a block that it cannot read, and reports that only at the end, in place of the last page.
    for (const pageSize of [1000, 1]) {
      const iterator = this.#db.iterator<string, Buffer>({ ...range, gt, ...BINARY });
      try {
        for (
          let page = await iterator.nextv(pageSize);
          page.length > 0;
          page = await iterator.nextv(pageSize)
        ) {
          for (const [key, sealed] of page) {
            gt = key;
            yield [key, unsealBytes(key, sealed)];
          }
        }
        return;
      } catch (error) {
        const problem = `part of a table is unreadable (${reasonOf(error)})`;
        if (!this.problems.includes(problem)) this.problems.push(problem);
      } finally {
        await iterator.close();
      }
    }
  }

  async discard(): Promise<void> {
    await this.#db.close();
    await rm(this.#copy, { recursive: true, force: true });
  }

  async #checkCommits({ root, folder }: Site): Promise<void> {
    const format = this.text(FORMAT_KEY);
    refuseNewer(root, format);
    const commitKeys: string[] = [];
    for await (const [key] of this.entries(under(COMMITS))) commitKeys.push(key);
    const problem = commitProblem(format, commitKeys, lastMarkedCommit(folder));
    if (problem) this.problems.push(problem);
  }
}

/** Keeps LevelDB from what is damaged in the copy's tables, since it would take that at its word. */
async function disarmTables(copy: string, manifest: Manifest | undefined, problems: string[]): Promise<void> {
  // A table that the manifest lacks is a crash's unfinished work.
  const tables = manifest?.tables.keys() ?? (await readdir(copy)).filter((file) => file.endsWith('.ldb'));
  for (const file of tables) {
    const { bytes, damage } = await verifyTable(join(copy, file));
    if (damage?.length === 0) continue;
    problems.push(`the table ${file} fails its checksums`);
    for (const block of damage ?? []) condemn(bytes, block);
    await (damage ? writeFile(join(copy, file), bytes) : rm(join(copy, file)));
  }
}

function noScratch(cause: unknown): never {
  throw new LastwordError(
    'copy_failed',
    `The check reads a copy of the store, which could not be made: ${reasonOf(cause)}. TMPDIR sets where it goes.`,
    { cause },
  );
}

async function openAnyhow(copy: string, problems: string[]): Promise<Level> {
  const db = new Level(copy, { createIfMissing: false }) as Database;
  try {
    await db.open();
  } catch (error) {
    if (problems.length === 0)
      problems.push(`LevelDB cannot open it (${reasonOf((error as Error).cause ?? error)})`);
    await db.constructor.repair(copy);
    await db.open();
    // A repair ranks tables by file number, so until they are merged a look-up can find an outdated value.
    await db.compactRange('', '~');
  }
  return db;
}
