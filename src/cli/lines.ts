import { isUtf8 } from 'node:buffer';
import type { Readable } from 'node:stream';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { checkBodySize } from '../model/payload.js';

export interface Line {
  /** Counts from 1, blank lines included. */
  number: number;
  /** `undefined` if the line is not UTF-8. */
  text: string | undefined;
}

/** The lines of a file or pipe that are not blank, as many at a time as have arrived. */
export async function* readLines(input: Readable): AsyncGenerator<Line[]> {
  // Lines are split as Latin-1 and decoded afterwards, so that invalid bytes spoil only their own line.
  let unfinished = '';
  let count = 0;
  const numbered = (raw: string[]): Line[] =>
    raw.map((line) => ({ number: ++count, text: textOf(line) })).filter(({ text }) => text !== '');

  for await (const chunk of asUtf8(input)) {
    const [first, ...rest] = chunk.toString('latin1').split('\n');
    const raw = [unfinished + first, ...rest];
    unfinished = raw.pop() as string;
    yield numbered(raw);
    checkBodySize(unfinished.length);
  }
  yield numbered([unfinished]);
}

/** `trim` also removes a byte order mark and a carriage return. */
function textOf(raw: string): string | undefined {
  const bytes = Buffer.from(raw, 'latin1');
  return isUtf8(bytes) ? bytes.toString().trim() : undefined;
}

async function* asUtf8(input: Readable): AsyncGenerator<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of input) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8', { fatal: true });
    yield decoder.encoding === 'utf-8' ? chunk : Buffer.from(decoder.decode(chunk, { stream: true }));
  }
  decoder?.decode();
}
