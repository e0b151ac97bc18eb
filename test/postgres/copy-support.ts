import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openBroker } from '../../src/index.js';
import { postgres } from '../../src/postgres/index.js';
import { copyStore } from '../../src/store/copy/copy-store.js';
import { folderSource } from '../../src/store/level/move/read-folder.js';
import { folderTarget } from '../../src/store/level/move/write-folder.js';
import { postgresSource, postgresTarget } from '../../src/store/postgres/copy.js';
import { plain } from '../store/fixture.js';
import { tempFolder } from '../support/broker.js';
import { databaseUrl, freshSchema } from './support.js';

// A place is `{ path }` or `{ url, schema }`.

export const newFolder = () => ({ path: join(tempFolder(), 'store') });
export const newSchema = (url = databaseUrl()) => ({ url, schema: freshSchema() });

export const sourceAt = (place) => (place.path ? folderSource(place.path) : postgresSource(place));
export const targetAt = (place) => (place.path ? folderTarget(place.path) : postgresTarget(place));

/** Copies a store to each place in turn, and returns the last. */
export async function moved(from, ...places) {
  for (const [index, to] of places.entries())
    await copyStore(sourceAt(places[index - 1] ?? from), targetAt(to));
  return places.at(-1);
}

/** A plain copy of a closed folder's files. */
export function twinOf(path) {
  const twin = newFolder();
  cpSync(path, twin.path, { recursive: true });
  return twin;
}

export async function openAt(place, destinations, options = {}) {
  const broker = await openBroker({
    ...(place.path ? place : { store: postgres(place) }),
    destinations,
    ...options,
  });
  onTestFinished(() => broker.close({ graceMs: 0 }));
  return broker;
}

/** Every message, entity and transition up to `seq`, as a user sees them. */
export async function everythingIn(broker, seq) {
  const messages = [];
  for (let cursor: string | undefined, isFirst = true; cursor || isFirst; isFirst = false) {
    const page = await broker.list({ order: 'oldest', limit: 1000, cursor });
    for (const { id } of page.items) messages.push(await broker.get(id));
    cursor = page.cursor;
  }
  const entities = [];
  for (const { destination, entity } of messages)
    if (entity) entities.push(await broker.entity(destination, entity));
  const transitions = [];
  for await (const transition of broker.transitions({ after: 0 })) {
    transitions.push(transition);
    if (transition.seq === seq) break;
  }
  return plain({ messages, entities, transitions });
}

/** All that a closed store holds, with each arrival number replaced by its rank. */
export function contentsAt(place) {
  return sourceAt(place)(async ({ head: { seq, trimmed, restores }, pages }) => {
    const all = {
      messages: [],
      marks: [],
      keys: [],
      troubles: [],
      destinations: [],
      schedules: [],
      chunks: [],
    };
    for await (const page of pages('whole'))
      for (const [kind, items] of Object.entries(page)) all[kind].push(...items);
    const text = (item) => JSON.stringify(item[0] ?? [item.destination, item.entity, item.id, item.name]);
    for (const kind of ['marks', 'keys', 'troubles', 'destinations', 'schedules'])
      all[kind].sort((a, b) => (text(a) < text(b) ? -1 : 1));
    const json = JSON.stringify(plain({ seq, trimmed, restores, ...all }));
    const arrivals = [...new Set(Array.from(json.matchAll(/"arrival":(\d+)/g), ([, each]) => Number(each)))];
    const rank = (arrival) => arrivals.filter((other) => other < arrival).length;
    return JSON.parse(json, (key, value) =>
      key === 'arrival' ? rank(value) : key === 'mayLeave' ? value.map(rank) : value,
    );
  });
}
