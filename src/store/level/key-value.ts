/** Bounds are exclusive. */
export interface Range {
  gt: string;
  lt: string;
  reverse?: boolean;
  limit?: number;
}

/** Writes that reach the disk together or not at all. */
export interface Batch {
  /** Text, or bytes in any number of parts. */
  put(key: string, value: string | readonly Uint8Array[]): void;
  delete(key: string): void;
  /** Resolves once the batch is fsynced. Only one may be in flight. After one failure, all fail. */
  commit(): Promise<void>;
}

/**
 * An ordered, durable map: all that the broker asks of LevelDB. Reads see committed batches only, and
 * throw `store_damaged` for a value that is not what was written.
 */
export interface KeyValueStore {
  /** Synchronous, because a trip to another thread costs more than reading a small value. */
  text(key: string): string | undefined;
  bytes(key: string): Uint8Array | undefined;
  /** Off the main thread, which pays only for a large value. */
  largeBytes(key: string): Promise<Uint8Array | undefined>;
  /** One page of text entries. It may be shorter than `limit`; only an empty page means the end. */
  page(range: Range): Promise<[key: string, value: string][]>;
  /** Every entry as it is at one moment, page by page. */
  snapshot(): AsyncIterable<[key: string, value: Uint8Array][]>;
  batch(): Batch;
  /**
   * Resolves once no file holds a value of these ranges that was deleted or overwritten before the call. It waits for
   * the reads that are open, a `snapshot` included.
   */
  compact(...ranges: Range[]): Promise<void>;
  /** Roughly how much of the files `compact` would rewrite. */
  size?(range: Range): Promise<number>;
  /** Verifies a little of what opening left unread. Resolves with false once nothing is left. */
  verifyMore?(): Promise<boolean>;
  close(): Promise<void>;
}

/** Where single values are read from: a store, or the scratch copy of one. */
export type TextSource = Pick<KeyValueStore, 'text'>;

/** Where changed values are written to. */
export type Writes = Pick<Batch, 'put' | 'delete'>;

export function readJson<Value>(source: TextSource, key: string): Value | undefined {
  const text = source.text(key);
  return text === undefined ? undefined : JSON.parse(text);
}

/** `undefined` deletes the key. */
export function writeText(writes: Writes, key: string, text: string | undefined): void {
  if (text === undefined) writes.delete(key);
  else writes.put(key, text);
}

/** `undefined` deletes the key. */
export function writeJson(writes: Writes, key: string, value: unknown): void {
  writeText(writes, key, JSON.stringify(value));
}

/** Every text entry in a range, page by page. */
export async function* scan(store: KeyValueStore, range: Range): AsyncGenerator<[string, string][]> {
  let page = await store.page(range);
  for (let last = page.at(-1); last; last = page.at(-1)) {
    yield page;
    page = await store.page({ ...range, [range.reverse ? 'lt' : 'gt']: last[0] });
  }
}
