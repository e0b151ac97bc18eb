import { explanationOf } from './fault-reason.js';
import type { DestinationStats, MessageSummary } from './message.js';
import { fromNow } from './words.js';

// The short notes that the command and the console show. They hold users' text, unescaped.

/** Why a message is not delivered, in a line. Empty if its state says it all. */
export function noteOn({ state, fault, supersededBy, dueAt, attempts }: MessageSummary, now: number): string {
  const last = attempts.at(-1);
  if (state === 'faulted' && fault) {
    const why = explanationOf(fault, last);
    return `${fault.kind}${fault.code ? ` (${fault.code})` : ''}: ${why.replace(/\s+/g, ' ').trim()}`;
  }
  if (supersededBy) return `by ${supersededBy}`;
  if (dueAt === undefined) return '';
  const due = `${state === 'awaiting' ? 'deadline' : 'due'} ${fromNow(dueAt - now)}`;
  return state === 'retrying' ? `${last?.code ?? 'no callback'}, ${due}` : due;
}

/** A destination's state, unless something else keeps it from sending. */
export function conditionOf({ configured, needsEndpoint, state }: DestinationStats): string {
  if (!configured) return 'not configured';
  return needsEndpoint ? 'no callback endpoint' : state;
}
