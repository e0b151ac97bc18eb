import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openIn } from '../../src/open.js';
import { LevelStore } from '../../src/store/level/level-store.js';
import { systemClock } from '../../src/time/clock.js';

export function tempFolder() {
  const path = mkdtempSync(join(tmpdir(), 'lastword-test-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** A broker on real LevelDB that is closed after the test. Give the same `path` again to restart it. */
export async function open(destinations, settings = {}) {
  const {
    path = tempFolder(),
    clock = systemClock,
    openStore = LevelStore.open,
    observer,
    stepsPerRound,
    cacheBytes,
    ...options
  } = settings;
  const broker = await openIn(
    { clock, openStore, observer, stepsPerRound, cacheBytes },
    { path, destinations, ...options },
  );
  onTestFinished(() => broker.close({ graceMs: 0 }));
  return broker;
}

/** Resolves with the `count`th transition that matches, be it past or still to come. */
export async function transition(broker, filter, count = 1) {
  let seen = 0;
  for await (const each of broker.transitions({ after: 0, ...filter })) if (++seen === count) return each;
  throw new Error(`The broker closed after ${seen} of ${count} transitions like ${JSON.stringify(filter)}.`);
}
