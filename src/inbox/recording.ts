import type { ServerResponse } from 'node:http';
import { codeOf } from '../model/errors.js';
import { INTERRUPTED } from './runner.js';
import { NOT_SAVED } from './saved-response.js';

type Field = [name: string, value: unknown];

interface Recording {
  status: number;
  headers: Field[];
  bytes: Buffer;
}

/** Runs the handler, and resolves with what it wrote once it has ended the response. */
export function record(response: ServerResponse, handle: () => Promise<unknown>): Promise<Recording> {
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
      resolve({ status: response.statusCode, headers: takeHeaders(), bytes: Buffer.concat(chunks) });
    });
    // A handler that destroys the response has failed.
    before(response, 'destroy', () => reject(NOT_SAVED));
    // A sender that hangs up does not stop the handler. It does stop a piped stream, which then never ends the response.
    onPiping(response, () => {
      if (response.destroyed) reject(INTERRUPTED);
      else response.prependOnceListener('close', () => reject(INTERRUPTED));
    });
    // Later versions of Node refuse to start such a pipeline, which shows here even with stack traces turned off.
    handle().catch((error) => reject(codeOf(error) === 'ERR_STREAM_UNABLE_TO_PIPE' ? INTERRUPTED : error));
  });
}

/**
 * `pipeline` emits no `pipe` if it reads from an iterable or refuses a closed response, and Express keeps its error
 * from us. But it always begins by asking whether the response is closed, and the stack tells who is asking.
 */
function onPiping(response: ServerResponse, listener: () => void): void {
  response.once('pipe', listener);
  Object.defineProperty(response, 'closed', {
    configurable: true,
    get() {
      if (new Error().stack?.includes('node:internal/streams/pipeline')) listener();
      return Reflect.get(Object.getPrototypeOf(response), 'closed', response);
    },
  });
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
function fieldsOf(given: unknown): Field[] {
  if (typeof given !== 'object' || given === null) return [];
  const list = Array.isArray(given) ? given : Object.entries(given);
  const flat: unknown[] = Array.isArray(list[0]) ? list.flat() : list;
  return flat.flatMap((name, at): Field[] => (at % 2 ? [] : [[String(name).toLowerCase(), flat[at + 1]]]));
}
