import { existsSync } from 'node:fs';
import { copyFile, link, mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { codeOf, LastwordError, quote } from '../model/errors.js';
import { damaged } from './failures.js';
import { isClaim, isOthersClaim } from './owner.js';
import { TableAudit } from './table-audit.js';

// What has to be done around LevelDB's own `open` so that it cannot lose data without saying so.

const DATA_FILE = /^\d+\.(log|ldb)$/;
const SIGN_OF_A_STORE = /^(CURRENT|COMMITTED|LOCK|MANIFEST-\d+|\d+\.ldb|0\d{5}\.log|damaged-logs)$/;
/** LevelDB's diagnostics, which it writes first, and what systems and tools put into any folder. */
const HARMLESS = /^(LOG(\.old)?|\..*|lost\+found|Thumbs\.db|desktop\.ini)$/;
const DROPPED = /dropping \d+ bytes.*|Ignoring error.*/;
const EVIDENCE = 'damaged-logs';
const OPENING = 'opening-';
/** Opening must not slow as history grows, so it waits for only this much of the newest tables to be verified. */
const VERIFIED_BYTES = 16 * 1024 * 1024;

/**
 * Runs `open`. LevelDB skips a damaged stretch of its log and then deletes the log, so the logs are linked
 * aside first. If anything turns out to be lost they stay, and refuse every later open too.
 */
export async function openGuarded<Opened>(
  folder: string,
  open: (audit: TableAudit) => Promise<Opened>,
): Promise<Opened> {
  const files = await readdir(folder);
  refuseShared(folder, files);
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
    const leftovers = files.filter((file) => isAside(file) || isOthersClaim(file));
    await Promise.all(leftovers.map((file) => rm(join(folder, file), { recursive: true, force: true })));
    return opened;
  } catch (error) {
    if (codeOf(error) === 'store_damaged') await rename(aside, join(folder, EVIDENCE));
    throw error;
  } finally {
    await rm(aside, { recursive: true, force: true });
  }
}

/** LevelDB takes any file with a name such as `20270101.log` for its own, and deletes it. */
function refuseShared(folder: string, files: string[]): void {
  if (files.some((file) => SIGN_OF_A_STORE.test(file))) return;
  const stranger = files.find((file) => !HARMLESS.test(file) && !isAside(file) && !isClaim(file));
  if (stranger === undefined) return;
  throw new LastwordError(
    'invalid_option',
    `${folder} holds no store, but other files, such as ${quote(stranger)}. ` +
      `A store needs a folder of its own, such as ${join(folder, 'lastword')}.`,
  );
}

const isAside = (file: string): boolean => /^opening-\w{6}$/.test(file);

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

async function keep(file: string, folder: string): Promise<void> {
  const kept = join(folder, basename(file));
  // Some file systems have no hard links. And the file is gone if another process owns the store.
  await link(file, kept).catch(() => (existsSync(file) ? copyFile(file, kept) : undefined));
}
