import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { copyFile, link, mkdir, mkdtemp, readdir, readFile, realpath, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { codeOf } from '../model/errors.js';
import { damaged, locked } from './failures.js';
import { TableAudit } from './table-audit.js';

// What has to be done around LevelDB's own `open` so that it cannot lose data without saying so.

const DATA_FILE = /^\d+\.(log|ldb)$/;
const DROPPED = /dropping \d+ bytes.*|Ignoring error.*/;
const EVIDENCE = 'damaged-logs';
const OPENING = 'opening-';
const OWNER = 'owner-';
/** Opening must not slow as history grows, so it waits for only this much of the newest tables to be verified. */
const VERIFIED_BYTES = 16 * 1024 * 1024;

const ownerFile = `${OWNER}${process.pid}`;
/** The same in every thread, and on a clock that is never set. It tells this process from an earlier one of its pid. */
const processStartMs = Number(process.hrtime.bigint()) / 1e6 - process.uptime() * 1000;

/**
 * Creates the folder if need be, and reserves it within this process. Returns its real path.
 *
 * A failed second open in the owning process would release the operating system's lock, so it must never
 * reach LevelDB. A file is seen by worker threads and by a reloaded copy of this module, where a variable is not.
 */
export async function claimFolder(path: string): Promise<string> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  const folder = await realpath(path);
  if (isOurs(folder)) throw locked(folder, 'this process');
  writeFileSync(join(folder, ownerFile), `${processStartMs}\0${folder}`);
  return folder;
}

function isOurs(folder: string): boolean {
  const file = join(folder, ownerFile);
  const [startMs, claimed] = existsSync(file) ? readFileSync(file, 'utf8').split('\0') : [];
  return claimed === folder && Math.abs(Number(startMs) - processStartMs) < 100;
}

export function releaseFolder(folder: string): Promise<void> {
  return rm(join(folder, ownerFile), { force: true });
}

/**
 * Runs `open`. LevelDB skips a damaged stretch of its log and then deletes the log, so the logs are linked
 * aside first. If anything turns out to be lost they stay, and refuse every later open too.
 */
export async function openGuarded<Opened>(
  folder: string,
  open: (audit: TableAudit) => Promise<Opened>,
): Promise<Opened> {
  const files = await readdir(folder);
  const problem = await fileProblem(folder, files);
  if (problem) throw damaged(folder, problem);
  const audit = new TableAudit(folder, files);
  await audit.verify(VERIFIED_BYTES);

  const aside = await mkdtemp(join(folder, OPENING));
  try {
    for (const log of files.filter(isLog)) await keep(join(folder, log), aside);
    // It also deletes the tables that a manifest cut short has forgotten. They are too large to copy.
    const tables = files.filter((file) => file.endsWith('.ldb'));
    await Promise.allSettled(tables.map((file) => link(join(folder, file), join(aside, file))));
    const opened = await open(audit);
    const dropped = droppedFromLog(await readFile(join(folder, 'LOG'), 'utf8'));
    if (dropped) throw damaged(folder, dropped);
    const leftovers = files.filter(
      (file) => file.startsWith(OPENING) || (file.startsWith(OWNER) && file !== ownerFile),
    );
    await Promise.all(leftovers.map((file) => rm(join(folder, file), { recursive: true, force: true })));
    return opened;
  } catch (error) {
    if (codeOf(error) === 'store_damaged') await rename(aside, join(folder, EVIDENCE));
    throw error;
  } finally {
    await rm(aside, { recursive: true, force: true });
  }
}

const isLog = (file: string): boolean => DATA_FILE.test(file) && file.endsWith('.log');

/** What the files alone show to be wrong. */
export async function fileProblem(folder: string, files: string[]): Promise<string | undefined> {
  if (files.includes(EVIDENCE)) return `an earlier open found data missing (its logs are in ${EVIDENCE})`;
  if (!files.some((file) => DATA_FILE.test(file))) return undefined;
  // Without CURRENT, LevelDB would start afresh and delete the old tables.
  if (!files.includes('CURRENT')) return 'its CURRENT file is missing';
  const manifest = (await readFile(join(folder, 'CURRENT'), 'utf8')).trim();
  if (!existsSync(join(folder, manifest))) return 'its MANIFEST file is missing';
  // The last open may have died between skipping the damage and reporting it.
  return files.includes('LOG') ? droppedFromLog(await readFile(join(folder, 'LOG'), 'utf8')) : undefined;
}

/** A line in `LOG` is all that LevelDB says of what it has skipped. */
export function droppedFromLog(log: string): string | undefined {
  const dropped = DROPPED.exec(log);
  return dropped ? `part of its log was unreadable (${dropped[0]})` : undefined;
}

/** The process that has claimed the folder, if it is still running. */
export async function liveOwner(folder: string, files: string[]): Promise<number | undefined> {
  for (const file of files.filter((each) => each.startsWith(OWNER))) {
    const pid = Number(file.slice(OWNER.length));
    const [, claimed] = (await readFile(join(folder, file), 'utf8')).split('\0');
    // In a container, each process is apt to get the pid of the one before.
    if (pid === process.pid ? isOurs(folder) : claimed === folder && isRunning(pid)) return pid;
  }
  return undefined;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

async function keep(file: string, folder: string): Promise<void> {
  const kept = join(folder, basename(file));
  // Some file systems have no hard links. And the file is gone if another process owns the store.
  await link(file, kept).catch(() => (existsSync(file) ? copyFile(file, kept) : undefined));
}
