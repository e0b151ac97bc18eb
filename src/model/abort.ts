/** Returns a controller that also aborts with `parent`. Once aborted, it removes its listener from the parent. */
export function childController(parent: AbortSignal | undefined): AbortController {
  const child = new AbortController();
  // With `AbortSignal.any`, Node can garbage-collect a caller's `AbortSignal.timeout` before it fires.
  const abort = (): void => child.abort(parent?.reason);
  child.signal.addEventListener('abort', () => parent?.removeEventListener('abort', abort));
  parent?.addEventListener('abort', abort);
  if (parent?.aborted) abort();
  return child;
}
