// Replies and callbacks of real stacks. test/fixtures/wire/README.md says where they come from.
import { readFileSync } from 'node:fs';

export const captured = (file: string) => readFileSync(new URL(`../fixtures/wire/${file}`, import.meta.url));

/** Each file, with its right reading. */
const index = String(captured('INDEX.tsv'))
  .trim()
  .split('\n')
  .slice(1)
  .map((line) => line.split('\t'))
  .map(([file, , , reading]) => [file, reading]);

const isCallback = ([file]: string[]) => file.endsWith('-callback.http');
export const capturedCallbacks = index.filter(isCallback);
export const capturedReplies = index.filter((row) => !isCallback(row));
