import { AsyncResource } from 'node:async_hooks';

/** The asynchronous context in which this module was loaded, which belongs to no request. */
const startUp = new AsyncResource('lastword');

/**
 * Runs a function outside the caller's `AsyncLocalStorage` context. One commit carries the work of many callers, and
 * what follows from it must not see the tenant or the trace of whichever came first.
 */
export function withoutContext<Result>(run: () => Result): Result {
  // Each call has a resource of its own, since `enterWith` writes to it.
  return startUp.runInAsyncScope(() => new AsyncResource('lastword')).runInAsyncScope(run);
}
