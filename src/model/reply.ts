import { toBase64 } from '@exodus/bytes/base64.js';
import { followReferences } from '../xml/multi-references.js';
import { soapVersionOf } from '../xml/namespaces.js';
import { toValue, type XmlObject } from '../xml/to-object.js';
import { childOf, type Element, parseTree } from '../xml/tree.js';
import { limits } from './limits.js';
import { decodeText } from './text.js';

/** Names are in lower case. */
export type ReplyHeaders = Readonly<Record<string, string>>;

/** On a reply that answered a whole batch, the broker adds this header with the number of its messages. */
export const BATCH_SIZE_HEADER = 'lastword-batch-size';

/** A part of a multipart SOAP reply, other than its envelope. */
export interface Attachment {
  /** Its Content-ID, without the angle brackets. */
  id: string;
  contentType: string;
  bytes: Uint8Array;
}

/** What the receiver answered. A handler's return value is a reply with status 200. */
export class Reply {
  readonly status: number;
  readonly headers: ReplyHeaders;
  /** The body, decompressed. Of a multipart SOAP reply, the envelope. */
  readonly bytes: Uint8Array;
  /** Whether the body is incomplete: it was cut at the limit, broke off, or did not end in time. */
  readonly truncated: boolean;
  readonly attachments: readonly Attachment[];

  constructor(
    status: number,
    headers: ReplyHeaders,
    bytes: Uint8Array,
    truncated = false,
    attachments: readonly Attachment[] = [],
  ) {
    this.status = status;
    this.headers = headers;
    this.bytes = bytes;
    this.truncated = truncated;
    this.attachments = attachments;
  }

  text(): string {
    return decodeText(this.bytes, this.headers['content-type']);
  }

  json<Value = unknown>(): Value {
    return JSON.parse(this.text());
  }

  /**
   * The content of the first element in the SOAP Body, or of a plain XML reply's root, as an object whose values
   * stay text. An MTOM attachment stands in its place as base64. Without such an element, it is empty.
   */
  payload<Value = XmlObject>(): Value {
    checkComplete(this);
    const root = xmlRootOf(this);
    const element = root && soapVersionOf(root) ? childOf(root, 'Body', root.uri)?.children[0] : root;
    const value = element && toValue(element, (href) => this.included(href));
    if (typeof value === 'string') return (value.trim() ? { '#text': value } : {}) as Value;
    return (value ?? {}) as Value;
  }

  /** The attachment that a `cid:` link names, as base64. */
  included(href: string): string | undefined {
    if (!href.startsWith('cid:')) return undefined;
    const cid = href.slice('cid:'.length);
    const decoded = cid.replace(/%([0-7][\da-f])/gi, (_, hex) =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    );
    const attachment = this.attachments.find(({ id }) => id === decoded || id === cid);
    return attachment && toBase64(attachment.bytes);
  }
}

export function checkComplete({ truncated }: Reply): void {
  if (truncated) throw new SyntaxError('The reply was cut short, so its XML is incomplete.');
}

/** Parses a reply's XML, and follows the references of SOAP encoding. An empty reply has no root. */
export function xmlRootOf(reply: Reply): Element | undefined {
  return reply.bytes.length > 0 ? followReferences(parseTree(reply.text()), limits.replyBytes) : undefined;
}
