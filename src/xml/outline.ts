import { bodyOverLimit, invalidBody, syntaxOfBytes } from '../model/payload.js';
import { decodeTextInSteps } from '../model/text.js';
import { finishNow, type Work } from '../model/work.js';
import { type QName, type SoapVersion, soapVersionOf } from './namespaces.js';
import { ENOUGH, scanXmlInSteps } from './scan.js';
import type { Strictness } from './scanner.js';

/** An element with its offsets in the text, so that a document can be edited and otherwise stay as it is. */
export interface Landmark extends QName {
  /** The name as written, with its prefix. */
  name: string;
  start: number;
  /** The offset just past the start tag. */
  inside: number;
  /** The offset just past the end tag. It is known only for headers, and for the parts of a message header. */
  end: number;
  selfClosing: boolean;
  text: string;
  children: Landmark[];
}

/** The beginning of a SOAP envelope or a bare payload: all that addressing a message needs. */
export interface Outline {
  root: Landmark;
  /** Absent for a bare payload. */
  version?: SoapVersion;
  header?: Landmark;
  body?: Landmark;
  /** The root, or the first element in the Body. */
  payload?: Landmark;
  /** The payload's first child, if it is one of SAP's message headers. */
  messageHeader?: Landmark;
}

/** Far more elements than a signed envelope has. The limit keeps a header full of `<a/>` from exhausting memory. */
const MAX_LANDMARKS = 10_000;

export function outline(text: string): Outline {
  return finishNow(outlineInSteps(text));
}

/** Reads no further than the payload's first child, whatever the document's size. */
export function* outlineInSteps(text: string, strictness: Strictness = 'any'): Work<Outline> {
  const found: Partial<Outline> = {};
  const open: Landmark[] = [];
  let count = 0;

  yield* scanXmlInSteps(text, strictness, {
    open({ uri, local, name, isSelfClosing: selfClosing }, _depth, inside) {
      if (++count > MAX_LANDMARKS)
        throw bodyOverLimit(`has more than ${MAX_LANDMARKS} elements in its headers`);
      const start = text.lastIndexOf('<', inside - 1);
      const element: Landmark = {
        uri,
        local,
        name,
        start,
        inside,
        end: inside,
        selfClosing,
        text: '',
        children: [],
      };
      const parent = open.at(-1);
      parent?.children.push(element);
      open.push(element);

      if (!parent) {
        found.root = element;
        found.version = soapVersionOf(element);
        if (!found.version) found.payload = element;
      } else if (parent === found.payload) {
        if (!local.endsWith('MessageHeader')) throw ENOUGH;
        found.messageHeader = element;
      } else if (parent === found.body) {
        found.payload = element;
      } else if (parent === found.root && uri === parent.uri) {
        // A second Header is not valid, but its credentials must be found all the same.
        if (local === 'Header' && found.header) element.children = found.header.children;
        if (local === 'Header') found.header ??= element;
        if (local === 'Body') found.body = element;
      }
    },
    close(_depth, end) {
      const element = open.pop() as Landmark;
      element.end = end;
      if (element === found.messageHeader || element === found.payload || element === found.body)
        throw ENOUGH;
    },
    text(content) {
      const element = open.at(-1);
      if (element) element.text += content;
    },
  });
  if (found.version && !found.body) throw invalidBody('is a SOAP envelope with no Body');
  return found as Outline;
}

export interface Envelope {
  xml: string;
  outline: Outline;
}

/** The SOAP envelope in a request's body, if it is one. Throws if it begins like one, and is broken. */
export function* envelopeIn(bytes: Uint8Array, contentType: string | undefined): Work<Envelope | undefined> {
  if (syntaxOfBytes(bytes, contentType) !== 'xml') return undefined;
  const xml = yield* decodeTextInSteps(bytes, contentType);
  const found = /Envelope\s(?<=<(?:[^\s<>:]+:)?Envelope\s)/.test(xml)
    ? yield* outlineInSteps(xml)
    : undefined;
  return found?.version && { xml, outline: found };
}
