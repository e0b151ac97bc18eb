import { codeOf, LastwordError, reasonOf } from '../model/errors.js';

const DAMAGE_REMEDY = 'Keep the folder as it is. Restore a backup, or see what "lastword check" can salvage.';

export function damaged(path: string, finding: string, cause?: unknown): LastwordError {
  return new LastwordError('store_damaged', `The store at ${path} is damaged: ${finding}. ${DAMAGE_REMEDY}`, {
    cause,
  });
}

export function missing(what: string, id: string): never {
  throw new LastwordError(
    'store_damaged',
    `The store is damaged: ${what} of message ${id} is missing. ${DAMAGE_REMEDY}`,
  );
}

export function shrunk(transitionsBefore: number, transitionsNow: number): LastwordError {
  return new LastwordError(
    'store_damaged',
    `The store is damaged: it had ${transitionsBefore} transitions before it failed, and has ${transitionsNow} now. ` +
      'Its folder was emptied, replaced or unmounted. Put it back, or restore a backup.',
  );
}

export function lostCommits(transitionsBefore: number, transitionsNow: number): LastwordError {
  return new LastwordError(
    'store_failed',
    `The database has lost commits: it had ${transitionsBefore} transitions, and has ${transitionsNow} now. ` +
      'It was restored, or failed over to a standby that was behind. The broker goes on from there.',
  );
}

const REMEDIES = {
  'this process':
    'close that one first, share it, or give this one a path of its own. If a hot reload or a bundler runs ' +
    'the same module twice, keep the promise of the first open on globalThis (docs/how-to/frameworks.md)',
  'another process':
    'close that one first, reach that broker through lastword/client, or give this one a path of its own',
};

export function locked(path: string, holder: keyof typeof REMEDIES): LastwordError {
  return new LastwordError(
    'store_locked',
    `The store at ${path} is already open in ${holder}. One broker owns a store: ${REMEDIES[holder]}.`,
  );
}

/** Turns whatever LevelDB or the file system threw into one of our errors. */
export function explain(path: string, doing: string, error: unknown): LastwordError {
  if (error instanceof LastwordError) return error;
  const cause = (error as Error).cause ?? error;
  if (codeOf(cause) === 'LEVEL_LOCKED') return locked(path, 'another process');
  if (codeOf(cause) === 'LEVEL_CORRUPTION') return damaged(path, reasonOf(cause), cause);
  return new LastwordError(
    'store_failed',
    `The store at ${path} could not be ${doing}: ${reasonOf(cause)}. ` +
      'Check the free space and permissions there.',
    { cause },
  );
}
