import type { TransitionFilter } from '../model/filters.js';
import type { Transition } from '../model/message.js';
import { matcher } from '../model/subscription.js';
import type { Frame } from '../model/wire.js';

const TRANSITIONS_PER_FRAME = 1000;

/**
 * A run is the transitions that the feed yields at once. Live subscribers are handed the same run, and those with the
 * same filter then share its frames.
 */
const framesByRun = new WeakMap<readonly Transition[], Map<string, Buffer[]>>();

export const encodeFrame = (frame: Frame): Buffer => Buffer.from(JSON.stringify(frame));

/** Returns a function that gives the frames of a run under one filter. */
export function framer(
  filter: TransitionFilter & { group?: string },
): (run: readonly Transition[]) => Buffer[] {
  const { destination, group, entity, id, state } = filter;
  const key = JSON.stringify([destination, group, entity, id, state && [state].flat().sort()]);
  const matches = matcher(filter);

  return (run) => {
    const byFilter = framesByRun.get(run) ?? new Map<string, Buffer[]>();
    const frames = byFilter.get(key) ?? encodeAll(run.filter(matches));
    framesByRun.set(run, byFilter.set(key, frames));
    return frames;
  };
}

function encodeAll(transitions: Transition[]): Buffer[] {
  const frames: Buffer[] = [];
  for (let start = 0; start < transitions.length; start += TRANSITIONS_PER_FRAME) {
    frames.push(
      encodeFrame({ type: 'transitions', items: transitions.slice(start, start + TRANSITIONS_PER_FRAME) }),
    );
  }
  return frames;
}
