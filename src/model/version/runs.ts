import { DOTTED, flatString, HEX, spellingOf, type VersionKey, withSpelling } from './key.js';

const ETAG = /^(?:W\/)?"(.*)"$/s;
const ONLY_DOTS = /^\d+(?:\.\d+)*$/;
const HEX_RUNS = /^(?:0x)?[\da-f]+(?:[-/:._ ](?:0x)?[\da-f]+)*$/i;

/** Added to a run's length, so that the character for the length sorts above the space that starts a spelling. */
const LENGTH_BIAS = 0x21;

/** Reads the runs of digits in a text. Returns `undefined` if it has no digits. */
export function dottedKey(text: string): VersionKey | undefined {
  const bare = unquoted(text).replace(/^v(?=\d)/i, '');
  const runs = bare.match(/\d+/g);
  if (!runs) return undefined;
  const key = runsKey(DOTTED, runs);
  return ONLY_DOTS.test(bare) ? key : withSpelling(key, bare);
}

export function hexKey(text: string): VersionKey | undefined {
  const bare = unquoted(text).toLowerCase();
  return HEX_RUNS.test(bare) ? runsKey(HEX, bare.replaceAll('0x', '').split(/[^\da-f]/)) : undefined;
}

/**
 * Whether two dotted versions differ in what stands between their digits before the digits tell them apart.
 * Digits cannot say whether `1.0.0-rc1` and `1.0.0-p1` come before `1.0.0` or after it.
 */
export function differInWords(a: VersionKey, b: VersionKey): boolean {
  const [ours, theirs] = [partsOf(a), partsOf(b)];
  for (let at = 0; at < Math.max(ours.length, theirs.length); at++) {
    const isRun = at % 2 === 1;
    const missing = isRun ? '' : '.';
    if ((ours[at] || missing) !== (theirs[at] || missing)) return !isRun;
  }
  return false;
}

/** Splits a version into separators and runs of digits, alternating from a separator. Runs have no leading zeros. */
function partsOf(key: VersionKey): string[] {
  const parts = spellingOf(key)?.toLowerCase().split(/(\d+)/);
  if (parts) return parts.map((part, at) => (at % 2 === 1 ? withoutLeadingZeros(part) : part));
  const dotted: string[] = [];
  for (let at = DOTTED.length; at < key.length; ) {
    const end = at + 1 + key.charCodeAt(at) - LENGTH_BIAS;
    dotted.push('.', key.slice(at + 1, end));
    at = end;
  }
  return dotted;
}

/** Encodes each run as its length and then its digits. Trailing zero runs are dropped, so 1.2 equals 1.2.0. */
function runsKey(kind: string, runs: string[]): VersionKey {
  const values = runs.map(withoutLeadingZeros);
  while (values.at(-1) === '') values.pop();
  return flatString(kind, ...values.map((value) => String.fromCharCode(LENGTH_BIAS + value.length) + value));
}

function withoutLeadingZeros(run: string): string {
  return run.replace(/^0+/, '');
}

function unquoted(text: string): string {
  return ETAG.exec(text)?.[1] ?? text;
}
