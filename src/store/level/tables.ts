import { setImmediate } from 'node:timers/promises';
import snappy from 'snappyjs';
import { readIfPresent } from './files.js';
import { ByteReader, storedCrcOf } from './level-bytes.js';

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

interface Table {
  bytes: Buffer;
  /** The blocks that fail their checksums. Absent if its index is unreadable, so that no block can be found. */
  damage: Block[] | undefined;
}

/** A table that is gone has no damage: LevelDB has merged it into others, or will report it missing. */
export async function verifyTable(path: string): Promise<Table> {
  const bytes = await readIfPresent(path);
  return { bytes, damage: bytes.length === 0 ? [] : await damageIn(bytes) };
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
  const footer = new ByteReader(table.subarray(-FOOTER_BYTES));
  const [meta, index] = [nextBlock(footer), nextBlock(footer)];
  if (meta.end + TRAILER_BYTES !== index.start || !isIntact(table, index)) return undefined;

  const stored = table.subarray(index.start, index.end);
  const entries = table[index.end] === SNAPPY ? snappy.uncompress(stored) : stored;
  const restarts = entries.readUInt32LE(entries.length - 4);
  const reader = new ByteReader(entries.subarray(0, -4 * (restarts + 1)));
  const blocks: Block[] = [];
  while (!reader.isDone) {
    const [_shared, keyBytes, _valueBytes] = [reader.varint(), reader.varint(), reader.varint()];
    reader.skip(keyBytes);
    blocks.push(nextBlock(reader));
  }
  const filter = {
    start: (blocks.at(-1)?.end ?? -TRAILER_BYTES) + TRAILER_BYTES,
    end: meta.start - TRAILER_BYTES,
  };
  return filter.start <= filter.end ? [...blocks, filter, meta] : [...blocks, meta];
}

function isIntact(table: Buffer, { start, end }: Block): boolean {
  if (end + TRAILER_BYTES > table.length) return false;
  return storedCrcOf(table.subarray(start, end + 1)) === table.readUInt32LE(end + 1);
}

function nextBlock(reader: ByteReader): Block {
  const start = reader.varint();
  return { start, end: start + reader.varint() };
}
