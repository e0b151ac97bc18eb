import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ByteReader } from './level-bytes.js';
import { readRecords } from './log-records.js';

/** Which files make up a LevelDB database. */
export interface Manifest {
  file: string;
  /** The oldest log that is not yet in a table. 0 until the database has first been opened. */
  logNumber: number;
  /** The next free file number, as of the manifest's last entry. */
  nextNumber: number;
  /** By file name. */
  tables: Map<string, TableEntry>;
}

export interface TableEntry {
  level: number;
  size: number;
  /** With a character for each byte, so that they compare as LevelDB compares them. */
  firstKey: string;
  lastKey: string;
}

/** The tags of the fields in a manifest's entries, from LevelDB's `version_edit.cc`. */
const TAG = { comparator: 1, logNumber: 2, nextNumber: 3, compactPointer: 5, deleted: 6, added: 7 };
/** LevelDB's own sequence number and type follow each key. */
const KEY_TRAILER_BYTES = 8;

export const numberedFile = (number: number, extension: 'log' | 'ldb'): string =>
  `${String(number).padStart(6, '0')}.${extension}`;

/** The manifest that `CURRENT` names, or `undefined` if either is unreadable. */
export async function readManifest(folder: string): Promise<Manifest | undefined> {
  const current = await readFile(join(folder, 'CURRENT'), 'utf8').catch(() => '');
  const file = /^(MANIFEST-\d+)\n$/.exec(current)?.[1];
  const bytes = file && (await readFile(join(folder, file)).catch(() => undefined));
  if (!bytes) return undefined;
  const { records, damageAt } = await readRecords(bytes);
  if (damageAt !== undefined || records.length === 0) return undefined;
  const manifest: Manifest = { file, logNumber: 0, nextNumber: 0, tables: new Map() };
  for (const fragments of records) apply(new ByteReader(Buffer.concat(fragments)), manifest);
  return manifest;
}

function apply(entry: ByteReader, manifest: Manifest): void {
  const table = () => ({ level: entry.varint(), file: numberedFile(entry.varint(), 'ldb') });
  const key = (): string => entry.slice().subarray(0, -KEY_TRAILER_BYTES).toString('latin1');
  while (!entry.isDone) {
    switch (entry.varint()) {
      case TAG.logNumber:
        manifest.logNumber = entry.varint();
        break;
      case TAG.nextNumber:
        manifest.nextNumber = entry.varint();
        break;
      case TAG.deleted:
        manifest.tables.delete(table().file);
        break;
      case TAG.added: {
        const { level, file } = table();
        manifest.tables.set(file, { level, size: entry.varint(), firstKey: key(), lastKey: key() });
        break;
      }
      case TAG.comparator:
        entry.slice();
        break;
      case TAG.compactPointer:
        entry.varint();
        entry.slice();
        break;
      default:
        // Every other field is one number.
        entry.varint();
    }
  }
}
