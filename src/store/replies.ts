import { Reply } from '../model/reply.js';
import type { ReplyRecord } from './records.js';

/** A longer reply has a key of its own. */
export const INLINE_BYTES = 128;

/** `bytes` is the body and then the attachments. It needs storing unless the record has it inline. */
export function packReply({ status, headers, bytes: body, truncated, attachments }: Reply): {
  stored: ReplyRecord;
  bytes: Uint8Array;
} {
  const hasAttachments = attachments.length > 0;
  const bytes = hasAttachments ? Buffer.concat([body, ...attachments.map((each) => each.bytes)]) : body;
  const stored: ReplyRecord = {
    status,
    headers,
    size: body.length,
    inline: bytes.length <= INLINE_BYTES ? Buffer.from(bytes).toString('base64') : undefined,
    truncated: truncated || undefined,
    attachments: hasAttachments
      ? attachments.map(({ id, contentType, bytes }) => ({ id, contentType, size: bytes.length }))
      : undefined,
  };
  return { stored, bytes };
}

/** `undefined` for a reply that has a key of its own. */
export function inlineBytes({ inline }: ReplyRecord): Uint8Array | undefined {
  return inline === undefined ? undefined : Buffer.from(inline, 'base64');
}

export function unpackReply(
  { status, headers, size, truncated, attachments = [] }: ReplyRecord,
  bytes: Uint8Array,
): Reply {
  let end = size;
  const parts = attachments.map(({ id, contentType, size }) => {
    end += size;
    return { id, contentType, bytes: bytes.subarray(end - size, end) };
  });
  return new Reply(status, headers, bytes.subarray(0, size), truncated, parts);
}
