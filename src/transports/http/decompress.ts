import type { Transform } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createBrotliDecompress, createInflateRaw, createUnzip } from 'node:zlib';
import { Reply } from '../../model/reply.js';

const decoders = new Map<string, (bytes: Uint8Array) => Transform>([
  ['gzip', () => createUnzip()],
  ['x-gzip', () => createUnzip()],
  // Some servers leave out zlib's wrapper, whose first byte names method 8. Others send gzip.
  ['deflate', ([first = 0]) => (first % 16 === 8 || first === 0x1f ? createUnzip() : createInflateRaw())],
  ['br', () => createBrotliDecompress()],
]);

/** Each layer of encoding can expand to the reply limit, so the number of layers is limited too. */
const MAX_ENCODINGS = 5;

/** Compression can make a body a little longer, and a decoder needs its headers and tables before it gives a byte. */
export const maxEncodedBytes = (maxBytes: number): number => maxBytes + Math.ceil(maxBytes / 8) + 4096;

/**
 * Undoes the reply's `Content-Encoding`. A body that breaks off is kept as far as it goes, and marked as truncated.
 * A body that cannot be decoded at all is left unchanged, since it is often plain text with a wrong header.
 * Decoding stops once it has passed `maxBytes`, so a longer result tells that there was more.
 */
export async function decompress(reply: Reply, maxBytes: number): Promise<Reply> {
  const { 'content-encoding': header = '', 'content-length': _, ...headers } = reply.headers;
  const encodings = (header.toLowerCase().match(/[^\s,]+/g) ?? []).filter((name) => name !== 'identity');
  if (encodings.length > MAX_ENCODINGS) return reply;

  let { bytes, truncated } = reply;
  for (const [layer, encoding] of [...encodings.entries()].reverse()) {
    const decoder = decoders.get(encoding)?.(bytes);
    if (!decoder) return reply;
    const decoded = await decode(decoder, bytes, layer === 0 ? maxBytes : maxEncodedBytes(maxBytes));
    if (decoded.truncated && decoded.bytes.length === 0) return reply;
    bytes = decoded.bytes;
    truncated ||= decoded.truncated;
  }
  return new Reply(reply.status, headers, bytes, truncated);
}

/** Stops at the reply limit, so a decompression bomb costs no more than a large reply. */
async function decode(
  decoder: Transform,
  encoded: Uint8Array,
  maxBytes: number,
): Promise<Pick<Reply, 'bytes' | 'truncated'>> {
  const chunks: Buffer[] = [];
  let size = 0;
  decoder.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) decoder.destroy();
  });
  const isBroken = await finished(decoder.end(encoded), { writable: false }).then(
    () => false,
    () => true,
  );
  return {
    bytes: Buffer.concat(chunks, Math.min(size, maxBytes + 1)),
    truncated: isBroken || size > maxBytes,
  };
}
