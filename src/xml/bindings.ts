import { bodyOverLimit } from '../model/payload.js';
import { XML } from './namespaces.js';

/** Namespaces are compared at every element, so a very long URI would slow the whole scan. */
const MAX_URI_LENGTH = 8192;

/** The namespaces in scope during a scan, by prefix with its colon. A look-up costs the same at any depth. */
export class Bindings {
  readonly #uris = new Map<string, string | undefined>([['xml:', XML]]);
  /** The binding that each declaration in scope shadows, innermost last. */
  readonly #shadowed: { depth: number; prefix: string; uri: string | undefined }[] = [];

  uriOf(prefix: string): string | undefined {
    return this.#uris.get(prefix);
  }

  declare(prefix: string, uri: string, depth: number): void {
    if (uri.length > MAX_URI_LENGTH)
      throw bodyOverLimit(`has a namespace of more than ${MAX_URI_LENGTH} characters`);
    this.#shadowed.push({ depth, prefix, uri: this.#uris.get(prefix) });
    this.#uris.set(prefix, uri);
  }

  /** Undoes the declarations of the element that ends. */
  leave(depth: number): void {
    for (let last = this.#shadowed.at(-1); last?.depth === depth; last = this.#shadowed.at(-1)) {
      this.#shadowed.pop();
      // The key is overwritten and not deleted, since V8 slows down when keys of a large map are deleted and added
      // repeatedly.
      this.#uris.set(last.prefix, last.uri);
    }
  }
}
