import { closeSync, constants, existsSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { sealText, unsealText } from './checksum.js';
import { sortable } from './keys.js';

const FILE = 'COMMITTED';

/**
 * The number of the last commit, kept outside LevelDB, which cannot tell a log whose end was lost from one
 * that ended there. It is written after the commit and never synced, so it can lag but cannot be ahead.
 * The file has 14 digits behind a checksum whose key is the file's name.
 */
export class CommitMarker {
  /** 0 if there is none, or a power cut has spoilt it. */
  readonly lastCommit: number;
  readonly #file: number;

  constructor(folder: string) {
    this.#file = openSync(join(folder, FILE), constants.O_RDWR | constants.O_CREAT);
    this.lastCommit = lastMarkedCommit(folder);
  }

  note(commit: number): void {
    writeSync(this.#file, sealText(FILE, sortable(commit)), 0);
  }

  close(): void {
    closeSync(this.#file);
  }
}

export function lastMarkedCommit(folder: string): number {
  const file = join(folder, FILE);
  return existsSync(file) ? commitIn(readFileSync(file, 'utf8')) : 0;
}

/** The number in the text of such a file, or 0 if it fails its checksum. */
export const commitIn = (text: string): number => Number(unsealText(FILE, text) ?? 0);
