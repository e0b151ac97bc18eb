import { existsSync } from 'node:fs';
import { copyFile, link, mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { codeOf } from '../../model/errors.js';
import { damaged } from '../failures.js';
import { lastMarkedCommit } from './commit-marker.js';
import { readIfPresent } from './files.js';
import { readRecords } from './log-records.js';
import { type Manifest, numberedFile, readManifest } from './manifest.js';
import { isOthersClaim } from './owner.js';
import type { Site } from './site.js';
import { TableAudit } from './table-audit.js';

// What has to be done around LevelDB's own `open` so that it cannot lose data without saying so.

/** The time and the thread that start each line of `LOG`. */
export const LOG_LINE = /^\d{4}\/\d\d\/\d\d-[\d:.]+ \w+ /;
/** It must match from the start of the line, since other lines quote users' keys. */
const DROPPED = new RegExp(
  `${LOG_LINE.source}(?:\\(ignoring error\\) .*: (dropping .*)|(Ignoring error .*))`,
  'm',
);
export const EVIDENCE = 'damaged-logs';
const OPENING = 'opening-';

export const isAside = (file: string): boolean => /^opening-\w{6}$/.test(file);
export const isDataFile = (file: string): boolean => /^\d+\.(log|ldb)$/.test(file);
export const isLog = (file: string): boolean => isDataFile(file) && file.endsWith('.log');

/**
 * Runs `open`, once the files have been verified. LevelDB deletes the logs that it has replayed, so they are linked
 * aside first. If anything turns out to be lost they stay, and refuse every later open too.
 */
export async function openGuarded<Opened>(
  site: Site,
  open: (audit: TableAudit) => Promise<Opened>,
): Promise<Opened> {
  const { root, folder } = site;
  const files = await readdir(folder);
  const manifest = await readManifest(folder);
  const problem = (await fileProblem(folder, files)) ?? (await logProblem(folder, files, manifest));
  if (problem) throw damaged(root, problem);
  const audit = new TableAudit(site, manifest?.tables);
  await audit.verifyForOpening();

  const aside = await mkdtemp(join(folder, OPENING));
  try {
    for (const log of files.filter(isLog)) await keep(join(folder, log), aside);
    // It also deletes the tables that a manifest cut short has forgotten. They are too large to copy.
    const tables = files.filter((file) => file.endsWith('.ldb'));
    await Promise.allSettled(tables.map((file) => link(join(folder, file), join(aside, file))));
    const opened = await open(audit);
    const dropped = await reportedDrop(folder);
    if (dropped) throw damaged(root, dropped);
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

/** What the files alone show to be wrong. */
export async function fileProblem(folder: string, files: string[]): Promise<string | undefined> {
  if (files.includes(EVIDENCE)) return `an earlier open found data missing (its logs are in ${EVIDENCE})`;
  if (!files.some(isDataFile)) return undefined;
  // Without CURRENT, LevelDB would start afresh and delete the old tables.
  if (!files.includes('CURRENT')) return 'its CURRENT file is missing';
  const manifest = (await readFile(join(folder, 'CURRENT'), 'utf8')).trim();
  if (!existsSync(join(folder, manifest))) return 'its MANIFEST file is missing';
  // The last open may have died between skipping the damage and reporting it.
  return files.includes('LOG') ? reportedDrop(folder) : undefined;
}

/** Reads the logs that LevelDB is about to replay. It would skip what is damaged, and tell at most `LOG`. */
export async function logProblem(
  folder: string,
  files: string[],
  manifest: Manifest | undefined,
): Promise<string | undefined> {
  const first = manifest?.logNumber ?? 0;
  const firstLog = numberedFile(first, 'log');
  // With a commit marker, the commit numbers will show whether the log held anything.
  if (first > 0 && !existsSync(join(folder, firstLog)) && lastMarkedCommit(folder) === 0)
    return `its log ${firstLog} is missing`;
  for (const log of files.filter((file) => isLog(file) && Number.parseInt(file, 10) >= first)) {
    const { damageAt } = await readRecords(await readIfPresent(join(folder, log)));
    if (damageAt !== undefined) return unreadable(`${log}, from byte ${damageAt}`);
  }
  return undefined;
}

/** What LevelDB says that it has skipped. There is no `LOG` where it could not make one. */
async function reportedDrop(folder: string): Promise<string | undefined> {
  const dropped = DROPPED.exec(await readFile(join(folder, 'LOG'), 'utf8').catch(() => ''));
  return dropped ? unreadable(dropped[1] ?? dropped[2]) : undefined;
}

const unreadable = (detail: string | undefined): string => `part of its log was unreadable (${detail})`;

async function keep(file: string, folder: string): Promise<void> {
  const kept = join(folder, basename(file));
  // Some file systems have no hard links. And the file is gone if another process owns the store.
  await link(file, kept).catch(() => (existsSync(file) ? copyFile(file, kept) : undefined));
}
