import type { Socket } from 'node:net';
import { limits } from '../../model/limits.js';

const NAME = /[\w!#$%&'*+.^`|~-]+/.source;
/** Tabs are excluded, since undici refuses a tab after a `Content-Length` value. */
const VALUE = /[ -~\x80-\xff]*/.source;
/** A final reply's status line and headers, just as the standard has them. */
const STANDARD_HEAD = new RegExp(`^HTTP/1\\.[01] [2-9]\\d\\d(?: ${VALUE})?\r\n(?:${NAME}:${VALUE}\r\n)*\r\n`);
const HEADER = new RegExp(`^(${NAME}) *:(${VALUE})$`);
const STATUS = /^(HTTP\/\d\.\d) +0*(\d{3})\b/;
const END_OF_HEAD = /\r?\n\r?\n/;

/**
 * Normalises the status line and headers of each reply before undici reads them. undici drops the connection at an
 * unrequested `100 Continue` and at a folded or malformed header, although the request was applied. `node:http` or
 * `fetch` accept such replies. Requests are not pipelined, so a reply starts with the first bytes after a write.
 * Bodies are never inspected.
 */
export function normaliseReplyHeads(socket: Socket): void {
  const read = socket.read.bind(socket);
  const write = socket.write.bind(socket);
  /** The part of the expected head that has arrived, as Latin-1. It is `undefined` while no head is expected. */
  let held: string | undefined;

  socket.write = (...chunk: unknown[]) => {
    held ??= '';
    return write(...(chunk as Parameters<typeof write>));
  };

  socket.read = (size) => {
    for (;;) {
      const chunk: Buffer | null = read(size);
      if (held === undefined || chunk === null) return chunk;
      if (held === '' && startsWithStandardHead(chunk)) {
        held = undefined;
        return chunk;
      }
      const { text, isReady } = normaliseStart(held + chunk.toString('latin1'));
      held = isReady ? undefined : text;
      if (isReady) return Buffer.from(text, 'latin1');
    }
  };
}

function startsWithStandardHead(chunk: Buffer): boolean {
  return STANDARD_HEAD.test(chunk.toString('latin1', 0, chunk.indexOf('\r\n\r\n') + 4));
}

/**
 * Drops leading interim (1xx) replies, and normalises the head after them. `isReady` is false until that head is
 * complete.
 */
function normaliseStart(received: string): { text: string; isReady: boolean } {
  let text = received;
  for (;;) {
    text = text.replace(/^[\r\n]+/, '');
    const end = END_OF_HEAD.exec(text);
    // What is not HTTP, or has no end, is left for undici to refuse.
    if (!end)
      return { text, isReady: !'HTTP/'.startsWith(text.slice(0, 5)) || text.length > limits.replyHeadBytes };
    const [, version, status] = STATUS.exec(text) ?? [];
    if (!status || STANDARD_HEAD.test(text)) return { text, isReady: true };
    const rest = text.slice(end.index + end[0].length);
    if (Number(status) >= 200) {
      // The server may not agree with us on where this reply ends, so the connection is not used again.
      const head = [`${version} ${status} `, ...headersOf(text.slice(0, end.index)), 'connection: close'];
      return { text: `${head.join('\r\n')}\r\n\r\n${rest}`, isReady: true };
    }
    text = rest;
  }
}

/** Joins folded lines, and leaves out those that are no header. */
function headersOf(head: string): string[] {
  const [, ...lines] = head
    .replaceAll('\t', ' ')
    .replace(/\r?\n +/g, ' ')
    .split(/\r?\n/);
  return lines.flatMap((line) => {
    const [, name, value] = HEADER.exec(line) ?? [];
    return name ? [`${name}:${value}`] : [];
  });
}
