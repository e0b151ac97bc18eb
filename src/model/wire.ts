import { fromBase64, toBase64 } from '@exodus/bytes/base64.js';
import type { ErrorCode } from './errors.js';
import type { Gap, Message, MessageSummary, Receipt, Transition } from './message.js';
import type { MachinesSummary } from './overview.js';
import { type BodyFormat, bodyOf, type Payload } from './payload.js';
import { Reply, type ReplyHeaders } from './reply.js';

// The wire format between the server and the client.

export const DEFAULT_PORT = 7447;

/** The WebSocket subprotocol. A client offers a second one with it: `bearer.` followed by its token in base64url. */
export const STREAM_PROTOCOL = 'lastword';
export const TOKEN_PROTOCOL = 'bearer.';
export const HEARTBEAT_MS = 15_000;

/** What a token allows. */
export type Permission = 'read' | 'write';

export type Frame =
  /** `seq` is the last transition on disk. `opening` is new each time that the broker is opened. */
  | { type: 'hello'; seq: number; opening: string }
  | { type: 'transitions'; items: readonly Transition[] }
  | ({ type: 'gap' } & Gap)
  | ({ type: 'machines' } & MachinesSummary)
  /** Everything up to `seq` that passes the filter has been sent. */
  | { type: 'heartbeat'; seq: number };

/** RFC 9457. */
export interface Problem {
  title: string;
  status: number;
  code: ErrorCode;
  detail: string;
  index?: number;
  /** With `not_delivered`, the message as it settled. */
  settled?: WireMessage;
}

/** What `/messages/each` answers for one message. */
export type SendOutcome = Receipt | { error: Problem };

/** Bytes in JSON: as `text` if they are UTF-8, and otherwise as `base64`. */
export interface WireBytes {
  text?: string;
  base64?: string;
}

export interface WireMessage extends MessageSummary {
  body: WireBytes & { format: BodyFormat; contentType: string };
  reply?: WireBytes & {
    status: number;
    headers: ReplyHeaders;
    truncated: boolean;
    attachments?: (WireBytes & { id: string; contentType: string })[];
  };
}

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function toWireBytes(bytes: Uint8Array): WireBytes {
  try {
    return { text: utf8.decode(bytes) };
  } catch {
    return { base64: toBase64(bytes) };
  }
}

export function fromWireBytes({ text, base64 = '' }: WireBytes): Uint8Array {
  return text === undefined ? fromBase64(base64) : new TextEncoder().encode(text);
}

export function toWireMessage(
  summary: MessageSummary,
  { bytes, format, contentType }: Payload,
  reply?: Reply,
): WireMessage {
  return {
    ...summary,
    body: { format, contentType, ...toWireBytes(bytes) },
    reply: reply && {
      status: reply.status,
      headers: reply.headers,
      truncated: reply.truncated,
      ...toWireBytes(reply.bytes),
      attachments:
        reply.attachments.length > 0
          ? reply.attachments.map(({ bytes, ...about }) => ({ ...about, ...toWireBytes(bytes) }))
          : undefined,
    },
  };
}

export function fromWireMessage({ body, reply, ...summary }: WireMessage): Message {
  return {
    ...summary,
    body: bodyOf({ ...body, bytes: fromWireBytes(body) }),
    reply:
      reply &&
      new Reply(
        reply.status,
        reply.headers,
        fromWireBytes(reply),
        reply.truncated,
        reply.attachments?.map(({ id, contentType, ...bytes }) => ({
          id,
          contentType,
          bytes: fromWireBytes(bytes),
        })),
      ),
  };
}
