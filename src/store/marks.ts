import type { MarksRecord, MessageRecord } from './records.js';

// How an entity's marks change. Each function returns new marks.

export const NO_MARKS: MarksRecord = Object.freeze({});

export function withSent(marks: MarksRecord, record: MessageRecord): MarksRecord {
  const { id, arrival, version, epoch, partial } = record;
  const sent = { id, arrival, version, epoch };
  return { ...marks, sent, complete: partial ? marks.complete : sent };
}

/** Takes back `withSent`, unless the entity has been forgotten since. */
export function withoutSent(marks: MarksRecord, before: MarksRecord): MarksRecord {
  return marks.epoch === before.epoch ? { ...marks, sent: before.sent, complete: before.complete } : marks;
}

/** In microseconds of the clock, so that it keeps rising when an older copy of the store is restored. */
export function withNextFence(marks: MarksRecord, now: number): MarksRecord {
  return { ...marks, fence: Math.max((marks.fence ?? 0) + 1, Math.floor(now) * 1000) };
}

export function withSettling(marks: MarksRecord, arrival: number, until: number): MarksRecord {
  const { settling } = marks;
  return { ...marks, settling: { ...settling, arrival, until: Math.max(until, settling?.until ?? 0) } };
}

/** For a cancelled message whose request goes on. After a crash, nothing else would show that it did. */
export function withOpenRequest(marks: MarksRecord, arrival: number): MarksRecord {
  return { ...marks, settling: { arrival, until: marks.settling?.until ?? 0, isOpen: true } };
}

/** For marks that have been read: a request that was open then has been given up, and may be running until `until`. */
export function withoutOpenRequest(marks: MarksRecord, until: number): MarksRecord {
  const { settling } = marks;
  if (!settling?.isOpen) return marks;
  return { ...marks, settling: { arrival: settling.arrival, until: Math.max(until, settling.until) } };
}

/** The marks after `forget`. The waits and the fence stay, since they are about requests and not versions. */
export function forgotten(marks: MarksRecord): MarksRecord {
  return { ...marks, sent: undefined, complete: undefined, epoch: (marks.epoch ?? 0) + 1 };
}

/** Until when a message may not leave. */
export function heldUntil(
  marks: MarksRecord,
  arrival: number | undefined,
  lifts: number | undefined,
): number {
  return Math.max(retryAfterUntil(marks, lifts), settlingUntil(marks, arrival));
}

export function retryAfterUntil(marks: MarksRecord, lifts: number | undefined): number {
  return marks.lifts === lifts ? (marks.retryAfter ?? 0) : 0;
}

/** A slow request does not hold back its own retry, which has the same content. */
export function settlingUntil({ settling }: MarksRecord, arrival: number | undefined): number {
  return settling && settling.arrival !== arrival ? settling.until : 0;
}
