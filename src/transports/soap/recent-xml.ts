const MAX_ENTRIES = 128;
const MAX_LENGTH = 8 * 1024 * 1024;

/** Caches the XML that `send` wrote to validate an object, since most messages are sent a moment later. */
export class RecentXml {
  readonly #entries: { bytes: Uint8Array; xml: string }[] = [];
  #length = 0;

  keep(bytes: Uint8Array, xml: string): void {
    this.#entries.push({ bytes, xml });
    this.#length += bytes.length + xml.length;
    while (this.#entries.length > MAX_ENTRIES || this.#length > MAX_LENGTH) this.#remove(0);
  }

  /** Entries are matched by content, since the payload may have been read back from the store. */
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
