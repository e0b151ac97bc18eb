import { expect } from 'vitest';
import { isFinal } from '../../src/model/message.js';
import { newCounters } from '../../src/store/records.js';
import { extendHistory } from '../../src/store/state-history.js';
import { range } from '../support/steps.js';

export const START = Date.UTC(2030, 0, 1);

export const bytesOf = (text) => new TextEncoder().encode(text);
/** Bytes in a form that is equal for a `Buffer` and a plain `Uint8Array`, and quick to compare. */
export const textOf = (bytes) => bytes && Buffer.from(bytes).toString('latin1');

const digits = (random, length) => Array.from({ length }, () => random.below(36).toString(36)).join('');

/** The shapes that an id may have. A store has to find a message by any of them. */
export const idShapes = {
  'of today': (random) => digits(random, 22),
  'that begin with their arrival number': (random, arrival) =>
    `${arrival.toString(36)}-${digits(random, 14)}`,
  'that begin with another arrival number': (random, arrival) =>
    `${(arrival + 1).toString(36)}-${digits(random, 14)}`,
  'that differ only at their ends': (_random, arrival) => arrival.toString(36).padStart(22, 'k'),
  'that begin with each other': (_random, arrival) => `${arrival >> 3}x`.padEnd(8 + (arrival % 8), '1'),
  'of other shapes': (random, arrival) =>
    random.of(`${arrival}`, `注文 ${arrival}`, `ORDER:${arrival}/"a"`, `${'long'.repeat(50)}${arrival}`),
};

const noChanges = () => ({
  ...{ added: [], updated: [], attempts: [], replies: [], marks: [], keys: [], purgedKeys: [], troubles: [] },
  ...{
    destinations: [],
    members: [],
    schedules: [],
    transitions: [],
    erased: [],
    trimmedChunks: [],
    statuses: [],
    reclaimBy: undefined,
  },
});

/** Writes changes as the engine would, and keeps in plain lists what a store should hold after them. */
export class Model {
  /** The wall clock, and the steady one. */
  now = START;
  steady = START;
  counters = newCounters();
  /** Each message that was ever added, in order of arrival. */
  messages = [];
  transitions = [];
  /** The last value that was put under each key, by the name of its list in `Changes`. */
  tables = {
    marks: new Map(),
    keys: new Map(),
    troubles: new Map(),
    purgedKeys: new Map(),
    members: new Map(),
  };
  destinations = new Map();
  schedules = new Map();
  #changes = noChanges();
  #updated = new Set();
  #newId;

  constructor(newId) {
    this.#newId = newId;
  }

  get stored() {
    return this.messages.filter(({ isErased }) => !isErased);
  }

  add(fields = {}, body = bytesOf(`body ${this.counters.arrival + 1}`)) {
    const arrival = ++this.counters.arrival;
    const { now } = this;
    const record = {
      ...{ id: this.#newId(arrival), arrival, destination: 'crm', size: body.length },
      ...{
        format: 'json',
        contentType: 'application/json',
        firstKey: `key-${arrival}`,
        key: `key-${arrival}`,
      },
      ...{ state: 'pending', stateHistory: 'p', acceptedAt: now, updatedAt: now, since: this.steady },
      ...fields,
    };
    const message = { record, body, earlierAttempts: [], replyBytes: undefined, isErased: false };
    this.messages.push(message);
    this.#changes.added.push({ record, body });
    this.#changed(record, null, 'accept');
    return message;
  }

  move({ record }, state, fields = {}) {
    const from = record.state;
    const stateHistory = extendHistory(record.stateHistory, state);
    Object.assign(record, { state, stateHistory, updatedAt: this.now }, fields);
    this.#changed(record, from, 'dispatch');
  }

  attempt(message, fields = {}) {
    const { arrival, attempt } = message.record;
    if (attempt) {
      message.earlierAttempts.push(attempt);
      this.#changes.attempts.push({ arrival, attempt });
    }
    const next = { number: (attempt?.number ?? 0) + 1, startedAt: this.now, ...fields };
    this.move(message, 'sending', { attempt: next });
  }

  /** Replaces the reply, or removes it. */
  reply(message, bytes) {
    const { record } = message;
    const inline = bytes?.length <= 128 ? Buffer.from(bytes).toString('base64') : undefined;
    const ownBytes = inline === undefined ? bytes : undefined;
    this.#changes.replies = this.#changes.replies.filter(([arrival]) => arrival !== record.arrival);
    if (ownBytes || message.hasHadOwnBytes) this.#changes.replies.push([record.arrival, ownBytes]);
    message.hasHadOwnBytes ||= ownBytes !== undefined;
    record.reply = bytes && { status: 200, headers: { etag: '"1"' }, size: bytes.length, inline };
    message.replyBytes = bytes;
    this.#updated.add(record);
  }

  erase(message) {
    message.isErased = true;
    this.#changes.erased.push(message.record);
  }

  put(table, key, value) {
    const text = JSON.stringify(key);
    this.tables[table].set(text, [key, value]);
    const others = this.#changes[table].filter(([other]) => JSON.stringify(other) !== text);
    this.#changes[table] = [...others, [key, value]];
  }

  putDestination(record) {
    this.destinations.set(record.name, record);
    this.#changes.destinations = [
      ...this.#changes.destinations.filter(({ name }) => name !== record.name),
      record,
    ];
  }

  putSchedule(name, record) {
    this.schedules.set(name, record);
    this.#changes.schedules = [
      ...this.#changes.schedules.filter(([other]) => other !== name),
      [name, record],
    ];
  }

  /** Removes the oldest chunks, as the store has given them. */
  trim(chunks) {
    for (const { transitions } of chunks) {
      this.counters.trimmed = transitions.at(-1).seq;
      this.#changes.trimmedChunks.push(this.counters.trimmed);
    }
  }

  /** The changes since the last call. They share nothing with the model. */
  seal() {
    this.counters.clock = { last: { wall: this.now, steady: this.steady } };
    const changes = { ...this.#changes, counters: this.counters, updated: [...this.#updated] };
    this.#changes = noChanges();
    this.#updated.clear();
    return structuredClone(changes);
  }

  #changed(record, from, event) {
    const { id, destination, entity, version, state: to, attempt } = record;
    const transition = {
      ...{ seq: ++this.counters.seq, at: this.now, id, destination, entity, version, from, to, event },
      ...{ attempt: attempt?.number ?? 0, reason: record.fault?.code },
      facts: from ? { expired: this.counters.seq % 3 === 0 } : undefined,
    };
    this.transitions.push(transition);
    this.#changes.transitions.push(transition);
    this.#updated.add(record);
  }
}

const listedOf = ({ record, earlierAttempts }) => ({
  record,
  attempts: record.attempt ? [...earlierAttempts, record.attempt] : [],
});

export const withText = (message) =>
  message && { ...message, body: textOf(message.body), replyBytes: textOf(message.replyBytes) };

export const wholeOf = (message) =>
  message.isErased
    ? undefined
    : withText({ ...listedOf(message), body: message.body, replyBytes: message.replyBytes });

/** Asks again for as long as a load stops short. */
export async function loadAll(store, kind, wanted) {
  const answers = [];
  while (answers.length < wanted.length) {
    const rest = wanted.slice(answers.length);
    const page = (await store.load({ [kind]: rest }))[kind];
    expect(page.length).toBeGreaterThanOrEqual(kind === 'messages' || kind === 'ids' ? 1 : rest.length);
    expect(page.length).toBeLessThanOrEqual(rest.length);
    answers.push(...page);
  }
  return answers;
}

export async function journalOf(store, after = 0) {
  const found = [];
  for (;;) {
    const page = await store.transitionsAfter(found.at(-1)?.seq ?? after);
    if (page.length === 0) return found;
    found.push(...page);
  }
}

export async function expectList(store, model, query) {
  const { destination, entity, state, kind, code, since, until, after, before, order, limit } = query;
  const isIf = (wanted, holds) => wanted === undefined || holds;
  const found = model.stored.filter(
    ({ record }) =>
      isIf(destination, record.destination === destination) &&
      isIf(entity, record.entity === entity) &&
      isIf(state, state?.includes(record.state)) &&
      isIf(kind, record.fault?.kind === kind) &&
      isIf(code, record.fault !== undefined && (record.fault.code ?? '') === code) &&
      isIf(since, record.acceptedAt >= since) &&
      isIf(until, record.acceptedAt < until) &&
      isIf(after, record.arrival > after) &&
      isIf(before, record.arrival < before),
  );
  if (order === 'newest') found.reverse();
  const expected = { items: found.slice(0, limit).map(listedOf), hasMore: found.length > limit };
  expect(await store.list(query), JSON.stringify(query)).toEqual(expected);
}

/** All that a store can be asked while it is in use. */
export async function expectContents(store, model) {
  const { messages, tables } = model;
  const arrivals = range(1, messages.length);
  const ids = messages.map(({ record }) => record.id);
  const ofEach = (read) => messages.map((message) => (message.isErased ? undefined : read(message)));
  const records = ofEach(({ record }) => record);

  expect(await loadAll(store, 'messages', arrivals)).toEqual(records);
  expect(await loadAll(store, 'ids', ids)).toEqual(
    ids.map((id, index) => records[index] ?? tables.purgedKeys.get(JSON.stringify(id))?.[1]),
  );
  expect((await loadAll(store, 'bodies', arrivals)).map(textOf)).toEqual(ofEach(({ body }) => textOf(body)));
  expect((await loadAll(store, 'replies', arrivals)).map(textOf)).toEqual(
    ofEach(({ record, replyBytes }) => (record.reply?.inline === undefined ? textOf(replyBytes) : undefined)),
  );
  for (const kind of ['marks', 'keys', 'troubles']) {
    const rows = [...tables[kind].values()];
    expect(
      await loadAll(
        store,
        kind,
        rows.map(([key]) => key),
      ),
    ).toEqual(rows.map(([, value]) => value));
  }
  expect(await Promise.all(ids.map((id) => store.record(id)))).toEqual(records);
  expect((await Promise.all(ids.map((id) => store.message(id)))).map(withText)).toEqual(
    messages.map(wholeOf),
  );
  await expectList(store, model, { order: 'oldest', limit: 1000 });
  expect(await journalOf(store, model.counters.trimmed)).toEqual(
    model.transitions.slice(model.counters.trimmed),
  );
}

/** What the engine reads of a store that it has just opened. */
export async function readOpening(store) {
  const head = await store.head();
  const [backlog, troubles] = [[], []];
  for await (const page of store.backlog()) backlog.push(...page);
  for await (const page of store.troubles()) troubles.push(...page);
  return { head, backlog, troubles };
}

export function expectOpening({ head, backlog, troubles }, model) {
  const { arrival, seq, trimmed, clock } = model.counters;
  const sorted = (items, ...fields) => {
    const nameOf = (item) => JSON.stringify(fields.map((field) => item[field]));
    return items.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  };
  expect(head).toMatchObject({ counters: { arrival, seq, trimmed }, restores: [], isRestoredCopy: false });
  expect(head.counters.clock).toEqual(clock);
  expect(head.schedules).toEqual(model.schedules);
  expect(sorted(head.destinations, 'name')).toEqual(sorted([...model.destinations.values()], 'name'));
  expect(backlog).toEqual(model.stored.map(({ record }) => record).filter(({ state }) => !isFinal(state)));
  const standing = [...model.tables.troubles.values()].flatMap(([, trouble]) => trouble ?? []);
  expect(sorted(troubles, 'destination', 'entity', 'id')).toEqual(
    sorted(standing, 'destination', 'entity', 'id'),
  );
}
