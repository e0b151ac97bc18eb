import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { unzip } from 'node:zlib';
import getRawBody from 'raw-body';
import { codeOf, LastwordError, quote, reasonOf } from '../model/errors.js';
import { decodeText } from '../model/text.js';

const JSON_BODY_BYTES = 64 * 1024;

/** Refuses by `Content-Length` before it reads anything, and stops at `limit` when there is none. */
export async function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = request.headers;
  if (!/^(identity|gzip|deflate)$/i.test(encoding)) {
    throw new LastwordError(
      'invalid_request',
      `The Content-Encoding ${quote(encoding)} is not supported. Use gzip.`,
    );
  }
  if (request.readableEnded) {
    throw new LastwordError(
      'invalid_request',
      'Another handler has read the body. Mount Lastword before any body parser.',
    );
  }
  try {
    const bytes = await getRawBody(request, { length, limit });
    return /^identity$/i.test(encoding) ? bytes : await promisify(unzip)(bytes, { maxOutputLength: limit });
  } catch (error) {
    // A sender that is still writing cannot read the refusal until the rest has been taken off its hands.
    request.resume();
    if ((error as { status?: number }).status === 413 || codeOf(error) === 'ERR_BUFFER_TOO_LARGE') {
      throw new LastwordError('limit_exceeded', `The request's body is over the limit of ${limit} bytes.`);
    }
    throw new LastwordError('invalid_request', `The request's body could not be read: ${reasonOf(error)}.`);
  }
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const text = decodeText(await readBody(request, JSON_BODY_BYTES));
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new LastwordError('invalid_request', `The body must be a JSON object: ${reasonOf(error)}.`);
  }
}
