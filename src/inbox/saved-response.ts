import { LastwordError } from '../model/errors.js';
import { Reply } from '../model/reply.js';
import { warn } from '../model/warn.js';
import { finishNow } from '../model/work.js';
import type { Answer } from '../server/answer.js';
import { refusal } from '../server/soap-in.js';
import { readFault } from '../transports/soap/fault.js';
import { read } from '../transports/soap/reading.js';

/** A response as the inbox keeps it: the result that `onInterrupted` gives for a wrapped handler. */
export interface SavedResponse {
  status: number;
  headers?: Record<string, string>;
  body?: string;
  /** The body, if it is not text. */
  base64?: string;
}

/** Thrown when the handler might answer differently next time, so that a repeat runs it again. */
export const NOT_SAVED: unique symbol = Symbol('not saved');

const UNSAVED_HEADERS =
  /^(set-cookie|date|connection|keep-alive|transfer-encoding|content-length|idempotent-replayed)$/;

/** A handler answers these after its effect, to say where the result is. Other redirects ask for the request again. */
const REDIRECTS_TO_RESULT = [302, 303];
/** These refuse the request itself. Other errors are about the caller, the route or the state of the moment. */
const PERMANENT_REFUSALS = [400, 410, 422];
/** SOAP 1.1's and 1.2's code for a request that may succeed later, with any prefix or subcode. */
const TRANSIENT_FAULT = /(^|:)(Server|Receiver)(\.|$)/;

/** Whether a response tells its sender that the effect has happened. */
export const isSuccess = (status: number): boolean => status < 300 || REDIRECTS_TO_RESULT.includes(status);

/** Whether the effect has happened, or the same request would always be refused. */
function isFinal(response: Reply): boolean {
  const { status, headers } = response;
  if (status < 400) return isSuccess(status);
  if ('retry-after' in headers) return false;
  if (status !== 500) return PERMANENT_REFUSALS.includes(status);
  const reading = finishNow(read(response));
  return reading.kind === 'fault' && !TRANSIENT_FAULT.test(finishNow(readFault(reading.xml)).code ?? '');
}

/** Returns `undefined` for a response that is not to be saved. */
export function toSaved(
  status: number,
  all: Iterable<[string, unknown]>,
  bytes: Buffer,
): SavedResponse | undefined {
  const headers: Record<string, string> = {};
  for (const [name, value] of all) if (!UNSAVED_HEADERS.test(name)) headers[name] = String(value);
  if (!isFinal(new Reply(status, headers, bytes))) return undefined;
  return { status, headers, base64: bytes.toString('base64') };
}

/** `onInterrupted` may give any value as the result. One that is not a response is sent as JSON. */
function asResponse(result: unknown): SavedResponse {
  if (typeof (result as SavedResponse | undefined)?.status === 'number') return result as SavedResponse;
  if (result === undefined) return { status: 200 };
  return { status: 200, headers: { 'content-type': 'application/json' }, body: JSON.stringify(result) };
}

/** The answer when the database has failed. The cause can name its host or its rows, so only the operator is told. */
export function notCommitted(error: LastwordError): Answer {
  if (error.code === 'store_failed') warn(error);
  return refusal(new LastwordError(error.code, 'The request could not be committed. Send it again.'), {});
}

export function replayOf(result: unknown): Answer {
  const { status, headers, body = '', base64 } = asResponse(result);
  const bytes = base64 === undefined ? Buffer.from(body) : Buffer.from(base64, 'base64');
  return { status, headers: { ...headers, 'idempotent-replayed': 'true' }, body: bytes };
}
