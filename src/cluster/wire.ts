import type { Submission } from '../input/submission.js';
import { type ErrorCode, LastwordError } from '../model/errors.js';
import { groupPart } from '../model/member.js';
import type { Receipt } from '../model/message.js';
import { bucketIn } from '../store/bucket.js';
import type { NewEntry } from '../store/shared.js';

// What replicas write to each other. During a deploy two releases read it, so a field can be added, but not changed.

/** Calls of one operation, each with its own result. Bodies follow the JSON as they are, and a shared one only once. */
export interface Request {
  operation: string;
  calls: PackedCall[];
}

export interface PackedCall {
  args?: unknown;
  submissions?: Submission[];
}

/** A call's value, or the refusal that it was given. */
export type Result = unknown;

type Fields = Omit<Submission, 'payload'> & {
  payload: Omit<Submission['payload'], 'bytes'> & { size: number };
};

const LENGTH_BYTES = 4;

export function encodeRequest({ operation, calls }: Request): Uint8Array {
  const bodies = new Map<string | symbol, Uint8Array>();
  const pack = (given: Submission): Fields => {
    const submission = operation === 'rehearse' ? withoutSharedBytes(given) : given;
    bodies.set(submission.sharedBody?.id ?? Symbol(), submission.payload.bytes);
    return fieldsOf(submission);
  };
  const packed = calls.map(({ args, submissions }) => ({ args, submissions: submissions?.map(pack) }));
  const json = Buffer.from(JSON.stringify({ operation, calls: packed }));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(json.length);
  return Buffer.concat([length, json, ...bodies.values()]);
}

/** A rehearsal knows a published body by its digest, so the bytes need not travel to every owner. */
function withoutSharedBytes(submission: Submission): Submission {
  const { payload, sharedBody } = submission;
  return sharedBody ? { ...submission, payload: { ...payload, bytes: new Uint8Array() } } : submission;
}

export function decodeRequest(payload: Uint8Array): Request {
  const bytes = Buffer.from(payload.buffer, payload.byteOffset, payload.length);
  let end = LENGTH_BYTES + bytes.readUInt32BE();
  const { operation, calls } = JSON.parse(bytes.toString('utf8', LENGTH_BYTES, end));
  const nextBody = (size: number): Uint8Array => {
    end += size;
    // A copy, or one body in the cache would keep the whole request in memory.
    return Buffer.from(bytes.subarray(end - size, end));
  };
  const shared = new Map<string | undefined, Uint8Array>();
  const withNextBody = (fields: Fields): Submission => {
    const body = shared.get(fields.sharedBody?.id) ?? nextBody(fields.payload.size);
    if (fields.sharedBody) shared.set(fields.sharedBody.id, body);
    return withBody(fields, body);
  };
  for (const call of calls) call.submissions = call.submissions?.map(withNextBody);
  return { operation, calls };
}

export function encodeResults(results: Result[]): Uint8Array {
  const pack = (value: Result) =>
    value instanceof LastwordError
      ? { error: { code: value.code, message: value.message, index: value.index } }
      : { value };
  return Buffer.from(JSON.stringify(results.map(pack)));
}

/** Empty for a request whose owner was lost in the middle of it. */
export function decodeResults(payload: Uint8Array): Result[] {
  type Packed = { value?: unknown; error?: { code: ErrorCode; message: string; index?: number } };
  const packed: Packed[] = payload.length === 0 ? [] : JSON.parse(new TextDecoder().decode(payload));
  return packed.map(({ value, error }) =>
    error ? new LastwordError(error.code, error.message, error) : value,
  );
}

/** The name of the partitions that take the message. For a member it is the group's. */
export const homeOf = ({ destination, member }: Submission): string =>
  member ? (groupPart(destination) as string) : destination;

export function toEntry(submission: Submission): NewEntry {
  const { id, payload, sharedBody } = submission;
  const destination = homeOf(submission);
  const fields = JSON.stringify(fieldsOf(submission));
  return {
    id,
    destination,
    bucket: bucketIn(destination, submission),
    fields,
    body: payload.bytes,
    sharedBody: sharedBody?.id,
  };
}

/** What the sender of entries is told. */
export const pendingReceipts = (submissions: Submission[]): Receipt[] =>
  submissions.map(({ id }) => ({ id, state: 'pending', duplicate: false }));

export const fromEntry = ({ fields, body }: NewEntry): Submission => withBody(JSON.parse(fields), body);

function fieldsOf(submission: Submission): Fields {
  const { bytes, format, contentType } = submission.payload;
  return { ...submission, payload: { format, contentType, size: bytes.length } };
}

function withBody(fields: Fields, bytes: Uint8Array): Submission {
  const { format, contentType } = fields.payload;
  return { ...fields, payload: { bytes, format, contentType } };
}
