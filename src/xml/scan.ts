import { invalidBody } from '../model/payload.js';
import { findLineAndColumn, Malformed } from '../model/text.js';
import { finishNow, type Work } from '../model/work.js';
import { soapVersionOf } from './namespaces.js';
import { Scanner, type Strictness, type Visitor } from './scanner.js';

export { type Tag, UNDECLARED, type Visitor } from './scanner.js';

/** Whether a prefix that was never declared is an error. Some services' replies have them. */
export type Prefixes = Extract<Strictness, 'declared' | 'any'>;

/** Thrown by a visitor that has seen all it needs. */
export const ENOUGH: unique symbol = Symbol('enough');

export function scanXml(text: string, strictness: Strictness, visitor: Visitor): void {
  finishNow(scanXmlInSteps(text, strictness, visitor));
}

/** One pass over a document, which refuses it unless it is well-formed. */
export function* scanXmlInSteps(text: string, strictness: Strictness, visitor: Visitor): Work<void> {
  try {
    yield* new Scanner(
      text,
      strictness,
      strictness === 'declared' ? withHeaderFirst(visitor) : visitor,
    ).run();
  } catch (error) {
    if (error === ENOUGH) return;
    if (!(error instanceof Malformed)) throw error;
    const place = yield* findLineAndColumn(text, Math.min(error.offset, Math.max(text.length - 1, 0)));
    throw invalidBody(`is not well-formed XML at ${place}: ${error.problem.slice(0, 200)}`);
  }
}

/** Credentials are looked for before the Body only, so a Header after it is refused. */
function withHeaderFirst({ open, close, text }: Visitor): Visitor {
  let isEnvelope = false;
  let hasBody = false;
  return {
    open(tag, depth, end) {
      if (depth === 1) isEnvelope = soapVersionOf(tag) !== undefined;
      if (depth === 2 && isEnvelope) {
        if (hasBody && tag.local === 'Header')
          throw invalidBody('is a SOAP envelope whose Header comes after its Body');
        hasBody ||= tag.local === 'Body';
      }
      open?.(tag, depth, end);
    },
    close,
    text,
  };
}
