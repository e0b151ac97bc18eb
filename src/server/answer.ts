import { type ServerResponse, STATUS_CODES } from 'node:http';
import { type ErrorCode, LastwordError } from '../model/errors.js';
import type { Headers } from '../model/headers.js';
import type { Problem } from '../model/wire.js';

/** A response, before it is written. */
export interface Answer {
  status: number;
  headers: Headers;
  body: string | Uint8Array;
}

export function json(value: unknown, status = 200): Answer {
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) };
}

export function write(response: ServerResponse, { status, headers, body }: Answer): void {
  headers['content-length'] = String(Buffer.byteLength(body));
  headers['cache-control'] ??= 'no-store';
  headers['x-content-type-options'] = 'nosniff';
  response.writeHead(status, headers).end(body);
}

export const STATUSES: Record<ErrorCode, number> = {
  invalid_option: 400,
  invalid_body: 400,
  invalid_entity: 400,
  invalid_version: 400,
  invalid_header: 400,
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  unknown_destination: 404,
  unknown_message: 404,
  method_not_allowed: 405,
  invalid_state: 409,
  copy_failed: 409,
  stale_message: 409,
  version_mismatch: 409,
  stream_gap: 410,
  limit_exceeded: 413,
  idempotency_conflict: 422,
  selector_failed: 422,
  not_delivered: 422,
  upgrade_required: 426,
  stale_request: 412,
  outcome_unknown: 422,
  invalid_wsdl: 500,
  internal_error: 500,
  listen_failed: 500,
  unreachable: 502,
  function_failed: 503,
  backlog_full: 503,
  overloaded: 503,
  resolve_failed: 503,
  broker_closed: 503,
  store_locked: 503,
  store_damaged: 503,
  store_too_new: 503,
  broker_failed: 503,
  store_failed: 503,
};

export function toProblem(error: unknown): Problem {
  const { code, message, index } =
    error instanceof LastwordError
      ? error
      : new LastwordError('internal_error', "The request failed. The broker's log has the cause.");
  const status = STATUSES[code];
  return { title: STATUS_CODES[status] as string, status, code, detail: message, index };
}

export function problem(details: Problem): Answer {
  const { status } = details;
  const headers: Headers = { 'content-type': 'application/problem+json' };
  if (status === 401) headers['www-authenticate'] = 'Bearer realm="lastword"';
  if (status === 503) headers['retry-after'] = '1';
  return { status, headers, body: JSON.stringify(details) };
}
