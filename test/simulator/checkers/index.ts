import { alerts } from './alerts.js';
import { batches, replays } from './batches.js';
import { callbacks } from './callbacks.js';
import { commands } from './commands.js';
import { departures } from './departures.js';
import { durability } from './durability.js';
import { effects } from './effects.js';
import { healing } from './healing.js';
import { indexed, must } from './history.js';
import { liveness } from './liveness.js';
import { ordering } from './ordering.js';
import { retries } from './retries.js';
import { stream } from './stream.js';
import { timelineOf } from './timeline.js';

// Each checker is named for its promise, and sees only the history: what callers were told, what each commit put on
// disk, and what the receiver got and applied. They do not hold the broker to these:
// - The rate limit, or that backoffs and probes are far enough apart.
// - Without `fence`, an abandoned request that is applied after both `settleMs` and the entity's next request. The
//   promise ends there, so the receiver never does it.
// - After a restart, an earlier jump ahead may count as time waited.
// - After a `forget`, a message from before it that is redriven or falls due may follow a newer one.

const checkers = {
  'no call hangs, or fails but with a refusal that it can earn': ({ errors }) =>
    must(errors.length === 0, errors),
  ...durability,
  ...departures,
  ...ordering,
  ...effects,
  ...retries,
  ...callbacks,
  ...commands,
  ...batches,
  ...replays,
  ...stream,
  ...liveness,
};

/** These measure time, which only an outage run lets pass timer by timer. */
const outageCheckers = { ...checkers, ...healing, ...alerts };

/** Each promise that a finished history breaks, with the evidence. */
export function brokenPromises(history) {
  const view = { ...indexed(history), timeline: timelineOf(history) };
  return judge(view, history.settings.alerts ? outageCheckers : checkers);
}

export function judge(view, checkers) {
  return Object.entries(checkers).flatMap(([promise, checker]) => {
    try {
      checker(view);
      return [];
    } catch (error) {
      return [{ promise, evidence: error.message }];
    }
  });
}
