import type { MarksRecord, MessageRecord } from '../records.js';
import type { Page } from './snapshot.js';

/** Moves every steady time in the page, for a store whose steady clock is that far ahead. Wall-clock times stay. */
export function shiftTimes(page: Page, byMs: number): void {
  for (const { record } of page.messages ?? []) inMessage(record, byMs);
  for (const entry of page.marks ?? []) entry[1] = inMarks(entry[1], byMs);
  for (const trouble of page.troubles ?? []) trouble.failedAt += byMs;
  for (const chunk of page.chunks ?? []) chunk.steadyAt += byMs;
  for (const record of [...(page.destinations ?? []), ...(page.members ?? [])]) {
    record.retryAfter &&= record.retryAfter + byMs;
    record.resumedAt &&= record.resumedAt + byMs;
    if (record.recentStarts) record.recentStarts.lastAt += byMs;
  }
}

function inMessage(record: MessageRecord, byMs: number): void {
  const { state, dated, doubt, correlation } = record;
  const waitsForDate = state === 'pending' && dated;
  record.since += byMs;
  if (!waitsForDate) record.dueAt &&= record.dueAt + byMs;
  if (doubt) doubt.steadyAt = (doubt.steadyAt ?? doubt.startedAt) + byMs;
  if (correlation?.marksBefore) correlation.marksBefore = inMarks(correlation.marksBefore, byMs);
}

function inMarks(marks: MarksRecord, byMs: number): MarksRecord {
  const { settling, retryAfter } = marks;
  return {
    ...marks,
    settling: settling && { ...settling, until: settling.until + byMs },
    retryAfter: retryAfter && retryAfter + byMs,
  };
}
