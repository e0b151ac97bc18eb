/** A controller that also aborts with `parent`. Once it has aborted, the parent no longer holds it. */
export function childController(parent: AbortSignal | undefined): AbortController {
  const child = new AbortController();
  // Not `AbortSignal.any`, under which Node can collect a caller's `AbortSignal.timeout` before it fires.
  const abort = (): void => child.abort(parent?.reason);
  child.signal.addEventListener('abort', () => parent?.removeEventListener('abort', abort));
  parent?.addEventListener('abort', abort);
  if (parent?.aborted) abort();
  return child;
}
