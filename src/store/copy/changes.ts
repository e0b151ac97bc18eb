import type { Changes } from '../store.js';
import type { Contents, Page } from './snapshot.js';

/** A whole page as the changes of a commit, so that a store writes it as it writes any other. That leaves its chunks. */
export function changesOf(page: Page): Omit<Changes, 'counters'> {
  const { marks = [], keys = [], troubles = [], destinations = [], schedules = [] } = page;
  const messages = (page.messages ?? []).map(({ record, contents }) => ({
    record,
    ...(contents as Contents),
  }));
  return {
    added: messages,
    updated: messages.map(({ record }) => record),
    attempts: messages.flatMap(({ record: { arrival }, attempts }) =>
      attempts.map((attempt) => ({ arrival, attempt })),
    ),
    replies: messages.flatMap(({ record, reply }) => (reply ? [[record.arrival, reply]] : [])),
    marks,
    keys,
    purgedKeys: keys.flatMap(([{ key }, { id, purgedAs }]) => (purgedAs ? [[id, { purgedKey: key }]] : [])),
    troubles: troubles.map((record) => [record, record]),
    destinations,
    members: (page.members ?? []).map((record) => [record.name, record]),
    schedules,
    statuses: [],
    transitions: [],
    erased: [],
    trimmedChunks: [],
    reclaimBy: undefined,
  };
}
