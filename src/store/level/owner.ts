import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../../model/errors.js';
import { locked } from '../failures.js';
import type { Site } from './site.js';

// Which process has a store open.

const OWNER = 'owner-';
export const isClaim = (file: string): boolean => /^owner-\d+$/.test(file);
const ownerFile = `${OWNER}${process.pid}`;
/** The same in every thread, and on a clock that is never set. It tells this process from an earlier one of its pid. */
const processStartMs = Number(process.hrtime.bigint()) / 1e6 - process.uptime() * 1000;

/**
 * Creates the folder if need be, and reserves it within this process.
 *
 * A failed second open in the owning process would release the operating system's lock, so it must never
 * reach LevelDB. A file is seen by worker threads and by a reloaded copy of this module, where a variable is not.
 */
export async function claimFolder({ root, folder }: Site): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (isClaimedHere(folder)) throw locked(root, 'this process');
  writeFileSync(join(folder, ownerFile), `${processStartMs}\0${folder}`);
}

export function isClaimedHere(folder: string): boolean {
  const file = join(folder, ownerFile);
  const [startMs, claimed] = statSync(file, { throwIfNoEntry: false })?.isFile()
    ? readFileSync(file, 'utf8').split('\0')
    : [];
  return Math.abs(Number(startMs) - processStartMs) < 100 && isSameFolder(claimed ?? '', folder);
}

/** A copy of an open store has its claim too, and is free. A second mount of it has another real path, and is not. */
function isSameFolder(claimed: string, folder: string): boolean {
  if (claimed === folder) return true;
  if (!existsSync(claimed)) return false;
  const [first, second] = [statSync(claimed, { bigint: true }), statSync(folder, { bigint: true })];
  return first.dev === second.dev && first.ino === second.ino;
}

export function releaseFolder(folder: string): Promise<void> {
  return rm(join(folder, ownerFile), { force: true });
}

/** Once LevelDB's lock is ours, such a file was left by a process that died. */
export const isOthersClaim = (file: string): boolean => isClaim(file) && file !== ownerFile;

/** The process that has claimed the folder, if it is still running. */
export async function liveOwner(folder: string, files: string[]): Promise<number | undefined> {
  for (const file of files.filter(isClaim)) {
    const pid = Number(file.slice(OWNER.length));
    const [, claimed] = (await readFile(join(folder, file), 'utf8')).split('\0');
    // In a container, each process is apt to get the pid of the one before.
    if (pid === process.pid ? isClaimedHere(folder) : claimed === folder && isRunning(pid)) return pid;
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
