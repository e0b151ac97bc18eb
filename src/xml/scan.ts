import { SaxesParser, type SaxesTagNS } from 'saxes';
import { LastwordError } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { invalidBody } from '../model/payload.js';
import { finishNow, STEP_LENGTH, type Work } from '../model/work.js';
import { soapVersionOf } from './namespaces.js';

/** Depth counts from 1 at the root. `end` is the offset just past the tag. */
export interface Visitor {
  open?(tag: SaxesTagNS, depth: number, end: number): void;
  close?(depth: number, end: number): void;
  text?(text: string): void;
}

/** Whether a prefix that was never declared is an error. Some services' replies have them. */
export type Prefixes = 'declared' | 'any';

/** The namespace that such a prefix is given. */
export const UNDECLARED = 'undeclared';

/** Thrown by a visitor that has seen all it needs. */
export const ENOUGH: unique symbol = Symbol('enough');

const LATE_DECLARATION = /^\s{1,4096}<\?xml\s[^>]{0,4096}>/;
const MAX_ATTRIBUTES = 100_000;
const anyPrefix = (prefix: string): string | undefined => (prefix ? UNDECLARED : undefined);

export function scanXml(text: string, prefixes: Prefixes, visitor: Visitor): void {
  finishNow(scanXmlInSteps(text, prefixes, visitor));
}

/** One strict pass over a document, which builds nothing. fast-xml-parser would accept XML that is cut short. */
export function* scanXmlInSteps(text: string, prefixes: Prefixes, visitor: Visitor): Work<void> {
  // What is checked for sending leaves as XML 1.0, whatever it declared.
  const parser = new SaxesParser(
    prefixes === 'any'
      ? { xmlns: true, resolvePrefix: anyPrefix }
      : { xmlns: true, defaultXMLVersion: '1.0', forceXMLVersion: true },
  );
  let depth = 0;
  let isEnvelope = false;
  let hasBody = false;

  parser.on('opentag', (tag) => {
    if (++depth > limits.xmlDepth) {
      throw new LastwordError(
        'limit_exceeded',
        `The body is nested more than ${limits.xmlDepth} elements deep.`,
      );
    }
    if (depth === 1) isEnvelope = prefixes === 'declared' && soapVersionOf(tag) !== undefined;
    if (depth === 2 && isEnvelope) {
      // Credentials are looked for before the Body only.
      if (hasBody && tag.local === 'Header')
        throw invalidBody('is a SOAP envelope whose Header comes after its Body');
      hasBody ||= tag.local === 'Body';
    }
    visitor.open?.(tag, depth, parser.position);
  });
  parser.on('closetag', () => {
    visitor.close?.(depth, parser.position);
    depth--;
  });
  if (visitor.text) {
    parser.on('text', visitor.text);
    parser.on('cdata', visitor.text);
  }
  parser.on('doctype', () => {
    throw invalidBody('has a DOCTYPE, which is not accepted. Remove it');
  });
  parser.on('error', ({ message }) => {
    const problem = message.replace(/^\d+:\d+: |\.$/g, '').slice(0, 200);
    throw invalidBody(`is not well-formed XML at line ${parser.line}, column ${parser.column}: ${problem}`);
  });

  try {
    // Template literals put blank space before the declaration, where XML allows none. Blanking keeps the offsets.
    const source = text.replace(LATE_DECLARATION, (prolog) => prolog.replace(/[^\n]/g, ' '));
    for (let at = 0; at < source.length; at += STEP_LENGTH) {
      if (at > 0) yield;
      if (at > 0 && at % (8 * STEP_LENGTH) === 0) boundMemory(parser);
      parser.write(source.slice(at, at + STEP_LENGTH));
    }
    parser.close();
  } catch (error) {
    if (error !== ENOUGH) throw error;
  }
}

/** Reaches into the parser between chunks. It has an event for attributes, but one more listener makes it five times slower. */
function boundMemory(parser: object): void {
  // It joins some text a character at a time, and V8 keeps 32 bytes for each until the string is copied.
  Reflect.set(parser, 'text', structuredClone(Reflect.get(parser, 'text')));
  if (Reflect.get(parser, 'attribList')?.length > MAX_ATTRIBUTES)
    throw new LastwordError(
      'limit_exceeded',
      `The body has an element with more than ${MAX_ATTRIBUTES} attributes.`,
    );
}
