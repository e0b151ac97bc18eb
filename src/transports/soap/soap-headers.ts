import { invalidBody } from '../../model/payload.js';
import type { Stored } from '../../model/stored.js';
import { isSecurity } from '../../xml/envelope-id.js';
import { isAddressing, type QName } from '../../xml/namespaces.js';
import { type Element, parseTree } from '../../xml/tree.js';
import { xmlSpellings } from '../masking.js';
import type { OutgoingMessage } from '../transport.js';
import { concernsAccess, namesCredential } from './credential-names.js';
import { type Fragment, fragmentXml, wrapped } from './fragment.js';
import { writeHeader } from './objects/header.js';
import type { Message } from './operation.js';

export type SoapHeaderFunction<Body> = (
  message: OutgoingMessage<Stored<Body>>,
) => Fragment | undefined | Promise<Fragment | undefined>;

/** The destination's own headers for one request. */
export interface SoapHeaders {
  xml: string;
  names: QName[];
  /** The credentials, which are masked in every reply before it is stored. */
  secrets: string[];
  /** Values that only stand near a credential. They are masked in failures, but a result may hold them as data. */
  possibleSecrets: string[];
}

interface Rules {
  addressing: unknown;
  wsSecurity?: unknown;
}

const WRITTEN_BY_ADDRESSING = /^(Action|MessageID|To|ReplyTo|FaultTo)$/;
/**
 * Fields of a credential header that say who and when. They are not masked, since replies hold such values
 * legitimately.
 */
const PUBLIC_PART =
  /user|name|login|mail|account|company|tenant|role|domain|id$|time|created|expires|version|^type$/i;

/**
 * Writes and checks the `soapHeaders`. Refuses a header that the destination writes itself, since services fault on
 * duplicates.
 */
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
  const values = headers.flatMap((header) => valuesIn(header, []));
  return {
    xml,
    names: headers,
    secrets: values.filter(isSecret).flatMap(({ text }) => xmlSpellings(text)),
    possibleSecrets: values.filter(mayBeSecret).flatMap(({ text }) => xmlSpellings(text)),
  };
}

/** The text of an element or an attribute. */
interface Value {
  name: string;
  /** The names of the elements around it, innermost first. */
  ancestors: string[];
  text: string;
}

function valuesIn({ local, text, attributes, children }: Element, ancestors: string[]): Value[] {
  const inside = [local, ...ancestors];
  return [
    { name: local, ancestors, text: text.trim() },
    ...[...attributes]
      .filter(([name]) => !name.includes(':') || namesCredential(name))
      .map(([name, text]) => ({ name, ancestors: inside, text })),
    ...children.flatMap((child) => valuesIn(child, inside)),
  ];
}

const isSecret = ({ name, ancestors }: Value): boolean => namesCredential(name, ancestors[0]);

const mayBeSecret = ({ name, ancestors }: Value): boolean =>
  [name, ...ancestors].some(concernsAccess) && !PUBLIC_PART.test(name);
