import { LastwordError, reasonOf } from '../model/errors.js';
import { limits } from '../model/limits.js';
import type { Clock } from '../time/clock.js';

/**
 * Runs a function of the user's that a send has to wait for. It stays synchronous unless the function does not. Its
 * failure may pass, as when a database is down, so a sender is told to try again. `subject` starts the error's sentence.
 */
export function callUser<Value>(
  subject: string,
  clock: Clock,
  run: () => Value | PromiseLike<Value>,
): Value | Promise<Value> {
  const threw = (cause: unknown): LastwordError =>
    // A body that `payload()` cannot parse is the sender's mistake, and no use to try again.
    cause instanceof LastwordError && cause.code === 'invalid_body'
      ? cause
      : new LastwordError('function_failed', `${subject} threw: ${reasonOf(cause)}`, { cause });
  let result: Value | PromiseLike<Value>;
  try {
    result = run();
  } catch (cause) {
    throw threw(cause);
  }
  if (!isThenable(result)) return result;
  const pending = Promise.resolve(result);
  return new Promise((resolve, reject) => {
    const cancelTimer = clock.setTimer(limits.functionMs, () => reject(tookTooLong(subject)));
    pending.then(resolve, (cause) => reject(threw(cause))).finally(cancelTimer);
  });
}

/** A query builder is often no real promise. */
function isThenable<Value>(value: Value | PromiseLike<Value>): value is PromiseLike<Value> {
  return typeof (value as PromiseLike<Value> | null | undefined)?.then === 'function';
}

function tookTooLong(subject: string): LastwordError {
  return new LastwordError(
    'function_failed',
    `${subject} took over ${limits.functionMs / 1000} s. It must not await a call of this broker, since later calls wait for it.`,
  );
}
