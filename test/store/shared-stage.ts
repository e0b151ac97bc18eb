import { onTestFinished } from 'vitest';
import { bucketOfText } from '../../src/store/bucket.js';
import { range } from '../support/steps.js';
import { bytesOf, Model, textOf } from './contract-model.js';

const NO_MAIL = { changes: undefined, status: undefined, taken: [], forwarded: [], begun: [], answers: [] };

/** The `nth` entity that falls into partition `index` of `count`. */
export const entityIn = (index, count, nth = 0) =>
  range(1, 400)
    .map((number) => `entity-${number}`)
    .filter((entity) => bucketOfText(entity) % count === index)[nth];

export const entryOf = (id, fields = {}) => ({
  ...{ id, destination: 'crm', bucket: 0, fields: JSON.stringify({ id }), body: bytesOf(`body of ${id}`) },
  ...fields,
});

export const recordOf = (fields = {}) => ({
  name: 'crm',
  paused: false,
  retryAfter: 0,
  counts: {},
  ...fields,
});

export const statusOf = (fields = {}) => ({
  ...{ record: recordOf(), state: 'healthy', counts: { pending: 0 }, entities: {}, faults: [] },
  ...{ blockedEntities: 0, stuckEntities: 0, isIdle: true, ...fields },
});

export const poll = (store, cursor = {}) =>
  store.poll({ revision: -1, after: undefined, busy: [], held: [], heard: [], ...cursor });

export const layoutOf = async (store) => (await poll(store)).layout;

export const ownersOf = async (store) => (await layoutOf(store)).partitions.map(({ owner }) => owner);

/** The first page of each of the replica's partitions, as one list. */
export const intakeOf = async (store) => (await poll(store)).intake.flatMap(({ entries }) => entries);

export const idsOf = (items) => items.map((item) => item.id ?? item.record.id);

export const post = (store, partition, ...numbers) =>
  store.post(numbers.map((number) => ({ number, partition, payload: bytesOf(`request ${number}`) })));

export const answersOf = async (store, cursor) =>
  (await poll(store, cursor)).answers
    .map(({ number, payload }) => [number, textOf(payload)])
    .sort(([a], [b]) => a - b);

/** A new database with two replicas, `a` and `b`, and the destination `crm` in `count` partitions. */
export async function setStage(create, count = 1) {
  const harness = await create();
  let messageCount = 0;

  async function join(profile) {
    const store = await harness.database.join(profile);
    onTestFinished(() => store.close());
    return store;
  }

  /** Claims a partition, and returns what its engine would write with. */
  async function own(store, id) {
    const [partition] = await store.claim([id]);
    const opened = store.open(partition);
    const head = await opened.head();
    const model = new Model(() => `message-${++messageCount}`);
    Object.assign(model.counters, head.counters);
    return {
      ...{ partition, store: opened, head, model },
      add(fields, body) {
        model.counters.arrival = opened.arrivalAfter(model.counters.arrival) - 1;
        return model.add({ destination: partition.destination, ...fields }, body);
      },
      commit: (rest) => opened.commit({ ...NO_MAIL, changes: model.seal(), ...rest }),
      /** Commits no changes. */
      mail: (rest) => opened.commit({ ...NO_MAIL, ...rest }),
    };
  }

  const [a, b] = [await join('profile of a'), await join('profile of b')];
  await a.register([{ name: 'crm', count, isConfigured: true }]);
  return { harness, join, own, a, b, ids: idsOf((await layoutOf(a)).partitions) };
}
