import { invalidBody } from '../../model/payload.js';
import { isSecurity } from '../../xml/envelope-id.js';
import { isAddressing, localOf, type QName } from '../../xml/namespaces.js';
import { type Element, parseTree } from '../../xml/tree.js';
import type { OutgoingMessage } from '../transport.js';
import { type Fragment, fragmentXml, wrapped } from './fragment.js';
import { writeHeader } from './objects/header.js';
import type { Message } from './operation.js';
import { xmlSpellings } from './security.js';

export type SoapHeaderFunction<Body> = (
  message: OutgoingMessage<Body>,
) => Fragment | undefined | Promise<Fragment | undefined>;

/** The destination's own headers for one request. */
export interface SoapHeaders {
  xml: string;
  names: QName[];
  /** What a reply must not be stored with. */
  secrets: string[];
}

interface Rules {
  addressing: unknown;
  wsSecurity?: unknown;
}

const WRITTEN_BY_ADDRESSING = /^(Action|MessageID|To|ReplyTo|FaultTo)$/;
const CREDENTIAL =
  /pass|pwd|secret|token|session|signature|credential|ticket|licen[cs]e|auth(?!or(?!i[sz]))|^key$|(api|access|app|client|consumer|developer|private|security|subscription)[-_]?(key|code)/i;
/** Inside a credential, these say who and when. Results hold such values for reasons of their own. */
const PUBLIC_PART =
  /user|name|login|mail|account|company|tenant|role|domain|id$|time|created|expires|version/i;

/** Refuses a header that the destination writes itself, since services fault on one that comes twice. */
export function readSoapHeaders(
  fragment: unknown,
  { addressing, wsSecurity }: Rules,
  request?: Message,
): SoapHeaders {
  const xml = fragmentXml(fragment ?? '', request && ((key, value) => writeHeader(key, value, request)));
  const headers = parseTree(wrapped(xml)).children;
  for (const header of headers) {
    if (addressing && isAddressing(header) && WRITTEN_BY_ADDRESSING.test(header.local))
      throw invalidBody(
        `has wsa:${header.local}, which addressing writes. Leave it out, or set addressing to false`,
      );
    if (wsSecurity && isSecurity(header))
      throw invalidBody('has a Security header, which wsSecurity writes. Give only one of the two');
  }
  return {
    xml,
    names: headers,
    secrets: headers.flatMap((each) => credentialsIn(each)).flatMap(xmlSpellings),
  };
}

/** As with HTTP headers, a credential is known by its name. */
function credentialsIn({ local, text, attributes, children }: Element, isInCredential = false): string[] {
  const isNamed = CREDENTIAL.test(local);
  const isSecret = isNamed || (isInCredential && !PUBLIC_PART.test(local));
  return [
    ...(isSecret ? [text.trim()] : []),
    ...[...attributes]
      .filter(([name]) => CREDENTIAL.test(localOf(name)) || (isSecret && /^value$/i.test(name)))
      .map(([, value]) => value),
    ...children.flatMap((child) => credentialsIn(child, isNamed || isInCredential)),
  ];
}
