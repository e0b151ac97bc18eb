import type { MessageRecord, PurgedKey } from '../records.js';
import type { Loaded, Wanted } from '../store.js';
import { decodeIdempotency, decodeMarks, decodeTrouble } from './codec.js';
import { readBodies, readReply } from './contents.js';
import { idFinder } from './id-index.js';
import type { KeyValueStore } from './key-value.js';
import { keys } from './keys.js';
import type { PageFinder } from './record-page.js';

/** One record can be as large as its headers and its fault, so their number alone does not bound a load. */
const MAX_RECORD_BYTES = 8 * 1024 * 1024;

/** Everything but large bodies and replies is read before this returns. */
export async function load(
  store: KeyValueStore,
  pageWith: PageFinder,
  wanted: Partial<Wanted>,
): Promise<Loaded> {
  const { messages = [], ids = [], marks = [], troubles = [], bodies = [], replies = [] } = wanted;
  const read = <Value>(key: string, decode: (text: string) => Value): Value | undefined => {
    const text = store.text(key);
    return text === undefined ? undefined : decode(text);
  };
  const arrivalOf = idFinder(store, pageWith);
  const purgedKeyOf = (id: string) =>
    read(keys.purgedKey(id), (text): PurgedKey => ({ purgedKey: JSON.parse(text) }));

  const records = {
    messages: readRecords(pageWith, messages, (arrival) => arrival),
    ids: readRecords(pageWith, ids, arrivalOf).map(
      (record, index) => record ?? purgedKeyOf(ids[index] as string),
    ),
    marks: marks.map(({ destination, entity }) => read(keys.marks(destination, entity), decodeMarks)),
    keys: (wanted.keys ?? []).map(({ destination, key }) =>
      read(keys.idempotency(destination, key), decodeIdempotency),
    ),
    members: (wanted.members ?? []).map((name) => read(keys.member(name), JSON.parse)),
    troubles: troubles.map((subject) => read(keys.trouble(subject), decodeTrouble)),
  };
  const places = bodies.map((arrival) => pageWith(arrival).bodyPlace(arrival));
  const [bodyBytes, replyBytes] = await Promise.all([
    readBodies(store, places),
    Promise.all(
      replies.map(async (arrival) => readReply(store, arrival, pageWith(arrival).get(arrival)?.reply)),
    ),
  ]);
  return { ...records, bodies: bodyBytes, replies: replyBytes };
}

/** Stops short once it has read `MAX_RECORD_BYTES`. */
function readRecords<Name>(
  pageWith: PageFinder,
  names: Name[],
  arrivalOf: (name: Name) => number | undefined,
): (MessageRecord | undefined)[] {
  const records: (MessageRecord | undefined)[] = [];
  let bytes = 0;
  for (const name of names) {
    const arrival = arrivalOf(name);
    const record = arrival === undefined ? undefined : pageWith(arrival).get(arrival);
    records.push(record);
    if (record) bytes += pageWith(record.arrival).lengthOf(record.arrival);
    if (bytes >= MAX_RECORD_BYTES) break;
  }
  return records;
}
