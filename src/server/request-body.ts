import { promisify } from 'node:util';
import { unzip } from 'node:zlib';
import getRawBody from 'raw-body';
import { codeOf, LastwordError, quote, reasonOf } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { decodeText } from '../model/text.js';
import type { Context } from './context.js';
import type { Upload } from './upload.js';

const JSON_BODY_BYTES = 64 * 1024;

/** Refuses by `Content-Length` before it reads anything, and stops at `limit` when there is none. */
export async function readBody({ request, upload }: Context, limit: number): Promise<Buffer> {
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
    const isCompressed = !/^identity$/i.test(encoding);
    // A body that is small, or too large, needs no room.
    const bytes = await (Number(length) <= limits.smallBytes || Number(length) > limit
      ? getRawBody(request, { length, limit })
      : collect(upload.chunks(request, isCompressed ? limit : Number(length ?? limit)), limit));
    const body = isCompressed ? await inflate(bytes, limit, upload) : bytes;
    upload.releaseAllBut(body.length);
    return body;
  } catch (error) {
    // A sender that is still writing cannot read the refusal until the rest has been taken off its hands.
    request.resume();
    if (error instanceof LastwordError) throw error;
    if ((error as { status?: number }).status === 413 || isTooLong(error)) throw overLimit(limit);
    throw new LastwordError('invalid_request', `The request's body could not be read: ${reasonOf(error)}.`);
  }
}

async function collect(source: AsyncIterable<Buffer>, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > limit) throw overLimit(limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** A small body may inflate to a large one, which then has to wait for room. */
async function inflate(bytes: Buffer, limit: number, upload: Upload): Promise<Buffer> {
  const maxOutputLength = upload.hasRoom ? limit : Math.min(limit, limits.smallBytes);
  try {
    return await promisify(unzip)(bytes, { maxOutputLength });
  } catch (error) {
    if (!isTooLong(error) || maxOutputLength === limit) throw error;
    await upload.reserve(limit);
    return inflate(bytes, limit, upload);
  }
}

const isTooLong = (error: unknown): boolean => codeOf(error) === 'ERR_BUFFER_TOO_LARGE';

const overLimit = (limit: number): LastwordError =>
  new LastwordError('limit_exceeded', `The request's body is over the limit of ${limit} bytes.`);

export async function readJson(context: Context): Promise<unknown> {
  const text = decodeText(await readBody(context, JSON_BODY_BYTES));
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new LastwordError('invalid_request', `The body must be a JSON object: ${reasonOf(error)}.`);
  }
}
