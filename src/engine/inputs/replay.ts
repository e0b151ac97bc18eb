import type { Submission } from '../../input/submission.js';
import { LastwordError } from '../../model/errors.js';
import { newId } from '../../model/id.js';
import { storedVersionKey } from '../../model/version.js';
import { type Criteria, matches } from '../../store/criteria.js';
import type { MessageRecord } from '../../store/records.js';
import { assertConfigured } from '../base/environment.js';
import type { Needs } from '../base/needs.js';
import type { Sequencer } from '../entity/sequencer.js';
import type { Runtime } from '../loop/runtime.js';
import type { Command, Found } from './find.js';
import { invalidState } from './operator.js';

/** One load fetches bodies ahead of their turn only up to this size. */
const BYTES_PER_LOAD = 32 * 1024 * 1024;

const BROKER = Symbol('broker');

const originOf = ({ id, replayOf }: MessageRecord): string => replayOf ?? id;

/** One call of `replay`, which sends delivered messages again as new ones. */
export class Replay implements Command {
  /** Where there has been no room for a message: at a member, or in the broker. Later ones are then refused there too. */
  readonly #stops = new Map<string | typeof BROKER, LastwordError>();
  readonly #criteria: Criteria | undefined;
  readonly #bytesAsked = new WeakMap<Needs, number>();
  /** Whatever has a higher arrival number came after the first message had its turn. */
  #lastArrival: number | undefined;

  /** Without `criteria` it is for one message, which has been named by its id. */
  constructor(criteria?: Criteria) {
    // A copy has its original's destination, and the filter may name that by its group.
    this.#criteria = criteria && { ...criteria, destination: undefined };
  }

  /** Why some messages have been left out for lack of room, if any have. */
  get stoppedBy(): LastwordError | undefined {
    return this.#stops.get(BROKER) ?? this.#stops.values().next().value;
  }

  declare(runtime: Runtime, found: Found, needs: Needs): void {
    const { record, destination } = found;
    const { misses } = needs;
    if (record.entity !== undefined) {
      const sequencer = destination.sequencer(record.entity);
      const sent = sequencer.checkLoaded(needs) ? sequencer.marks.sent : undefined;
      if (sent) needs.record(sent.arrival);
    }
    if (record.replayOf !== undefined) needs.id(record.replayOf);
    if (needs.misses > misses || this.#stopFor(record) || this.#objection(runtime, found)) return;
    const bytes = this.#bytesAsked.get(needs) ?? 0;
    this.#bytesAsked.set(needs, bytes + record.size);
    if (bytes < BYTES_PER_LOAD) needs.body(record.arrival);
  }

  decide(runtime: Runtime, found: Found): void {
    const { record, destination } = found;
    this.#lastArrival ??= runtime.data.counters.arrival;
    const stop = this.#stopFor(record);
    if (stop) throw stop;
    if (record.state !== 'delivered') throw invalidState(record, 'replayed');
    assertConfigured(runtime.environment, record.destination);
    const objection = this.#objection(runtime, found);
    if (objection)
      throw new LastwordError('stale_message', `Message ${record.id} cannot be replayed: ${objection}.`);

    const copy = copyOf(runtime, found);
    this.#checkRoom(destination.name, () => destination.checkAdmits(copy, 1));
    this.#checkRoom(BROKER, () => runtime.admission.check([copy], [undefined]));
    runtime.acceptor.admit(copy);
  }

  #stopFor({ destination }: MessageRecord): LastwordError | undefined {
    return this.#stops.get(BROKER) ?? this.#stops.get(destination);
  }

  #checkRoom(where: string | typeof BROKER, check: () => void): void {
    try {
      check();
    } catch (error) {
      if (error instanceof LastwordError && error.code !== 'version_mismatch') this.#stops.set(where, error);
      throw error;
    }
  }

  /** Why the message is not to go again, if it is not. */
  #objection(runtime: Runtime, { record, destination }: Found): string | undefined {
    if (record.entity !== undefined)
      return this.#staleness(runtime, record, destination.sequencer(record.entity));
    // Otherwise each replay with one filter would send twice as much as the last.
    const original = record.replayOf === undefined ? undefined : runtime.data.recordOf(record.replayOf);
    return original && this.#criteria && matches(original, this.#criteria)
      ? 'it is a replay of a message that goes again itself'
      : undefined;
  }

  /** A copy is newer than all that has arrived, so it is safe only as a copy of the last word, with nothing waiting. */
  #staleness({ data }: Runtime, record: MessageRecord, { marks, backlog }: Sequencer): string | undefined {
    if (backlog > 0) return 'another message for its entity is waiting, under way or faulted';
    if (!marks.sent || marks.epoch !== record.epoch) return 'its entity has been forgotten since';
    const last = data.record(marks.sent.arrival);
    if (!last || originOf(last) !== originOf(record)) return 'a newer message for its entity has been sent';
    return last.arrival > (this.#lastArrival ?? last.arrival) ? 'it has just been replayed' : undefined;
  }
}

/** It has no idempotency key, delay or expiry, all of which were about the first time. */
function copyOf({ data, placement }: Runtime, { record, destination }: Found): Submission {
  const { entity, version, partial, headers, relatesTo, report, topic, trace, format, contentType } = record;
  const copy: Submission = {
    ...{ id: newId(), destination: record.destination, replayOf: originOf(record) },
    ...{ entity, version, partial, headers, relatesTo, report, topic, trace },
    member: destination.quota && (destination.record.settings ?? {}),
    payload: { bytes: data.body(record), format, contentType },
    versionKey: storedVersionKey(version, destination.settings.versionFormat),
  };
  // Without an entity its id decides its partition, and it has to stay with its original.
  while (entity === undefined && placement?.owns(copy) === false) copy.id = newId();
  return copy;
}
