import {
  compareVersions,
  isReadable,
  mismatch,
  storedVersionKey,
  type VersionFormat,
  versionFormats,
} from '../../../model/version.js';
import { forgotten, withSent } from '../../marks.js';
import type { MarkRecord, MarksRecord, MessageRecord } from '../../records.js';
import { decodeMarks, encodeMarks } from '../codec.js';
import type { TextSource, Writes } from '../key-value.js';
import { keys } from '../keys.js';

/** Collects the marks that have fallen behind their messages, as they should be. */
export class RaisedMarks {
  readonly #source: TextSource;
  readonly #raised = new Map<string, MarksRecord>();

  constructor(source: TextSource) {
    this.#source = source;
  }

  /** Returns true if the record is the first to show that its entity's marks are behind. */
  raise(record: MessageRecord, applies = (_marks: MarksRecord) => true): boolean {
    if (record.entity === undefined) return false;
    const key = keys.marks(record.destination, record.entity);
    const earlier = this.#raised.get(key);
    const marks = earlier ?? decodeMarks(this.#source.text(key) ?? '[]');
    const raised = applies(marks) && raisedBy(record, marks);
    if (!raised) return false;
    this.#raised.set(key, raised);
    return earlier === undefined;
  }

  flush(writes: Writes): void {
    for (const [key, marks] of this.#raised) writes.put(key, encodeMarks(marks));
  }
}

/** The marks that a message shows its entity to have reached, or `undefined` if these are that far already. */
export function raisedBy(record: MessageRecord, marks: MarksRecord): MarksRecord | undefined {
  const epochsAhead = (record.epoch ?? 0) - (marks.epoch ?? 0);
  if (epochsAhead < 0) return undefined;
  const known = epochsAhead > 0 ? { ...forgotten(marks), epoch: record.epoch } : marks;
  if (mayBeApplied(record) && isNewer(record, known.sent)) return withSent(known, record);
  return epochsAhead > 0 ? known : undefined;
}

function mayBeApplied({ state, doubt }: MessageRecord): boolean {
  return state === 'sending' || state === 'awaiting' || state === 'delivered' || doubt !== undefined;
}

function isNewer(mark: MarkRecord, than: MarkRecord | undefined): boolean {
  if (!than || mark.epoch !== than.epoch) return true;
  return (clearOrder(mark.version, than.version) || mark.arrival - than.arrival) > 0;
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
