import { LastwordError } from '../../../model/errors.js';
import { systemClock } from '../../../time/clock.js';
import { SteadyClock } from '../../../time/steady-clock.js';
import { type Contents, type CopiedMessage, PAGE, type Page, type Source } from '../../copy/snapshot.js';
import { missing } from '../../failures.js';
import type { MessageRecord } from '../../records.js';
import { decodeIdempotency, decodeMarks, decodeTrouble } from '../codec.js';
import { readBodies, readReply } from '../contents.js';
import { readCounters } from '../counters.js';
import { readDestinations } from '../destinations.js';
import { JournalExpiry } from '../journal-expiry.js';
import { type KeyValueStore, scan } from '../key-value.js';
import { keys, kinds, numberIn, splitName, under } from '../keys.js';
import { withAttempts } from '../lookup.js';
import { RecordPage } from '../record-page.js';
import { readRestores, skipLostTransitions } from '../restores.js';
import { Writer } from '../writer.js';
import { borrowStore } from './borrow.js';

/** An inbox's keys start with a capital, and a broker's never do. */
const INBOX_KEYS = { gt: 'A', lt: 'Z', limit: 1 };

/** A store that no broker has open, as the next broker would find it. */
export const folderSource =
  (path: string): Source =>
  (use) =>
    borrowStore(path, async (database) => {
      if ((await database.page(INBOX_KEYS)).length > 0) throw isAnInbox(path);
      await skipLostTransitions(database);
      const { seq, trimmed, clock } = readCounters(database);
      const { wall, steady } = new SteadyClock(systemClock, clock).read();
      return use({
        head: {
          seq,
          trimmed,
          restores: readRestores(database),
          groups: (await readDestinations(database)).flatMap(({ name, isGroup }) => (isGroup ? name : [])),
          aheadMs: steady - wall,
          committedAt: clock?.last.steady ?? steady,
          isRestoredCopy: database.text(keys.restored) !== undefined,
        },
        async *pages(detail) {
          yield* messages(database, detail === 'whole');
          yield* otherRecords(database);
          if (detail === 'outline') return;
          const journal = new JournalExpiry(database, new Writer(database));
          for await (const chunks of journal.allDated(steady)) yield { chunks };
        },
      });
    });

async function* messages(database: KeyValueStore, hasContents: boolean): AsyncGenerator<Page> {
  let messages: CopiedMessage[] = [];
  let bytes = 0;
  for await (const page of recordPages(database)) {
    for (const record of page.records()) {
      const contents = hasContents ? await contentsOf(database, page, record) : undefined;
      messages.push({ record, contents });
      bytes += page.lengthOf(record.arrival) + (contents ? sizeOf(contents) : 0);
      if (messages.length < PAGE.items && bytes < PAGE.bytes) continue;
      yield { messages };
      [messages, bytes] = [[], 0];
    }
  }
  if (messages.length > 0) yield { messages };
}

async function* recordPages(database: KeyValueStore): AsyncGenerator<RecordPage> {
  for await (const entries of scan(database, under(kinds.recordPage))) {
    for (const [key] of entries)
      if (key === keys.fixed(numberIn(key))) yield new RecordPage(numberIn(key), database);
  }
}

async function contentsOf(
  database: KeyValueStore,
  page: RecordPage,
  record: MessageRecord,
): Promise<Contents> {
  const { id, arrival, reply } = record;
  const [body] = await readBodies(database, [page.bodyPlace(arrival)]);
  const isApart = reply !== undefined && reply.inline === undefined;
  return {
    body: body ?? missing('the body', id),
    reply: isApart ? ((await readReply(database, arrival, reply)) ?? missing('the reply', id)) : undefined,
    attempts: (withAttempts(database, record) ?? missing('an attempt', id)).attempts.slice(0, -1),
  };
}

const sizeOf = ({ body, reply, attempts }: Contents): number =>
  body.length + (reply?.length ?? 0) + JSON.stringify(attempts).length;

/** The records that each have a key to themselves. */
async function* otherRecords(database: KeyValueStore): AsyncGenerator<Page> {
  async function* read<Item>(kind: string, decode: (text: string, names: [string, string]) => Item) {
    for await (const entries of scan(database, under(kind))) {
      yield entries.map(([key, text]) => {
        const [first, rest] = splitName(key.slice(kind.length));
        return decode(text, [first, splitName(rest)[0]]);
      });
    }
  }
  for await (const marks of read(kinds.marks, marksEntry)) yield { marks };
  for await (const keys of read(kinds.idempotency, keyEntry)) yield { keys };
  for await (const troubles of read(kinds.trouble, decodeTrouble)) yield { troubles };
  yield { destinations: await readDestinations(database) };
  for await (const members of read(kinds.member, (text) => JSON.parse(text))) yield { members };
  for await (const schedules of read(kinds.schedule, scheduleEntry)) yield { schedules };
}

type Decode<Field extends keyof Page> = (
  text: string,
  names: [string, string],
) => Required<Page>[Field][number];

const marksEntry: Decode<'marks'> = (text, [destination, entity]) => [
  { destination, entity },
  decodeMarks(text),
];
const keyEntry: Decode<'keys'> = (text, [destination, key]) => [
  { destination, key },
  decodeIdempotency(text),
];
const scheduleEntry: Decode<'schedules'> = (text, [name]) => [name, JSON.parse(text)];

function isAnInbox(path: string): LastwordError {
  return new LastwordError(
    'invalid_option',
    `${path} holds an inbox's records, and only a broker's store can be copied. Keep that inbox on its folder.`,
  );
}
