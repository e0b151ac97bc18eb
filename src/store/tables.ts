import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import crc32c from 'crc-32/crc32c.js';
import snappy from 'snappyjs';
import { codeOf } from '../model/errors.js';

// LevelDB writes a CRC-32C after each block of a table, and never looks at it again. A flipped bit outside
// our own values can then hide a key without a word, or fail an assertion, which ends the process.

const FOOTER_BYTES = 48;
const MAGIC = Buffer.from('57fb808b247547db', 'hex');
/** A block is followed by its type and its checksum. */
const TRAILER_BYTES = 5;
const SNAPPY = 1;
/** The host's event loop runs after each. */
const SLICE_BYTES = 2 * 1024 * 1024;

interface Block {
  start: number;
  end: number;
}

export interface Table {
  file: string;
  bytes: Buffer;
  /** The blocks that fail their checksums. Absent if its index is unreadable, so that no block can be found. */
  damage: Block[] | undefined;
}

/** Verifies the tables among `files`, newest first, as they are asked for. */
export async function* verifiedTables(folder: string, files: string[]): AsyncGenerator<Table> {
  // A file can go meanwhile, if the store is open.
  const read = (file: string) =>
    readFile(join(folder, file)).catch((error) =>
      codeOf(error) === 'ENOENT' ? Buffer.alloc(0) : Promise.reject(error),
    );
  const manifest = Buffer.concat(
    await Promise.all(files.filter((file) => /^MANIFEST-/.test(file)).map(read)),
  );
  const tables = files.filter((file) => /^\d+\.ldb$/.test(file));
  for (const file of tables.sort((a, b) => Number.parseInt(b, 10) - Number.parseInt(a, 10))) {
    const bytes = await read(file);
    // The manifest has each table's number and size. One that it lacks is a crash's unfinished work.
    const entry = Buffer.from([...varint(Number.parseInt(file, 10)), ...varint(bytes.length)]);
    if (bytes.length === 0 || (manifest.length > 0 && !manifest.includes(entry))) continue;
    yield { file, bytes, damage: await damageIn(bytes) };
  }
}

async function damageIn(table: Buffer): Promise<Table['damage']> {
  const blocks = blocksOf(table);
  const damage: Block[] = [];
  let pauseAt = SLICE_BYTES;
  for (const block of blocks ?? []) {
    if (!isIntact(table, block)) damage.push(block);
    if (block.end <= pauseAt) continue;
    pauseAt = block.end + SLICE_BYTES;
    await setImmediate();
  }
  return blocks && damage;
}

/** Gives a block a type that LevelDB does not know, so that it steps over it. */
export function condemn(table: Buffer, { end }: Block): void {
  table[end] = 0xff;
}

/** Every block but the index. */
function blocksOf(table: Buffer): Block[] | undefined {
  if (table.length < FOOTER_BYTES || !table.subarray(-MAGIC.length).equals(MAGIC)) return undefined;
  const footer = new Reader(table.subarray(-FOOTER_BYTES));
  const [meta, index] = [footer.block(), footer.block()];
  if (meta.end + TRAILER_BYTES !== index.start || !isIntact(table, index)) return undefined;

  const stored = table.subarray(index.start, index.end);
  const entries = table[index.end] === SNAPPY ? snappy.uncompress(stored) : stored;
  const restarts = entries.readUInt32LE(entries.length - 4);
  const reader = new Reader(entries.subarray(0, -4 * (restarts + 1)));
  const blocks: Block[] = [];
  while (!reader.isDone) {
    const [_shared, keyBytes, _valueBytes] = [reader.varint(), reader.varint(), reader.varint()];
    reader.skip(keyBytes);
    blocks.push(reader.block());
  }
  const filter = {
    start: (blocks.at(-1)?.end ?? -TRAILER_BYTES) + TRAILER_BYTES,
    end: meta.start - TRAILER_BYTES,
  };
  return filter.start <= filter.end ? [...blocks, filter, meta] : [...blocks, meta];
}

function isIntact(table: Buffer, { start, end }: Block): boolean {
  if (end + TRAILER_BYTES > table.length) return false;
  const crc = crc32c.buf(table.subarray(start, end + 1));
  const masked = ((crc >>> 15) | (crc << 17)) + 0xa282ead8;
  return masked >>> 0 === table.readUInt32LE(end + 1);
}

function varint(number: number): number[] {
  return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}

class Reader {
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get isDone(): boolean {
    return this.#at >= this.#bytes.length;
  }

  skip(length: number): void {
    this.#at += length;
  }

  varint(): number {
    const byte = this.#bytes[this.#at++] ?? 0;
    return byte < 128 ? byte : byte - 128 + 128 * this.varint();
  }

  block(): Block {
    const start = this.varint();
    return { start, end: start + this.varint() };
  }
}
