import type { ServerResponse } from 'node:http';
import type { Clock } from '../time/clock.js';
import { INTERRUPTED } from './runner.js';
import { NOT_SAVED } from './saved-response.js';

/** How long a response may stay open after its sender has hung up and its handler has returned. */
const HANG_UP_GRACE_MS = 5 * 60_000;

type Field = [name: string, value: unknown];

interface Recording {
  status: number;
  headers: Field[];
  bytes: Buffer;
  /** The sender had hung up before the handler ended the response. */
  isAfterHangUp: boolean;
}

/**
 * Runs the handler, and resolves with what it wrote once it has ended the response. A hang-up does not stop the
 * handler, but it can stop the response from being written. The promise then rejects with `INTERRUPTED`.
 */
export function record(
  response: ServerResponse,
  handle: () => Promise<unknown>,
  clock: Clock,
): Promise<Recording> {
  const chunks: Buffer[] = [];
  let headers: Field[] | undefined;
  // The headers are copied before an outer middleware, such as compression, adds its own.
  const takeHeaders = (given?: unknown): Field[] => {
    headers ??= [...Object.entries(response.getHeaders()), ...fieldsOf(given)];
    return headers;
  };
  const takeChunk = (chunk: unknown, encoding: unknown): void => {
    takeHeaders();
    if (chunk instanceof Uint8Array) chunks.push(Buffer.from(chunk));
    if (typeof chunk === 'string')
      chunks.push(Buffer.from(chunk, typeof encoding === 'string' ? (encoding as BufferEncoding) : 'utf8'));
  };

  return new Promise((resolve, reject) => {
    before(response, 'writeHead', (...args) => takeHeaders(args.at(-1)));
    before(response, 'write', takeChunk);
    before(response, 'end', (chunk, encoding) => {
      takeChunk(chunk, encoding);
      const { statusCode: status, destroyed: isAfterHangUp } = response;
      resolve({ status, headers: takeHeaders(), bytes: Buffer.concat(chunks), isAfterHangUp });
    });

    // After a hang-up, a failure may only mean that the response could not be written, although the effect is done.
    const fail = (error: unknown): void => reject(response.destroyed ? INTERRUPTED : error);
    before(response, 'destroy', () => fail(NOT_SAVED));

    // A hang-up stops a piped stream, which then never ends the response.
    const interrupt = (): void => reject(INTERRUPTED);
    response.once('pipe', () => onClose(response, interrupt));

    // Other writers stop without a sign, and look like a handler that is still working. Only time tells them apart.
    const startGrace = (): void => {
      if (response.writableEnded) return;
      before(response, 'end', clock.setTimer(HANG_UP_GRACE_MS, interrupt, true));
    };
    handle().then(() => onClose(response, startGrace), fail);
  });
}

/** The listener goes first, because the handler's own might end a response that is only half written. */
function onClose(response: ServerResponse, listener: () => void): void {
  if (response.destroyed) listener();
  else response.prependOnceListener('close', listener);
}

function before(
  response: ServerResponse,
  method: 'writeHead' | 'write' | 'end' | 'destroy',
  observe: (...args: unknown[]) => unknown,
): void {
  const original = response[method] as (...args: unknown[]) => never;
  response[method] = (...args: unknown[]) => {
    observe(...args);
    return original.apply(response, args);
  };
}

/** `writeHead` takes an object, a list of pairs, or names and values in turn. */
export function fieldsOf(given: unknown): Field[] {
  if (typeof given !== 'object' || given === null) return [];
  if (!Array.isArray(given)) return Object.entries(given).map(([name, value]) => [name.toLowerCase(), value]);
  const flat: unknown[] = Array.isArray(given[0]) ? given.flat() : given;
  return flat.flatMap((name, at): Field[] => (at % 2 ? [] : [[String(name).toLowerCase(), flat[at + 1]]]));
}
