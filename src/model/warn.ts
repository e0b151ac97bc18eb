import { reasonOf } from './errors.js';

/** Emits a process warning, for a problem that has no caller to throw to. */
export function warn(problem: unknown): void {
  process.emitWarning(reasonOf(problem), 'LastwordWarning');
}
