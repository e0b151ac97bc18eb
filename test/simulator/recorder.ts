import { arrivalOf } from '../../src/model/id.js';
import { Archive } from '../../src/store/level/archive.js';

/** Reads what each commit has put on the disk, so the history is whole whatever a crash hides or retention removes. */
export class Recorder {
  /** Each transition, with the ticks at which its commit was `sealed` and `landed`. */
  stream = [];
  /** Each message as it was accepted, by id and in order of arrival. */
  arrivals = new Map();
  #lastSealed = 0;
  #clock;
  #onTransition;

  constructor(clock, onTransition) {
    this.#clock = clock;
    this.#onTransition = onTransition;
  }

  async read(store, sealed) {
    const archive = new Archive(store);
    const landed = this.#clock.tick();
    for (const transition of (await archive.journal(this.stream.at(-1)?.seq ?? 0)).flat()) {
      const elapsed = this.#clock.elapsedAt(transition.at, this.#lastSealed, sealed);
      this.stream.push({ ...transition, sealed, landed, peak: this.#clock.peak, ...elapsed });
      this.#onTransition(transition);
      if (transition.from !== null) continue;
      const arrival = arrivalOf(transition.id);
      const record = archive.message(arrival);
      const { id, destination, key, relatesTo, epoch = 0, headers, entity, partial } = record;
      const body = JSON.parse(Buffer.from(await archive.bodies.read(record)).toString());
      const n = headers?.send && Number(headers.send);
      const place = { arrival, destination, entity, complete: !partial, epoch };
      this.arrivals.set(id, { id, ...place, key, relatesTo, body, n, landed });
    }
    this.#lastSealed = sealed;
  }
}
