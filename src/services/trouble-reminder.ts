import type { Audience } from '../engine/engine.js';
import { quote } from '../model/errors.js';
import type { Transition } from '../model/message.js';
import { warn } from '../model/warn.js';

/** Warns, once for each destination, of a failure that nobody would otherwise hear of. */
export class TroubleReminder implements Audience {
  readonly #isHeard: (transition: Transition) => boolean;
  readonly #warnedOf = new Set<string>();

  constructor(isHeard: (transition: Transition) => boolean) {
    this.#isHeard = isHeard;
  }

  committed(transitions: readonly Transition[]): void {
    for (const transition of transitions) {
      const { id, destination, to, reason } = transition;
      if (!isTrouble(transition) || this.#warnedOf.has(destination) || this.#isHeard(transition)) continue;
      this.#warnedOf.add(destination);
      warn(
        `Message ${id} to ${quote(destination)} is ${to} (${quote(reason ?? 'failed')}), and get(id) says why. ` +
          "Later failures there are not warned of: follow them with on('transition').",
      );
    }
  }
}

/** An attempt that a deploy cut off is made again as a matter of course. */
function isTrouble({ to, reason }: Transition): boolean {
  return to === 'faulted' || (to === 'retrying' && reason !== 'closed' && reason !== 'crash');
}
