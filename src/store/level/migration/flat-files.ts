import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { commitIn } from '../commit-marker.js';
import { readPart } from '../files.js';
import { EVIDENCE, isAside, isDataFile, LOG_LINE } from '../folder.js';
import type { Manifest } from '../manifest.js';
import { isClaim } from '../owner.js';

// Tells the files of a format 1 store from other people's in the same folder. Names cannot do that, so it looks inside.

/** A file with a name that a format 1 store uses. */
export interface FlatFile {
  name: string;
  /** `unknown` is binary or unreadable: a damaged file of ours, or someone else's. */
  content: 'ours' | 'foreign' | 'empty' | 'unknown';
}

const HEAD_BYTES = 64;
const TABLE_MAGIC = '57fb808b247547db';
/** LevelDB numbers files as it goes, and notes the count in its manifest only now and then. */
const UNRECORDED_NUMBERS = 1000;

const isManifest = (name: string): boolean => /^MANIFEST-\d{6,}$/.test(name);
const isNumbered = (name: string): boolean => /^(0\d{5}|[1-9]\d{5,})\.(log|ldb)$/.test(name);

type Recogniser = (head: Buffer, tail: Buffer) => boolean;

function recogniserOf(name: string): Recogniser | undefined {
  if (/^(CURRENT|\d+\.dbtmp)$/.test(name)) return (head) => /^MANIFEST-\d+\n$/.test(String(head));
  if (name === 'COMMITTED') return (head) => commitIn(String(head)) > 0;
  if (name === 'LOG' || name === 'LOG.old') return (head) => LOG_LINE.test(String(head));
  if (isManifest(name)) return (head) => head.includes('leveldb.BytewiseComparator');
  if (isClaim(name)) return (head) => /^[\d.e-]+\0/.test(String(head));
  if (!isNumbered(name)) return undefined;
  return name.endsWith('.log') ? startsWithCommit : (_, tail) => tail.toString('hex') === TABLE_MAGIC;
}

/** A log starts with a fragment of type 1 or 2, and that with a sequence number whose top bytes are zero. */
function startsWithCommit(head: Buffer): boolean {
  return head.length >= 15 && (head[6] === 1 || head[6] === 2) && head.readUInt16LE(13) === 0;
}

const isText = (head: Buffer): boolean => head.every((byte) => byte >= 32 || [9, 10, 13, 27].includes(byte));

export async function findFlatFiles(root: string): Promise<FlatFile[]> {
  const files: FlatFile[] = [];
  for (const name of await readdir(root)) {
    const content = await contentOf(root, name).catch(() => 'unknown' as const);
    if (content) files.push({ name, content });
  }
  return files;
}

async function contentOf(root: string, name: string): Promise<FlatFile['content'] | undefined> {
  const path = join(root, name);
  if (name === EVIDENCE || isAside(name)) return contentOfFolder(path);
  // Closing this file, even after only reading it, would release the lock that this process has on it.
  if (name === 'LOCK') return (await stat(path)).size === 0 ? 'empty' : 'foreign';
  const recognise = recogniserOf(name);
  if (!recognise) return undefined;

  const stats = await stat(path);
  if (!stats.isFile()) return 'foreign';
  if (stats.size === 0) return 'empty';
  const head = await readPart(path, 0, HEAD_BYTES);
  if (recognise(head, await readPart(path, Math.max(0, stats.size - 8), 8))) return 'ours';
  return isText(head) ? 'foreign' : 'unknown';
}

/** Our folders hold logs and tables, and nothing else. */
async function contentOfFolder(path: string): Promise<FlatFile['content']> {
  if (!(await stat(path)).isDirectory() || !(await readdir(path)).every(isDataFile)) return 'foreign';
  return (await findFlatFiles(path)).some(({ content }) => content === 'ours') ? 'ours' : 'unknown';
}

/** Whether these files are a store, or what damage has left of one. An empty store must never take its place. */
export function isFlatStore(files: FlatFile[]): boolean {
  // A store that was killed while it was being made has these, and nothing in it.
  const isEarly = (name: string) => /^(LOG|owner-|MANIFEST-000001$)|\.dbtmp$/.test(name);
  if (files.some(({ name, content }) => content === 'ours' && !isEarly(name))) return true;
  const wiped = files.filter(({ content }) => content !== 'foreign').map(({ name }) => name);
  return wiped.includes('CURRENT') && wiped.some(isManifest) && wiped.some(isNumbered);
}

/**
 * The names of the store's own files. Where a file is not recognised, the manifest decides: it is the store's if
 * LevelDB could have been writing it. To take a damaged log for someone else's would hide the loss of its commits.
 */
export function ownFiles(files: FlatFile[], manifest: Manifest | undefined): string[] {
  const isOwn = ({ name, content }: FlatFile): boolean => {
    if (content === 'ours' || name === 'CURRENT' || name === manifest?.file) return true;
    if (['LOCK', 'COMMITTED', EVIDENCE].includes(name)) return content !== 'foreign';
    if (!isNumbered(name)) return false;
    if (!manifest) return content === 'unknown';
    const [number, isLog] = [Number.parseInt(name, 10), name.endsWith('.log')];
    if (isLog ? number === manifest.logNumber : manifest.tables.has(name)) return true;
    const isRecent =
      number < manifest.nextNumber + UNRECORDED_NUMBERS && (!isLog || number > manifest.logNumber);
    return content === 'unknown' && isRecent;
  };
  return files.filter(isOwn).map(({ name }) => name);
}
