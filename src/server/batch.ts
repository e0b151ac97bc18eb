import { isAscii } from 'node:buffer';
import { checkDepth } from '../input/json.js';
import { type JsonVisitor, scanJsonInSteps, stringAt } from '../input/scan-json.js';
import type { BatchItem } from '../model/api.js';
import { inBatch, invalidOption, LastwordError, quote } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { parseOptions } from '../model/options.js';
import { JsonText, MarkedValue, RawBody, StringifiedValue } from '../model/payload.js';
import { decodeWith } from '../model/text.js';
import type { Work } from '../model/work.js';
import type { Destination } from '../transports/destination.js';
import { batchItem, publication } from './requests.js';

// A small message takes far more memory than text, so the limit on a batch's bytes is not enough.
const MAX_MESSAGES = 100_000;
/** A message with this many fields has an unknown one and is refused, so further fields need not be kept. */
const MAX_FIELDS = Object.keys(batchItem.shape).length + 1;
/** The longest that a field other than the body may be. It leaves room for the longest headers with every character escaped. */
const MAX_FIELD_LENGTH = 8 * limits.headerBytes;

/** The nesting depths of a batch's JSON text. */
const [BATCH, MESSAGE, FIELD] = [0, 1, 2];

export type Item = BatchItem<Record<string, Destination>>;

export function* readBatch(bytes: Buffer): Work<Item[]> {
  return yield* parseBatch(yield* decode(bytes));
}

/** Messages that stand or fall alone. One that is refused has its error in its place. */
export function* readEach(bytes: Buffer): Work<(Item | Error)[]> {
  const items: (Item | Error)[] = [];
  yield* eachMessage(yield* decode(bytes), (fields) => {
    if (items.length === limits.separateSends) throw tooMany(limits.separateSends);
    try {
      items.push(toItem(fields, undefined));
    } catch (error) {
      items.push(error as Error);
    }
  });
  return items;
}

/** One message as a batch has them, but for a topic that is named elsewhere. */
export function* readPublication(bytes: Buffer, topic: string): Work<Item> {
  const text = yield* decode(bytes);
  const [item, another] = /^\s*\{/.test(text) ? yield* parseBatch(`[${text}]`, topic) : [];
  if (item && !another) return item;
  throw new LastwordError(
    'invalid_request',
    'The request must be one JSON object, such as {"body": "text"}.',
  );
}

function* decode(bytes: Buffer): Work<string> {
  // This string lies outside the heap. Decoding in steps would put the text there twice, in pieces and then joined.
  if (isAscii(bytes)) return bytes.toString('latin1');
  try {
    return yield* decodeWith(new TextDecoder('utf-8', { fatal: true }), bytes);
  } catch {
    throw new LastwordError('invalid_request', 'A batch must be UTF-8.');
  }
}

/** Bodies, entities and versions are taken from its text, where `JSON.parse` would round them. */
export function* parseBatch(text: string, topic?: string): Work<Item[]> {
  const items: Item[] = [];
  yield* eachMessage(text, (fields, end) => {
    if (items.length === MAX_MESSAGES) throw tooMany(MAX_MESSAGES);
    try {
      items.push(toItem(fields, topic));
    } catch (error) {
      const isAlone = items.length === 0 && text.slice(end).trim() === ']';
      throw isAlone ? error : inBatch(items.length, error);
    }
  });
  return items;
}

/** Calls `each` with the text of a message's fields, by name, and the offset at which the message ends. */
function eachMessage(text: string, each: (fields: Map<string, string>, end: number) => void): Work<void> {
  const fields = new Map<string, string>();
  let name = '';
  let valueStart = 0;
  const addField = (start: number, end: number): void => {
    if (fields.size < MAX_FIELDS) fields.set(name, text.slice(start, end));
  };

  const visitor: JsonVisitor = {
    open(isArray, start, depth) {
      checkDepth(depth, limits.jsonDepth, 'batch');
      if (depth === (isArray ? MESSAGE : BATCH)) throw misshapen();
      if (depth === MESSAGE) fields.clear();
      if (depth === FIELD) valueStart = start;
    },
    close(_isArray, end, depth) {
      if (depth === MESSAGE) each(fields, end);
      if (depth === FIELD) addField(valueStart, end);
    },
    name(start, end, depth) {
      if (depth === FIELD) name = stringAt(text, start, end);
    },
    literal(start, end, depth) {
      if (depth < FIELD) throw misshapen();
      if (depth === FIELD) addField(start, end);
    },
  };
  return scanJsonInSteps(text, visitor, invalidBatch);
}

function toItem(fields: Map<string, string>, topic: string | undefined): Item {
  const wereDoubles = fields.get('doubles') === 'true';
  const given = Object.fromEntries(
    [...fields].map(([name, source]) => [name, readField(name, source, wereDoubles)]),
  );
  const {
    body,
    base64,
    contentType,
    marker,
    doubles: _,
    ...rest
  } = topic === undefined
    ? parseOptions(batchItem, given, 'The message')
    : { ...parseOptions(publication, given, 'The message'), destination: topic };
  if ((body === undefined) === (base64 === undefined))
    throw invalidOption('The message', 'give either body or base64');
  if (marker && body instanceof JsonText) return { ...rest, body: new MarkedValue(body.bytes, marker) };
  if (base64 === undefined) return { ...rest, body };
  const bytes = Buffer.from(base64, 'base64');
  return { ...rest, body: contentType === undefined ? bytes : new RawBody(bytes, contentType) };
}

function readField(name: string, source: string, wereDoubles: boolean): unknown {
  if (name === 'body' && !source.startsWith('"'))
    return new (wereDoubles ? StringifiedValue : JsonText)(Buffer.from(source));
  if (name !== 'body' && name !== 'base64' && source.length > MAX_FIELD_LENGTH)
    throw new LastwordError(
      'limit_exceeded',
      `The field ${quote(name)} is over the limit of ${MAX_FIELD_LENGTH} characters.`,
    );
  const value = JSON.parse(source);
  if (typeof value === 'number' && !wereDoubles && (name === 'entity' || name === 'version')) return source;
  // Serialisers in many languages write null for a field that was not set.
  return value ?? undefined;
}

const invalidBatch = (problem: string): LastwordError =>
  new LastwordError('invalid_request', `The batch ${problem}.`);

const tooMany = (limit: number): LastwordError =>
  new LastwordError('limit_exceeded', `The batch is over the limit of ${limit} messages. Split it.`);

const misshapen = (): LastwordError => invalidBatch('must be a JSON array of objects');
