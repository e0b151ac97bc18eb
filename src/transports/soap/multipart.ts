import { MIMEType } from 'node:util';
import { parseMultipart } from '@remix-run/multipart-parser';
import { reasonOf } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import { type Attachment, Reply } from '../../model/reply.js';

const bare = (contentId: string | null | undefined): string => (contentId ?? '').trim().replace(/^<|>$/g, '');

/** Splits a `multipart/related` reply into its envelope and its attachments. Any other is returned as it is. */
export function unpack(reply: Reply): Reply {
  const { 'content-type': type = '', 'content-length': _, ...headers } = reply.headers;
  if (!/^multipart\//i.test(type)) return reply;
  const { params } = new MIMEType(type);
  const boundary = params.get('boundary');
  if (!boundary) throw new Error('its multipart content type has no boundary');

  const parts: Attachment[] = [];
  try {
    for (const part of parseMultipart(reply.bytes, {
      boundary,
      maxFileSize: limits.replyBytes,
      maxTotalSize: limits.replyBytes,
    })) {
      const isBase64 = /^base64$/i.test(part.headers['content-transfer-encoding'] ?? '');
      parts.push({
        id: bare(part.headers['content-id']),
        contentType: part.headers['content-type'] ?? 'application/octet-stream',
        bytes: isBase64 ? Buffer.from(part.text, 'base64') : part.bytes,
      });
    }
  } catch (error) {
    // A reply that is known to be truncated is expected to end inside a part.
    if (!reply.truncated)
      throw new Error(`its MIME parts are cut short, or lack CRLF line ends (${reasonOf(error)})`);
  }

  const root = parts.find(({ id }) => id === bare(params.get('start')) && id !== '') ?? parts[0];
  if (!root) throw new Error('it is multipart, but has no parts');
  const attachments = parts.filter((part) => part !== root);
  return new Reply(
    reply.status,
    { ...headers, 'content-type': root.contentType },
    root.bytes,
    reply.truncated,
    attachments,
  );
}
