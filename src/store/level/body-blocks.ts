import { arrivalOf } from '../../model/id.js';
import type { MessageRecord } from '../records.js';
import type { Batch, KeyValueStore } from './key-value.js';
import { keys } from './keys.js';
import { sheetOf } from './record-page.js';

/** Up to this size a value is read on the spot. */
export const SMALL_BYTES = 24 * 1024;
/** Sharing saves writes, but one body is read with all its neighbours. A larger body has a bundle to itself. */
const BUNDLE_BYTES = 8 * 1024;

interface Bundle {
  first: number;
  bodies: Uint8Array[];
  size: number;
}

/** The arrival number under which a message's body is stored. */
export const bundleOf = (record: MessageRecord): number => arrivalOf(record.id) - record.bundle;

/** The bodies that one commit adds. Those of one sheet share a value, which is written once. */
export class NewBundles {
  readonly #bundles = new Map<number, Bundle>();
  #last: Bundle | undefined;

  /** Notes in the record where its body goes. */
  add(arrival: number, record: MessageRecord, body: Uint8Array): void {
    let bundle = this.#last;
    if (!bundle || sheetOf(bundle.first) !== sheetOf(arrival) || bundle.size + body.length > BUNDLE_BYTES) {
      bundle = { first: arrival, bodies: [], size: 0 };
      this.#bundles.set(arrival, bundle);
      this.#last = bundle;
    }
    record.bundle = arrival - bundle.first;
    record.offset = bundle.size;
    bundle.bodies.push(body);
    bundle.size += body.length;
  }

  get(record: MessageRecord): Uint8Array | undefined {
    return this.#bundles.get(bundleOf(record))?.bodies[record.bundle];
  }

  write(batch: Batch): void {
    for (const { first, bodies } of this.#bundles.values()) batch.put(keys.bundle(first), bodies);
  }
}

/** Reads stored bodies. Messages mostly leave in the order they came, so it keeps the last bundle. */
export class BodyReader {
  readonly #store: KeyValueStore;
  #last: { first: number; bytes: Uint8Array | undefined } | undefined;

  constructor(store: KeyValueStore) {
    this.#store = store;
  }

  /** A small body comes at once. */
  read(record: MessageRecord): Uint8Array | undefined | Promise<Uint8Array | undefined> {
    return record.size > SMALL_BYTES
      ? this.#store.largeBytes(keys.bundle(bundleOf(record)))
      : this.readNow(record);
  }

  /** A copy, which its reader may change. */
  readNow(record: MessageRecord): Uint8Array | undefined {
    const first = bundleOf(record);
    // A bundle that was missing may have been committed since.
    if (this.#last?.first !== first || !this.#last.bytes)
      this.#last = { first, bytes: this.#store.bytes(keys.bundle(first)) };
    const { bytes } = this.#last;
    return bytes && Buffer.from(bytes.subarray(record.offset, record.offset + record.size));
  }

  /** The bundle that is kept may hold a body that has been erased since. */
  forget(): void {
    this.#last = undefined;
  }
}

/** Blanks the bodies of erased messages in a bundle that others still need. */
export function blankBodies(
  store: KeyValueStore,
  batch: Batch,
  first: number,
  erased: MessageRecord[],
): void {
  const bundle = store.bytes(keys.bundle(first));
  if (!bundle) return;
  for (const { offset, size } of erased) bundle.fill(0, offset, offset + size);
  batch.put(keys.bundle(first), [bundle]);
}
