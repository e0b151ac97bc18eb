import { toBase64 } from '@exodus/bytes/base64.js';
import type { SendOptions } from '../model/api.js';
import { entityText } from '../model/entity.js';
import { bytesOf, checkWellFormed, RawBody, syntaxOf, textType, toJson } from '../model/payload.js';
import { markSpecials } from '../model/special-values.js';
import { withActiveSpan } from '../model/trace-context.js';
import { type Version, versionText } from '../model/version.js';
import { checkTimes } from './arguments.js';
import type { Call } from './connection.js';

/** Random, so that no user's text begins with it. */
const MARKER = `special-${Math.random().toFixed(15).slice(2)}`;

/** Encodes one message of a batch as JSON text. Refuses values that JSON would silently change. */
export function encodeItem({
  body,
  entity,
  version,
  ...rest
}: SendOptions & { destination?: string; body: unknown }): string {
  checkTimes('send()', { at: rest.at, delayMs: rest.delayMs, expiresAt: rest.expiresAt });
  const fields = {
    ...rest,
    entity: entity === undefined ? undefined : entityText(entity),
    version: version === undefined ? undefined : encodeVersion(version),
    // In the message and not on the request, where an instrumented `fetch` would add a second.
    headers: withActiveSpan(rest.headers),
    doubles: true,
  };
  if (body instanceof RawBody)
    return JSON.stringify({ ...fields, base64: toBase64(body.bytes), contentType: body.contentType ?? '' });
  const bytes = bytesOf(body);
  if (bytes) return JSON.stringify({ ...fields, base64: toBase64(bytes) });
  if (typeof body === 'string') return JSON.stringify({ ...fields, body });
  // How bytes, bigints and the like are written depends on the destination, so they are marked for the server to
  // convert.
  const marked = markSpecials(body, MARKER);
  const json = toJson(marked);
  // A value that JSON writes as a string, such as a Date, would be taken for text and lose its quotes.
  if (json.startsWith('"'))
    return encodeItem({
      ...rest,
      entity,
      version,
      body: new RawBody(new TextEncoder().encode(json), 'application/json'),
    });
  return `{"body":${json},${JSON.stringify({ ...fields, marker: marked === body ? undefined : MARKER }).slice(1)}`;
}

/** A number is sent as a number, since the destination's `versionFormat` decides whether numbers are allowed. */
function encodeVersion(version: Version): string | number {
  const text = versionText(version);
  return typeof version === 'number' ? version : text;
}

/** A reply as a request's body, under the type that the embedded broker would give it. */
export function encodeReply(reply: unknown): Pick<Call, 'body' | 'contentType'> {
  if (reply === undefined) return {};
  if (typeof reply !== 'string') return { body: bytesOf(reply)?.slice() ?? toJson(reply) };
  checkWellFormed(reply);
  return { body: reply, contentType: textType(syntaxOf(reply)) };
}
