import type { IncomingMessage } from 'node:http';
import type { z } from 'zod';
import { LastwordError, quote } from '../model/errors.js';
import { parseOptions } from '../model/options.js';

/** What a request asks for, below the prefix. */
export interface Target {
  path: string;
  search: string;
}

/** `undefined` outside the prefix. Express shortens `url` as it routes, and keeps the whole in `originalUrl`. */
export function targetOf(
  request: IncomingMessage & { originalUrl?: string },
  prefix: string,
): Target | undefined {
  const url = request.originalUrl ?? request.url ?? '';
  const mark = url.indexOf('?');
  const path = mark < 0 ? url : url.slice(0, mark);
  if (path !== prefix && !path.startsWith(`${prefix}/`)) return undefined;
  return { path: path.slice(prefix.length), search: mark < 0 ? '' : url.slice(mark + 1) };
}

/** A name that is repeated is a list, which only a field that takes one accepts. */
export function parseQuery<Query extends z.ZodObject>(schema: Query, search: string): z.output<Query> {
  const values = new Map<string, string | string[]>();
  for (const [name, value] of new URLSearchParams(search)) {
    // It may stand for bytes that are not UTF-8, and "M%FCller" and "M%F6ller" would become one entity.
    if (value.includes('\uFFFD') && decoded(search) === undefined)
      throw new LastwordError('invalid_request', 'The query is not percent-encoded UTF-8.');
    const earlier = values.get(name);
    values.set(name, earlier === undefined ? value : [earlier, value].flat());
  }
  return parseOptions(schema, Object.fromEntries(values), 'The query');
}

export function decodeSegment(segment: string): string {
  const text = decoded(segment);
  if (text !== undefined) return text;
  throw new LastwordError(
    'invalid_request',
    `The path holds ${quote(segment)}, which is not percent-encoded UTF-8.`,
  );
}

function decoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}
