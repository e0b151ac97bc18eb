import { isUtf8 } from 'node:buffer';
import { isOpened } from '../../input/opened-envelope.js';
import { invalidBody, type Payload, toPayload } from '../../model/payload.js';
import { placeOf } from '../../model/text.js';
import type { Work } from '../../model/work.js';
import { applyEdits, removal } from '../../xml/edit.js';
import { isSecurity } from '../../xml/envelope-id.js';
import { isAddressing } from '../../xml/namespaces.js';
import { type Landmark, type Outline, outline } from '../../xml/outline.js';
import { scanXmlInSteps } from '../../xml/scan.js';
import { xmlOf } from './body.js';
import type { InputElement } from './operation.js';
import type { SoapSettings } from './options.js';

/** A prefix, or one of the namespaces that XML reserves. */
const NEEDS_NAMESPACES = /<[^\s>:]*:|\s[^\s<>=:]*:[^\s<>=]*="|xmlns="\s*http:\/\/www\.w3\.org/;

/** Stands in while an object is checked at `send`, when the WSDL may be out of reach. */
const ANY_INPUT: InputElement = { uri: '', local: 'input', qualified: true };

/** Each attempt writes its own of these. The others, such as RelatesTo, are the user's. */
const isOfTheAttempt = (header: Landmark): boolean =>
  isAddressing(header) && /^(MessageID|To|ReplyTo|FaultTo)$/.test(header.local);

/** Refuses a body that could never be sent or must not be stored, and returns what is to be stored of any other. */
export function* admitBody(
  payload: Payload,
  body: unknown,
  { wsdl, addressing }: Pick<SoapSettings, 'wsdl' | 'addressing'>,
): Work<Payload> {
  if (isOpened(body, payload)) return payload;
  const xml = typeof body === 'string' ? body : xmlOf(payload, wsdl === undefined ? undefined : ANY_INPUT);
  checkDecoding(payload, xml);
  const isObject = payload.format === 'json';
  // Text was checked as its selectors were read. In what an object became, only a namespace can be wrong.
  if (isObject && NEEDS_NAMESPACES.test(xml)) yield* scanXmlInSteps(xml, 'declared', {});

  const found = outline(xml);
  if (!found.version) return payload;
  if (found.header?.children.some(isSecurity)) {
    throw invalidBody(
      'has a WS-Security header, whose credentials would be stored. ' +
        "Leave it out, and give them in the destination's wsSecurity option",
    );
  }
  const text = isObject ? toPayload(xml) : payload;
  return addressing ? withoutHeaders(text, xml, found, isOfTheAttempt) : text;
}

/** The XML leaves as UTF-8, so a byte that could not be decoded would be replaced without a word. */
export function checkDecoding({ bytes }: Payload, xml: string): void {
  const at = xml.indexOf('\uFFFD');
  if (at < 0 || isUtf8(bytes)) return;
  throw invalidBody(
    `has bytes that are not in its encoding at ${placeOf(xml, at)}. ` +
      'Name the right one in its XML declaration or content type',
  );
}

export function withoutHeaders(
  payload: Payload,
  xml: string,
  { root, header }: Outline,
  isUnwanted: (header: Landmark) => boolean,
): Payload {
  const unwanted = header?.children.filter(isUnwanted) ?? [];
  if (unwanted.length === 0) return payload;
  // The declaration goes too, since it may name another encoding.
  const bytes = Buffer.from(
    applyEdits(xml, [{ start: 0, end: root.start, text: '' }, ...unwanted.map(removal)]),
  );
  return {
    ...payload,
    bytes,
    contentType: `${payload.contentType.replace(/;\s*charset=[^;]*/i, '')}; charset=utf-8`,
  };
}
