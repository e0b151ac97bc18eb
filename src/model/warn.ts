import { reasonOf } from './errors.js';

/** For what the user should know of, where there is no caller to tell. */
export function warn(problem: unknown): void {
  process.emitWarning(reasonOf(problem), 'LastwordWarning');
}
