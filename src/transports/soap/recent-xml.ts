const MAX_ENTRIES = 128;
const MAX_LENGTH = 8 * 1024 * 1024;

/** An object is written at `send`, to check it. Most leave a moment later, and need not be written again. */
export class RecentXml {
  readonly #entries: { bytes: Uint8Array; xml: string }[] = [];
  #length = 0;

  keep(bytes: Uint8Array, xml: string): void {
    this.#entries.push({ bytes, xml });
    this.#length += bytes.length + xml.length;
    while (this.#entries.length > MAX_ENTRIES || this.#length > MAX_LENGTH) this.#remove(0);
  }

  /** The bytes may have been to the disk and back, so they are compared. */
  take(bytes: Uint8Array): string | undefined {
    const index = this.#entries.findIndex(
      (entry) => entry.bytes.length === bytes.length && Buffer.compare(entry.bytes, bytes) === 0,
    );
    return index < 0 ? undefined : this.#remove(index);
  }

  #remove(index: number): string | undefined {
    const [entry] = this.#entries.splice(index, 1);
    if (entry) this.#length -= entry.bytes.length + entry.xml.length;
    return entry?.xml;
  }
}
