import { Random } from './random.js';
import { aim, stepsAfter } from './scenario.js';

/** Tests name seeds up to here for the rare cases that they reach, so those stay as they are. */
export const LAST_PLAIN_SEED = 1000;

/** Of the later seeds, every second has destinations that take batches, and every third an operator who replays. */
export function variantOf(seed, scenario) {
  if (seed <= LAST_PLAIN_SEED) return scenario;
  const random = new Random(~seed);
  const { settings, commands } = scenario;
  const batch = { max: random.of(2, 4, 8), maxBytes: random.of(7, 1000, 1000), waitMs: random.of(0, 0, 40) };
  // An outage run measures the broker's own healing, which a replay would only add work to.
  const replays = seed % 3 === 0 && !settings.retry;
  const replay = () => ({
    ...{ type: 'replay', ...aim(random), entity: random.of(undefined, undefined, 'versioned') },
    ...{ steps: stepsAfter(random), via: random.below(12) },
  });
  return {
    ...scenario,
    settings: seed % 2 === 0 ? { ...settings, batch } : settings,
    commands: commands.flatMap((command) => (replays && random.oneIn(10) ? [command, replay()] : [command])),
  };
}
