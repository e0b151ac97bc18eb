import { childController } from '../model/abort.js';

/** The streams and waits that a client has open, so that `close` can end them. */
export class AbortScopes {
  readonly #open = new Set<AbortController>();

  /** Returns a controller that aborts with `parent` or on `abortAll`. It is tracked until it aborts. */
  open(parent: AbortSignal | undefined): AbortController {
    const scope = childController(parent);
    if (!scope.signal.aborted) this.#open.add(scope);
    scope.signal.addEventListener('abort', () => this.#open.delete(scope));
    return scope;
  }

  /** Runs `work` with a signal that also aborts once the work has ended. */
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
