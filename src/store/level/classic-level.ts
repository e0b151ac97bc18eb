import type { Level } from 'level';

/** In Node, `Level` is classic-level, which can do more than the type that it shares with browsers. */
export type Database = Level & {
  compactRange(start: string, end: string): Promise<void>;
  approximateSize(start: string, end: string): Promise<number>;
  constructor: { repair(path: string): Promise<void> };
};

// Every `getSync` takes one of these. Given a key as text, it copies the key into a buffer that it reuses, and
// silently cuts it short if that buffer ends inside a multi-byte character.

export const AS_TEXT = { keyEncoding: 'buffer', valueEncoding: 'utf8' } as const;
export const AS_BYTES = { keyEncoding: 'buffer', valueEncoding: 'buffer' } as const;

/** For everything else, which handles text keys correctly. */
export const BINARY = { valueEncoding: 'buffer' } as const;
