import { LastwordError } from '../../model/errors.js';
import { numberIn } from './keys.js';

// The store's own keys, which say what it is and whether all of it is there.

export const STORE_FORMAT = 3;

export const FORMAT_KEY = '!format';
export const COMMITS = '!commit:';

export function refuseNewer(path: string, format: string | undefined): void {
  if (!(Number(format) > STORE_FORMAT)) return;
  throw new LastwordError(
    'store_too_new',
    `The store at ${path} has format ${format}, and this release reads up to ${STORE_FORMAT}. Upgrade lastword to open it.`,
  );
}

/** Each commit deletes its predecessor's number, so a lost commit leaves an earlier number standing. */
export function commitProblem(
  format: string | undefined,
  commitKeys: string[],
  markedCommit: number,
): string | undefined {
  const [first, second] = commitKeys.map(numberIn);
  if (first === undefined || format === undefined) return 'its first commit is missing';
  return second !== undefined || first < markedCommit ? `commit ${first + 1} is missing` : undefined;
}
