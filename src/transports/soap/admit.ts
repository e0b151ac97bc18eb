import { isUtf8 } from 'node:buffer';
import { isOpened } from '../../input/opened-envelope.js';
import { quote } from '../../model/errors.js';
import { invalidBody, type Payload, toPayload } from '../../model/payload.js';
import { encodeInSteps, findLineAndColumn } from '../../model/text.js';
import type { Work } from '../../model/work.js';
import { applyEdits, removal } from '../../xml/edit.js';
import { isSecurity } from '../../xml/envelope-id.js';
import { isAddressing } from '../../xml/namespaces.js';
import { type Landmark, type Outline, outlineInSteps } from '../../xml/outline.js';
import { objectOf, textOf, UNCHECKED } from './body.js';
import { concernsAccess, namesCredential } from './credential-names.js';
import { isObject, type JsonObject } from './objects/parse.js';
import { splitHeaders, writeNamed, writeRequest, writeUnchecked } from './objects/request.js';
import type { Message } from './operation.js';
import type { SoapSettings } from './options.js';
import type { RecentXml } from './recent-xml.js';

/** Whether each attempt writes this addressing header anew. The others, such as RelatesTo, are the user's. */
const isPerAttempt = (header: Landmark): boolean =>
  isAddressing(header) && /^(MessageID|To|ReplyTo|FaultTo)$/.test(header.local);

/**
 * Returns the payload to store, or refuses a body that could never be sent or must not be stored. `request` is the
 * WSDL's description of the request, if a WSDL has been loaded.
 */
export function* admitBody(
  payload: Payload,
  body: unknown,
  { wsdl, addressing }: Pick<SoapSettings, 'wsdl' | 'addressing'>,
  request?: Message,
  recent?: RecentXml,
): Work<Payload> {
  if (isOpened(body, payload)) return payload;
  const object = payload.format === 'json' ? yield* objectOf(payload) : undefined;
  if (object && wsdl !== undefined && !request) {
    yield* checkDecoding(payload, yield* writeUnchecked(object));
    refuseCredentials(credentialHeaders(object));
    return { ...payload, contentType: payload.contentType + UNCHECKED };
  }
  let xml: string;
  if (object) xml = yield* request ? writeRequest(object, request, false) : writeNamed(object);
  else xml = typeof body === 'string' ? body : yield* textOf(payload);
  yield* checkDecoding(payload, xml);

  const found = yield* outlineInSteps(xml);
  if (!found.version) {
    if (object) recent?.keep(payload.bytes, xml);
    return payload;
  }
  if (found.header?.children.some(isSecurity)) {
    throw invalidBody(
      'has a WS-Security header, whose credentials would be stored. ' +
        "Leave it out, and give them in the destination's wsSecurity option",
    );
  }
  if (object && request) {
    refuseCredentials(splitHeaders(object, request)[0]);
    if (!addressing || !found.header?.children.some(isPerAttempt)) return payload;
  }
  const text = object ? toPayload(xml) : payload;
  return addressing ? yield* withoutHeaders(text, xml, found, isPerAttempt) : text;
}

/**
 * The keys that look like credential headers, such as `AuthHeader`. Without the WSDL only the name tells a header
 * from a field of the body, where a password is allowed.
 */
const credentialHeaders = (object: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(object).filter(([key]) => /header$/i.test(key) && concernsAccess(key)));

function refuseCredentials(value: unknown, name = '', parent = ''): void {
  if (Array.isArray(value)) {
    for (const item of value) refuseCredentials(item, name, parent);
  } else if (isObject(value)) {
    for (const [key, inner] of Object.entries(value)) {
      if (key === '#text') refuseCredentials(inner, name, parent);
      else if (!key.startsWith('@xmlns')) refuseCredentials(inner, key, name);
    }
  } else if (value && value !== true && namesCredential(name, parent)) {
    throw invalidBody(
      `has ${quote(name)} in a header part, which would be stored. Give that header in the destination's soapHeaders option`,
    );
  }
}

/** Refuses bytes that could not be decoded, since they would be silently replaced when the XML is sent as UTF-8. */
export function* checkDecoding({ bytes }: Payload, xml: string): Work<void> {
  const at = xml.indexOf('\uFFFD');
  if (at < 0 || isUtf8(bytes)) return;
  throw invalidBody(
    `has bytes that are not in its encoding at ${yield* findLineAndColumn(xml, at)}. ` +
      'Name the right one in its XML declaration or content type',
  );
}

export function* withoutHeaders(
  payload: Payload,
  xml: string,
  { root, header }: Outline,
  isUnwanted: (header: Landmark) => boolean,
): Work<Payload> {
  const unwanted = header?.children.filter(isUnwanted) ?? [];
  if (unwanted.length === 0) return payload;
  // The declaration goes too, since it may name another encoding.
  const bytes = yield* encodeInSteps(
    applyEdits(xml, [{ start: 0, end: root.start, text: '' }, ...unwanted.map(removal)]),
  );
  return {
    ...payload,
    bytes,
    contentType: `${payload.contentType.replace(/;\s*charset=[^;]*/i, '')}; charset=utf-8`,
  };
}
