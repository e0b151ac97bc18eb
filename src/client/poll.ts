import { codeOf } from '../model/errors.js';

/** Shorter than the idle timeout of common proxies. */
const WAIT_MS = 25_000;
const RECONNECT_MS = 500;

/** Long-polls the server, across its restarts, until an answer satisfies `isDone`. */
export async function poll<Result>(
  ask: (waitMs: number) => Promise<Result>,
  isDone: (result: Result) => boolean,
  signal: AbortSignal,
): Promise<Result> {
  for (;;) {
    try {
      const result = await ask(WAIT_MS);
      if (isDone(result)) return result;
    } catch (error) {
      signal.throwIfAborted();
      if (codeOf(error) !== 'unreachable' && codeOf(error) !== 'broker_closed') throw error;
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }
}
