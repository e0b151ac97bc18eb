import { crc32 } from 'node:zlib';

// LevelDB does not verify what it reads from its tables, so every value starts with a CRC-32 of its key
// and content, as five characters of seven bits.

const WIDTH = 5;

function checksum(key: string, content: string | Uint8Array): string {
  // Joining two texts costs less than a second call.
  const crc = typeof content === 'string' ? crc32(key + content) : crc32(content, crc32(key));
  return String.fromCharCode(
    crc >>> 28,
    (crc >>> 21) & 127,
    (crc >>> 14) & 127,
    (crc >>> 7) & 127,
    crc & 127,
  );
}

export function sealText(key: string, text: string): string {
  return checksum(key, text) + text;
}

/** LevelDB copies a value as it is put, so one buffer serves for all that are not large. */
const scratch = Buffer.allocUnsafeSlow(1024 * 1024);

/** The result is good until the next call. */
export function sealBytes(key: string, parts: readonly Uint8Array[]): Buffer {
  const size = parts.reduce((sum, part) => sum + part.length, WIDTH);
  const sealed = size <= scratch.length ? scratch.subarray(0, size) : Buffer.allocUnsafe(size);
  let offset = WIDTH;
  for (const part of parts) {
    sealed.set(part, offset);
    offset += part.length;
  }
  sealed.write(checksum(key, sealed.subarray(WIDTH)), 'latin1');
  return sealed;
}

/** The content, or `undefined` if the checksum does not match. */
export function unsealText(key: string, sealed: string): string | undefined {
  const text = sealed.slice(WIDTH);
  return sealed.startsWith(checksum(key, text)) ? text : undefined;
}

export function unsealBytes(key: string, sealed: Buffer): Buffer | undefined {
  const bytes = sealed.subarray(WIDTH);
  return sealed.toString('latin1', 0, WIDTH) === checksum(key, bytes) ? bytes : undefined;
}
