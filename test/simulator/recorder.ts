import { plainName } from './groups.js';

/** Reads what each commit has put on the disk, so the history is whole whatever a crash hides or retention removes. */
export class Recorder {
  /** Each transition, with the ticks at which its commit was `sealed` and `landed`, and at which a `sending` was `decided`. */
  stream = [];
  /** Each message as it was accepted, by id and in order of arrival. */
  arrivals = new Map();
  /**
   * Each commit that has landed, with how it left the destinations: the ids that are `listed` in their `mayLeave`,
   * the names of the `paused`, and the `states` of those whose status was published after it.
   */
  commits = [];
  #destinations = new Map();
  #ids = new Map();
  /** The ticks at which attempts were started that no commit has shown yet, the earliest first. */
  #starts = [];
  #clock;
  #onTransition;

  constructor(clock, onTransition) {
    this.#clock = clock;
    this.#onTransition = onTransition;
  }

  /** Shown each step of a machine. A slot that is freed between two rounds is granted there and then. */
  noteStep({ machine, to }) {
    if (machine === 'message' && to === 'sending') this.#starts.push(this.#clock.tick());
  }

  /** What the last engine had decided and not committed is lost. */
  noteOpening() {
    this.#starts = [];
  }

  async read(store, changes, sealed) {
    const landed = this.#clock.tick();
    const lastSealed = this.commits.at(-1)?.sealed ?? 0;
    for await (const transition of transitionsAfter(store, this.stream.at(-1)?.seq ?? 0)) {
      const elapsed = this.#clock.elapsedAt(transition.at, lastSealed, sealed);
      const decided = transition.to === 'sending' ? this.#starts.shift() : undefined;
      this.stream.push({ ...transition, decided, sealed, landed, peak: this.#clock.peak, ...elapsed });
      this.#onTransition(transition);
      if (transition.from === null) this.#noteArrival(await store.message(transition.id), landed);
    }

    for (const record of changes.destinations) this.#destinations.set(record.name, record);
    for (const [name, record] of changes.members) this.#destinations.set(name, record ?? { name });
    const records = [...this.#destinations.values()];
    const listed = records.flatMap(({ mayLeave = [] }) => mayLeave.map((arrival) => this.#ids.get(arrival)));
    const paused = records.filter((record) => record.paused).map(({ name }) => name);
    this.commits.push({ sealed, landed, listed, paused, states: {} });
  }

  /** Only a commit's first status counts. A later one may tell of what has happened since. */
  noteStatuses(statuses) {
    const last = this.commits.at(-1);
    if (last) for (const { record, state } of statuses) last.states[record.name] ??= state;
  }

  #noteArrival(message, landed) {
    const { id, arrival } = message.record;
    this.arrivals.set(id, arrivalOf(message, landed));
    this.#ids.set(arrival, id);
  }
}

export function arrivalOf({ record, body: bytes }, landed) {
  const { id, arrival, destination, key, relatesTo, epoch = 0, headers, entity, partial, format } = record;
  const text = Buffer.from(bytes).toString();
  const { replayOf } = record;
  // A replay has its original's headers, but is no send.
  const n = replayOf ? undefined : sendNumberIn(headers, destination);
  const copied = replayOf && { replayOf, version: record.version && Number(record.version) };
  const place = { arrival, destination, entity, complete: !partial, epoch };
  return {
    id,
    ...place,
    ...copied,
    key,
    relatesTo,
    body: format === 'json' ? JSON.parse(text) : text,
    n,
    landed,
  };
}

/** A publish is a send to each subscriber, and its headers have all their numbers. */
function sendNumberIn(headers, destination) {
  const text = headers?.[`send-${plainName(destination)}`] ?? headers?.send;
  return text && Number(text);
}

async function* transitionsAfter(store, seq) {
  const page = await store.transitionsAfter(seq);
  if (page.length === 0) return;
  yield* page;
  yield* transitionsAfter(store, page.at(-1).seq);
}
