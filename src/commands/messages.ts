import type { Engine } from '../engine/engine.js';
import { type Command, onceSuperseded, onMessage } from '../engine/inputs/find.js';
import { cancel, redrive, retryNow } from '../engine/inputs/operator.js';
import type { Tally } from '../model/api.js';
import type { Criteria } from '../store/criteria.js';
import { runInBulk } from './bulk.js';

// The operator's commands, each on the message with an id or on all that match a filter.

type Target = string | Criteria;

/** The newest go first: a cancel that is cut short then leaves the start of an entity's line, and not only its end. */
export function cancelMessages(engine: Engine, target: Target): Promise<Tally> {
  if (typeof target === 'string') return runOnOne(engine, target, cancel);
  return runInBulk(engine, { ...target, state: target.state ?? ['faulted'] }, cancel, {
    order: 'newest',
    intercepts: true,
  });
}

export function redriveMessages(engine: Engine, target: Target, newKey: boolean | undefined): Promise<Tally> {
  if (typeof target === 'string') return runOnOne(engine, target, redrive(newKey));
  return runInBulk(engine, { ...target, state: target.state ?? ['faulted'] }, redrive(newKey));
}

export function retryMessagesNow(engine: Engine, target: Target): Promise<Tally> {
  if (typeof target === 'string') return runOnOne(engine, target, retryNow);
  return runInBulk(engine, { ...target, state: target.state ?? ['pending', 'retrying'] }, retryNow);
}

async function runOnOne(engine: Engine, id: string, command: Command): Promise<Tally> {
  while (!(await engine.submit(onMessage(id, onceSuperseded(command)))));
  return { count: 1, refused: 0 };
}
