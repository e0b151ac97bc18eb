import { setImmediate } from 'node:timers/promises';
import { storedCrcOf } from './level-bytes.js';

// LevelDB's logs and manifests are made of 32 KiB blocks. A record is cut into fragments that each lie within one
// block, behind a checksum (4 bytes), a length (2) and a type (1).

const BLOCK_BYTES = 32 * 1024;
const HEADER_BYTES = 7;
const [WHOLE, FIRST, MIDDLE, LAST] = [1, 2, 3, 4];
/** The host's event loop runs after each. */
const SLICE_BYTES = 64 * BLOCK_BYTES;

export interface LogContents {
  /** Each record's fragments. A last record that a crash cut short is left out, and is no damage. */
  records: Buffer[][];
  /** The offset of the first fragment that LevelDB would drop. Reading stops there. */
  damageAt?: number;
}

export async function readRecords(log: Buffer): Promise<LogContents> {
  const records: Buffer[][] = [];
  let unfinished: Buffer[] | undefined;
  for (let start = 0; start < log.length; start += BLOCK_BYTES) {
    if (start > 0 && start % SLICE_BYTES === 0) await setImmediate();
    const block = log.subarray(start, start + BLOCK_BYTES);
    for (let at = 0; at + HEADER_BYTES <= block.length; ) {
      const damage = { records, damageAt: start + at };
      const [length, type] = [block.readUInt16LE(at + 4), block.readUInt8(at + 6)];
      const end = at + HEADER_BYTES + length;
      if (end > block.length) return block.length < BLOCK_BYTES ? { records } : damage;
      // Zeros are space that the file system gave the file, and that a power cut left unwritten.
      if (type === 0 && length === 0 && !unfinished) break;
      const isInTurn = unfinished ? type === MIDDLE || type === LAST : type === WHOLE || type === FIRST;
      if (!isInTurn || storedCrcOf(block.subarray(at + 6, end)) !== block.readUInt32LE(at)) return damage;

      unfinished ??= [];
      unfinished.push(block.subarray(at + HEADER_BYTES, end));
      if (type === WHOLE || type === LAST) {
        records.push(unfinished);
        unfinished = undefined;
      }
      at = end;
    }
  }
  return { records };
}
