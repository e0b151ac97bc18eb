import { arrivalOf } from '../../../model/id.js';
import {
  compareVersions,
  isReadable,
  mismatch,
  storedVersionKey,
  type VersionFormat,
  versionFormats,
} from '../../../model/version.js';
import type { MarkRecord, MarksRecord, MessageRecord } from '../../records.js';

/** The marks that a message shows its entity to have reached, or `undefined` if these are that far already. */
export function raisedBy(record: MessageRecord, marks: MarksRecord): MarksRecord | undefined {
  const { id, arrival, version, epoch, partial } = record;
  const epochsAhead = (epoch ?? 0) - (marks.epoch ?? 0);
  if (epochsAhead < 0) return undefined;
  const known = epochsAhead > 0 ? { ...marks, sent: undefined, complete: undefined, epoch } : marks;
  const sent = { id, arrival, version, epoch };
  if (mayBeApplied(record) && isNewer(sent, known.sent))
    return { ...known, sent, complete: partial ? known.complete : sent };
  return epochsAhead > 0 ? known : undefined;
}

function mayBeApplied({ state, doubt }: MessageRecord): boolean {
  return state === 'sending' || state === 'awaiting' || state === 'delivered' || doubt !== undefined;
}

function isNewer(mark: MarkRecord, than: MarkRecord | undefined): boolean {
  if (!than || mark.epoch !== than.epoch) return true;
  return (clearOrder(mark.version, than.version) || arrivalOf(mark.id) - arrivalOf(than.id)) > 0;
}

/**
 * `versionFormat` is not stored. So versions decide only if the default takes them without doubt, or if all the
 * formats that read them agree. Otherwise this is zero: of two messages that were sent, the later is nearly
 * always the newer.
 */
function clearOrder(a: string | undefined, b: string | undefined): number {
  const keysUnder = (format?: VersionFormat) =>
    [storedVersionKey(a, format), storedVersionKey(b, format)] as const;
  const plain = keysUnder();
  if (plain.includes('') || (plain.every(isReadable) && !mismatch(...plain)))
    return compareVersions(...plain);
  const [order = 0, ...others] = versionFormats
    .map(keysUnder)
    .filter((keys) => keys.every(isReadable))
    .map((keys) => compareVersions(...keys));
  return others.every((other) => other === order) ? order : 0;
}
