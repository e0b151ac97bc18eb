import { LastwordError } from '../model/errors.js';
import { XML } from './namespaces.js';

/** Namespaces are compared at every element, so a vast one would make each of them slow. */
const MAX_URI_LENGTH = 8192;

/** The namespaces in scope during a scan, by prefix with its colon. A look-up costs the same at any depth. */
export class Bindings {
  readonly #uris = new Map<string, string | undefined>([['xml:', XML]]);
  /** What each declaration in scope has hidden, the innermost last. */
  readonly #hidden: { depth: number; prefix: string; uri: string | undefined }[] = [];

  uriOf(prefix: string): string | undefined {
    return this.#uris.get(prefix);
  }

  declare(prefix: string, uri: string, depth: number): void {
    if (uri.length > MAX_URI_LENGTH)
      throw new LastwordError(
        'limit_exceeded',
        `The body has a namespace of more than ${MAX_URI_LENGTH} characters.`,
      );
    this.#hidden.push({ depth, prefix, uri: this.#uris.get(prefix) });
    this.#uris.set(prefix, uri);
  }

  /** Undoes the declarations of the element that ends. */
  leave(depth: number): void {
    for (let last = this.#hidden.at(-1); last?.depth === depth; last = this.#hidden.at(-1)) {
      this.#hidden.pop();
      // To delete from a large map and add again, element after element, takes V8 ever longer.
      this.#uris.set(last.prefix, last.uri);
    }
  }
}
