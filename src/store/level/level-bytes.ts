import crc32c from 'crc-32/crc32c.js';

// The encodings that LevelDB's logs, manifests and tables share.

/** The CRC-32C, masked as LevelDB stores it. */
export function storedCrcOf(bytes: Buffer): number {
  const crc = crc32c.buf(bytes);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

export class ByteReader {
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

  /** Bytes that follow their length. */
  slice(): Buffer {
    const length = this.varint();
    this.skip(length);
    return this.#bytes.subarray(this.#at - length, this.#at);
  }
}
