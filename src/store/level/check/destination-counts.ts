import { groupPart } from '../../../model/member.js';
import { isFinal } from '../../../model/message.js';
import { type DestinationRecord, type MessageRecord, newDestinationRecord } from '../../records.js';
import { addUp } from '../../statuses.js';
import { readJson, type TextSource, type Writes, writeJson } from '../key-value.js';
import { keys } from '../keys.js';

/** Makes the destinations' records anew, from the messages that are kept. */
export class DestinationCounts {
  readonly #source: TextSource;
  readonly #counts = new Map<string, DestinationRecord['counts']>();
  readonly #groups = new Set<string>();

  constructor(source: TextSource) {
    this.#source = source;
  }

  count({ destination, state }: MessageRecord): void {
    const counts = this.#of(destination);
    if (isFinal(state)) counts[state] = (counts[state] ?? 0) + 1;
  }

  /** For a record that is intact. Either a group's or a member's shows that there is such a group. */
  note({ name, isGroup }: DestinationRecord, isMember: boolean): void {
    if (!isGroup && !isMember) return;
    const group = isMember ? (groupPart(name) as string) : name;
    this.#groups.add(group);
    for (const each of [group, name]) this.#of(each);
  }

  finish(writes: Writes): void {
    for (const [name, counts] of this.#counts) {
      const group = groupPart(name);
      if (group === undefined || !this.#groups.has(group)) continue;
      // Its group is paused, so it keeps its own switch.
      const { paused = false, isGone, settings } = this.#stored(keys.member(name));
      writeJson(writes, keys.member(name), {
        ...newDestinationRecord(name),
        counts,
        paused,
        isGone,
        settings,
      });
      this.#counts.set(group, addUp([this.#of(group), counts]));
      this.#counts.delete(name);
    }
    for (const [name, counts] of this.#counts) {
      // `mayLeave` keeps an older version from following one that may have left.
      const { mayLeave } = this.#stored(keys.destination(name));
      const isGroup = this.#groups.has(name) || undefined;
      const record = { ...newDestinationRecord(name), counts, paused: true, mayLeave, isGroup };
      writeJson(writes, keys.destination(name), record);
    }
  }

  #of(name: string): DestinationRecord['counts'] {
    const counts = this.#counts.get(name) ?? {};
    this.#counts.set(name, counts);
    return counts;
  }

  #stored(key: string): Partial<DestinationRecord> {
    return readJson<DestinationRecord>(this.#source, key) ?? {};
  }
}
