import type { Expiry } from '../engine/inputs/erase.js';
import { quote } from '../model/errors.js';
import type { Warning } from '../model/health.js';
import { ownName } from '../model/member.js';
import { isFinal, type Transition } from '../model/message.js';
import { bucketIn } from '../store/bucket.js';
import type { Lanes } from './lanes.js';
import { arrive, expire } from './operations.js';
import type { Session } from './session.js';
import type { View } from './view.js';

/** A destination has to be without deliverers for so many seconds before that is worth a warning, and not just a deploy. */
const ORPHANED_RUNS = 30;

/** What one replica does for all of them. */
export class Chores {
  readonly #lanes: Lanes;
  readonly #warn: (warning: Warning) => void;
  /** For how many runs each destination has had no deliverers. */
  #orphans = new Map<string, number>();
  #isRunning = false;

  constructor(lanes: Lanes, warn: (warning: Warning) => void) {
    this.#lanes = lanes;
    this.#warn = warn;
  }

  /** To be called each second. */
  run(session: Session): void {
    const { view, store } = session;
    // While nobody delivers there is no caretaker, and the chores fall to the replica that joined first.
    const [oldest] = view.profiles.keys();
    if (this.#isRunning || (view.caretaker ?? oldest) !== store.replica) return;
    this.#isRunning = true;
    // A failure that lasts ends the session, which reports it.
    void Promise.allSettled([this.#refuseStrays(session), this.#warnOfOrphans(session)]).then(() => {
      this.#isRunning = false;
    });
  }

  /** Has each owner erase its own messages first, so that the journal still names whatever a failure leaves. */
  async expire({ store, view }: Session, { transitions, chunkEnds }: Expiry): Promise<void> {
    const finals = new Map<string, Transition[]>();
    for (const transition of transitions.filter(({ to }) => isFinal(to))) {
      const home = ownName(transition.destination, view.groups);
      const all = finals.get(home) ?? [];
      finals.set(home, all);
      all.push(transition);
    }
    const erasures = [...finals].map(([name, all]) =>
      this.#lanes.askEach(name, expire, (index, count) => {
        // A transition does not tell the partition of a message without an entity, so all are asked.
        const mayBeOwn = (each: Transition): boolean =>
          (each.entity === undefined && each.destination === name) || bucketIn(name, each) % count === index;
        const own = count === 1 ? all : all.filter(mayBeOwn);
        return own.length > 0 ? own.map(({ id, destination, to }) => ({ id, destination, to })) : undefined;
      }),
    );
    await Promise.all(erasures);
    const last = transitions.findLast(({ seq }) => chunkEnds.has(seq));
    if (last) await store.trim(last.seq);
  }

  /** SQL can name a destination that nobody has. A stand-in makes dead letters of such messages. */
  async #refuseStrays({ store, poller }: Session): Promise<void> {
    const names = await store.strays();
    if (names.length === 0) return;
    await store.register(names.map((name) => ({ name, count: 1, isConfigured: false })));
    await poller.polled();
    await Promise.all(names.map((name) => this.#lanes.askEach(name, arrive, () => [])));
  }

  async #warnOfOrphans({ store, view }: Session): Promise<void> {
    this.#orphans = new Map(orphansIn(view).map((name) => [name, (this.#orphans.get(name) ?? 0) + 1]));
    const due = [...this.#orphans].filter(([, runs]) => runs % ORPHANED_RUNS === 0);
    if (due.length === 0) return;
    const { partitions, intake } = await store.overview();
    const waiting = [...intake, ...partitions.filter(({ status }) => status?.isIdle === false)];
    for (const [destination] of due.filter(([name]) => waiting.some((each) => each.destination === name))) {
      // From now on its count is never a multiple again.
      this.#orphans.set(destination, Number.POSITIVE_INFINITY);
      const message = `The store holds unsettled messages for ${quote(destination)}, and no replica delivers to it. Start one that has it among its destinations, or cancel them.`;
      this.#warn({ code: 'destination_missing', destination, message });
    }
  }
}

const orphansIn = (view: View): string[] =>
  [...view.destinations.keys()].filter((name) => !view.isDelivered(name));
