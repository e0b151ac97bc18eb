import type { Readable } from 'node:stream';
import getRawBody from 'raw-body';
import { LastwordError, mapBatch, problemOf } from '../model/errors.js';
import { limits } from '../model/limits.js';
import type { Receipt } from '../model/message.js';
import { checkBodySize, invalidBody } from '../model/payload.js';
import { number, plural, printable } from '../model/words.js';
import { type Line, readLines } from './lines.js';

/** A file or standard input, to be split into messages. Errors give its name and the line. */
export interface Source {
  name: string;
  input: Readable;
  /** All of the pieces are accepted, or none. */
  send(pieces: { bytes: Uint8Array; line?: number }[]): Promise<Receipt[]>;
}

interface LinesOptions {
  fromLine?: number;
  /** Tells the user how to carry on after a failure at this line. */
  remedy(line: number): string;
  batchSize: number;
  /** Shows no progress. */
  isQuiet?: boolean;
}

export async function sendWhole({ name, input, send }: Source): Promise<void> {
  try {
    const bytes = await getRawBody(input, { limit: limits.bodyBytes }).catch((error) => {
      checkBodySize(error.received ?? 0);
      throw error;
    });
    // Empty input usually means that the command which was to produce it failed.
    if (bytes.length === 0) throw invalidBody('is empty');
    await send([{ bytes }]);
  } catch (error) {
    if (!(error instanceof LastwordError)) throw error;
    const remedy = error.message.includes('end of file expected')
      ? ' If each line is a message, add --lines.'
      : '';
    throw new LastwordError(error.code, `${name}: ${error.message}${remedy}`);
  }
}

/** At a bad line, sends the lines before it and stops, so that the rest can be sent later and stay in order. */
export async function sendLines(
  { name, input, send }: Source,
  { fromLine = 1, remedy, isQuiet, batchSize }: LinesOptions,
): Promise<void> {
  let accepted = 0;
  let duplicates = 0;

  async function sendBatch(lines: Line[]): Promise<void> {
    try {
      const receipts = await send(mapBatch(lines, pieceOf));
      accepted += receipts.length;
      duplicates += receipts.filter(({ duplicate }) => duplicate).length;
    } catch (error) {
      if (!(error instanceof LastwordError)) throw error;
      const { index = 0 } = error;
      if (index > 0) await sendBatch(lines.slice(0, index));
      const line = (lines[index] as Line).number;
      const cause = problemOf(error).replace(' at line 1, column ', ' at column ');
      throw new LastwordError(error.code, `${name}, line ${line}: ${cause} To carry on, ${remedy(line)}.`);
    }
  }

  const { isTTY } = process.stderr;
  const progress = (): string => `${printable(name)}: ${plural(accepted, 'message')}`;
  try {
    for await (const arrived of readLines(input)) {
      const lines = arrived.filter((line) => line.number >= fromLine);
      while (lines.length > 0) await sendBatch(lines.splice(0, batchSize));
      if (isTTY && !isQuiet) process.stderr.write(`\r${progress()}…`);
    }
  } finally {
    const known = duplicates > 0 ? `, ${number(duplicates)} of them known already` : '';
    console.error(`${isTTY ? '\r\x1b[K' : ''}${progress()} accepted${known}.`);
  }
}

function pieceOf({ number: line, text }: Line): { bytes: Uint8Array; line: number } {
  if (text === undefined) throw invalidBody('is not UTF-8. Save the file as UTF-8');
  return { bytes: Buffer.from(text), line };
}
