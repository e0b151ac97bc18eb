import { childController } from '../model/abort.js';

/** The streams and waits that a client has open, so that `close` can end them. */
export class Scopes {
  readonly #open = new Set<AbortController>();

  /** Aborts with `parent`, and on `abortAll`. It is kept until then. */
  open(parent: AbortSignal | undefined): AbortController {
    const scope = childController(parent);
    if (!scope.signal.aborted) this.#open.add(scope);
    scope.signal.addEventListener('abort', () => this.#open.delete(scope));
    return scope;
  }

  /** A scope that ends with the work. */
  async run<Result>(
    parent: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const scope = this.open(parent);
    try {
      return await work(scope.signal);
    } finally {
      scope.abort();
    }
  }

  abortAll(reason: Error): void {
    for (const scope of this.#open) scope.abort(reason);
  }
}
