import { z } from 'zod';
import { keyText, newEntityText } from '../model/entity.js';
import { invalidOption, LastwordError } from '../model/errors.js';
import { type Headers, invalidHeader, isCredential, normaliseHeaders } from '../model/headers.js';
import { newId } from '../model/id.js';
import { limits } from '../model/limits.js';
import type { MemberSettings } from '../model/member-settings.js';
import { duration, options, parseOptions, time } from '../model/options.js';
import { type Payload, RawBody } from '../model/payload.js';
import { snapshot } from '../model/snapshot.js';
import type { TraceContext } from '../model/trace-context.js';
import { type VersionFormat, type VersionKey, versionKey, versionText } from '../model/version.js';
import { Finished, finishNow, once, STEP_LENGTH, type Work } from '../model/work.js';
import type { Destination } from '../transports/destination.js';
import { isOpened } from './opened-envelope.js';
import { PreparedBody, payloadFor, prepare } from './prepared-body.js';
import { conform } from './schema.js';
import { type Selected, type SelectionRules, select } from './selectors.js';

/** A message that has passed every check that needs no knowledge of other messages. */
export interface Submission {
  id: string;
  destination: string;
  payload: Payload;
  entity?: string;
  version?: string;
  versionKey: VersionKey;
  partial?: boolean;
  idempotencyKey?: string;
  /** For a SOAP sender's envelope or a published body, the digest that a repeat with the same idempotency key must match. */
  bodyDigest?: string;
  /** A message that is not due yet has one of these two. */
  at?: number;
  delayMs?: number;
  expiresAt?: number;
  headers?: Headers;
  relatesTo?: string;
  /** The wire key of that message, if it has been looked up already. It may be another partition's. */
  relatedKey?: string;
  /** Its first wire key, if it has to be known before the message has arrived. */
  key?: string;
  /** Its destination is a member of a group, and had these settings when the sender resolved it. */
  member?: MemberSettings;
  replayOf?: string;
  trace?: TraceContext;
  /** The message is a fault report. */
  report?: true;
  topic?: string;
  /** So many messages of one `publish` have these very bytes, which are stored once under this id. */
  sharedBody?: { id: string; holders: number };
}

/** Roughly what a message costs beside its body and headers, until it is committed. */
export const OVERHEAD_BYTES = 4096;

/** A shared body counts once, since each of its messages counts a part. */
export function footprintOf({ payload, headers, sharedBody }: Submission): number {
  const bodyBytes = Math.ceil(payload.bytes.length / (sharedBody?.holders ?? 1));
  return bodyBytes + OVERHEAD_BYTES + (headers ? 2 * JSON.stringify(headers).length : 0);
}

export const sendOptions = options({
  entity: z.unknown(),
  version: z.unknown(),
  partial: z.boolean(),
  idempotencyKey: z
    .string()
    .min(1)
    .refine((key) => key.isWellFormed(), 'holds half of a surrogate pair'),
  relatesTo: z.string().regex(/^[\x21-\x7e]{1,1024}$/, 'expected the id of a message, or a URI'),
  at: time,
  delayMs: duration,
  expiresAt: time,
  headers: z.record(z.string(), z.string()),
}).partial();

export type ParsedOptions = z.output<typeof sendOptions>;

/** A message whose body has still to be parsed. Later changes to the sender's objects have no effect on it. */
export interface Draft {
  id: string;
  destination: string;
  footprint: number;
  reading: Work<Submission>;
}

/** Checks a message synchronously, for callers that cannot wait. An async schema is therefore skipped. */
export function submit(...message: Parameters<typeof draft>): Submission {
  return finishNow(draft(...message).reading);
}

export function draft(
  name: string,
  destination: Destination<never>,
  body: unknown,
  given: unknown,
  now: number,
): Draft {
  const { schema, requiresXml: isForXml } = destination;
  if (!schema) return draftAsItIs(name, destination, body, parseSendOptions(given), now);

  const parsed = parseSendOptions(snapshot(given).value);
  const prepared = prepare(body, isForXml, contentTypeIn(parsed));
  const checked = conform(prepared, { schema, name, isForXml });
  const draftOf = (each: PreparedBody): Draft => draftAsItIs(name, destination, each, parsed, now);
  if (!(checked instanceof Promise)) return draftOf(checked);
  const id = newId();
  function* read(each: PreparedBody): Work<Submission> {
    return Object.assign(yield* draftOf(each).reading, { id });
  }
  const footprint = prepared.bytes.length + OVERHEAD_BYTES;
  return { id, destination: name, footprint, reading: once(checked, read, () => prepared) };
}

/** Most sends have only an entity and a version. `sendOptions` checks neither, so those sends skip it. */
function parseSendOptions(given: unknown): ParsedOptions {
  let isPlain = (given as object | undefined)?.constructor === Object;
  for (const name in given as object) isPlain &&= name === 'entity' || name === 'version';
  return isPlain ? (given as ParsedOptions) : parseOptions(sendOptions, given, 'send()');
}

export const contentTypeIn = ({ headers }: ParsedOptions): string | undefined =>
  headers && messageHeaders(headers)['content-type'];

/** Drafts a message whose body no schema has to check, or has checked already. */
function draftAsItIs(
  name: string,
  destination: Destination<never>,
  given: unknown,
  parsed: ParsedOptions,
  now: number,
): Draft {
  const { partial, idempotencyKey, relatesTo, expiresAt } = parsed;
  const isDelayed = checkDelay(parsed, now);
  const headers = parsed.headers && messageHeaders(parsed.headers);
  const prepared = given instanceof PreparedBody ? given : undefined;
  const body = prepared ? prepared.source : given;
  const payload = payloadFor(given, destination.requiresXml, headers?.['content-type']);
  // In a batch, a body's content type is a separate field. It is sent as a header, so it is checked as one.
  if (given instanceof RawBody) messageHeaders({ 'content-type': payload.contentType });
  if (headers?.['content-type']) headers['content-type'] = payload.contentType;

  const { settings } = destination;
  if (relatesTo !== undefined && parsed.entity !== undefined) {
    throw invalidOption(
      'send()',
      'a follow-on operation has no entity, or it would wait for the message that it is about',
    );
  }
  const rules =
    relatesTo === undefined ? destination : { selectors: {}, requiresXml: destination.requiresXml };
  const givenKeys = keysOf(parsed, settings.versionFormat);
  const isValue = payload.format === 'json' && !(body instanceof RawBody);
  // A JSON value is well-formed, and a prepared body has been checked once for all subscribers. So unless a selector
  // needs them, neither is read.
  const skipsReading = (isValue || (prepared && !rules.requiresXml)) && !hasOpenSelector(rules, givenKeys);
  const selecting = skipsReading
    ? undefined
    : selectKeys(select(rules, givenKeys, body, payload, prepared?.output), settings.versionFormat);
  const submission: Submission = {
    id: newId(),
    destination: name,
    payload,
    entity: givenKeys.entity,
    version: givenKeys.version,
    versionKey: '',
    partial: partial || settings.ordering === 'fifo',
    idempotencyKey: idempotencyKey && keyText('idempotencyKey', idempotencyKey),
    bodyDigest: isOpened(body, payload) ? body.bodyDigest : idempotencyKey && prepared?.original?.digest,
    at: isDelayed ? parsed.at : undefined,
    delayMs: isDelayed ? parsed.delayMs : undefined,
    expiresAt,
    headers,
    relatesTo,
  };
  const { id } = submission;
  const footprint = footprintOf(submission);
  // Selectors on a JSON value run at once: they read the sender's own object, which may change after `send` returns.
  const selected = selecting && isValue ? new Finished(finishNow(selecting)) : selecting;
  const isDone = !selected && !destination.admit && payload.bytes.length <= STEP_LENGTH;
  const reading = isDone
    ? new Finished(withVersionKey(submission, settings.versionFormat))
    : complete(submission, selected, destination, body);
  return { id, destination: name, footprint, reading };
}

/** Fills in what depends on the body's content. */
function* complete(
  submission: Submission,
  selecting: Work<Keys> | undefined,
  { admit, settings }: Destination<never>,
  body: unknown,
): Work<Submission> {
  // Copying a large body has already taken a step's worth of time.
  if (submission.payload.bytes.length > STEP_LENGTH) yield;
  const selected = selecting && (yield* selecting);
  submission.entity ??= selected?.entity;
  submission.version ??= selected?.version;
  withVersionKey(submission, settings.versionFormat);
  if (admit) submission.payload = yield* admit(submission.payload, body);
  return submission;
}

function withVersionKey(submission: Submission, format: VersionFormat | undefined): Submission {
  const { entity, version } = submission;
  if (version === undefined) return submission;
  if (entity === undefined)
    throw invalidOption('send()', 'a version orders the messages of one entity, so it needs an entity');
  submission.versionKey = versionKey(version, format);
  return submission;
}

const hasOpenSelector = ({ selectors }: SelectionRules, { entity, version }: Keys): boolean =>
  (selectors.entity !== undefined && entity === undefined) ||
  (selectors.version !== undefined && version === undefined);

function* selectKeys(selection: Work<Selected>, format: VersionFormat | undefined): Work<Keys> {
  return keysOf(yield* selection, format);
}

type Keys = Pick<Submission, 'entity' | 'version'>;

function keysOf({ entity, version }: Selected, format: VersionFormat | undefined): Keys {
  return {
    entity: entity === undefined ? undefined : copyOf(newEntityText(entity)),
    version: version === undefined ? undefined : copyOf(keyText('version', versionText(version, format))),
  };
}

/** Returns false for a message that is due now. */
function checkDelay({ at, delayMs, expiresAt }: ParsedOptions, now: number): boolean {
  if (at !== undefined && delayMs !== undefined)
    throw invalidOption('send()', 'give at or delayMs, not both');
  const dueAt = at ?? now + (delayMs ?? 0);
  if (dueAt <= now) return false;
  if (expiresAt !== undefined && expiresAt <= dueAt)
    throw invalidOption('send()', 'expiresAt is not after the time at which the message falls due');
  return true;
}

/** V8 copies a shorter slice itself. */
const MIN_SLICE_LENGTH = 13;

/** Copies a string, since a slice of the body would keep the whole body in memory. */
function copyOf(text: string): string {
  return text.length < MIN_SLICE_LENGTH ? text : Buffer.from(text).toString();
}

function messageHeaders(given: Headers): Headers {
  const headers = normaliseHeaders(given);
  const credential = Object.keys(headers).find(isCredential);
  if (credential)
    throw invalidHeader(credential, 'is a credential and would be stored. Set it on the destination');
  if (Object.entries(headers).flat().join('').length > limits.headerBytes) {
    throw new LastwordError(
      'limit_exceeded',
      `The headers are over the limit of ${limits.headerBytes} bytes.`,
    );
  }
  return headers;
}
