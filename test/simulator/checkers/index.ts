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
