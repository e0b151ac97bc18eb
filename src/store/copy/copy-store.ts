import type { CopyReport, Page, Source, Target } from './snapshot.js';

/** Copies one store into a new one, and counts what passes. */
export function copyStore(source: Source, target: Target): Promise<CopyReport> {
  return source(async ({ head, pages }) => {
    const counts = { entities: 0, idempotencyKeys: 0, schedules: 0, transitions: 0 };
    const report: CopyReport = { messages: 0, states: {}, ...counts, seq: head.seq };
    await target({
      head,
      async *pages(detail) {
        for await (const page of pages(detail)) {
          if (detail === 'whole') count(report, page);
          yield page;
        }
      },
    });
    return report;
  });
}

function count(report: CopyReport, { messages = [], marks, keys, schedules, chunks = [] }: Page): void {
  const { states } = report;
  for (const { record } of messages) states[record.state] = (states[record.state] ?? 0) + 1;
  for (const { transitions } of chunks) report.transitions += transitions.length;
  report.messages += messages.length;
  report.entities += marks?.length ?? 0;
  report.idempotencyKeys += keys?.length ?? 0;
  report.schedules += schedules?.length ?? 0;
}
