import type { IncomingMessage } from 'node:http';
import { LastwordError } from '../model/errors.js';
import { checkBodySize, toPayload } from '../model/payload.js';

/** Reads the whole body and puts it back, so that the handler finds the request as it came. */
export async function peekBody(request: IncomingMessage & { body?: unknown }): Promise<Uint8Array> {
  // A body parser has already read the stream.
  if (request.readableEnded)
    return request.body === undefined ? new Uint8Array() : toPayload(request.body).bytes;
  const { 'content-length': length = '0', 'transfer-encoding': chunked } = request.headers;
  checkBodySize(Number(length));
  if (length === '0' && !chunked) return new Uint8Array();

  const chunks: Buffer[] = [];
  let size = 0;
  // A small body comes with its headers, and is there by the next microtask. That saves listening for it.
  await undefined;
  for (;;) {
    // Reading exactly what is there, and never past it, keeps the stream from ending.
    if (request.readableLength > 0) {
      const chunk: Buffer = request.read(request.readableLength);
      chunks.push(chunk);
      size += chunk.length;
      checkBodySize(size);
    }
    if (request.complete || (!chunked && size === Number(length))) break;
    if (request.destroyed) throw new LastwordError('invalid_request', 'The request was cut short.');
    // Without this, adding a `readable` listener schedules a read, which could end the stream of an empty body.
    request.read(0);
    await new Promise<void>((resolve) => {
      const wake = () => resolve(void request.off('readable', wake).off('close', wake));
      request.on('readable', wake).on('close', wake);
    });
  }
  const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  request.unshift(body);
  keepReadable(request);
  return body;
}

/** Node drops an unread body when the sender hangs up. A handler that waited for its end would hold the key for ever. */
function keepReadable(request: IncomingMessage): void {
  const { destroy } = request;
  request.destroy = (error) =>
    request.socket?.destroyed && !request.readableEnded ? request : destroy.call(request, error);
}
