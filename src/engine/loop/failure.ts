import { isRefusal, LastwordError, reasonOf } from '../../model/errors.js';

/** The store explains its own failures. Whatever else breaks off a decision is a bug. */
export function failureOf(cause: unknown): LastwordError {
  if (cause instanceof LastwordError && !isRefusal(cause)) return cause;
  return new LastwordError(
    'broker_failed',
    `The broker has met a bug of its own, and is starting again from what is on disk: ${reasonOf(cause).replace(/\.$/, '')}. ` +
      'Nothing that it had accepted is lost. Please report this, with the stack of the cause.',
    { cause },
  );
}
