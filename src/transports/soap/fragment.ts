import type { z } from 'zod';
import { asClause, invalidBody, toJson, withoutSpecials } from '../../model/payload.js';
import { scanXml } from '../../xml/scan.js';
import { writeElement } from './objects/request.js';

/** XML elements, or an object with a key for each. */
export type Fragment = string | Readonly<Record<string, unknown>>;

const WRAPPER = '<fragment>';
const DECLARATION = /^\s*<\?xml\s[^>]*>/;

/** The XML of a fragment from a destination's options. It has to be well-formed, and declare its own prefixes. */
export function fragmentXml(fragment: unknown, write = writeElement): string {
  if (typeof fragment !== 'string' && (typeof fragment !== 'object' || !fragment || Array.isArray(fragment)))
    throw invalidBody('must be XML, or a plain object');
  const xml =
    typeof fragment === 'string'
      ? fragment.replace(DECLARATION, '').trim()
      : Object.entries(JSON.parse(toJson(withoutSpecials(fragment, true))))
          .map(([name, value]) => write(name, value))
          .join('');

  let openElements = 0;
  scanXml(wrapped(xml), 'declared', {
    open: () => void openElements++,
    close: () => void openElements--,
    text(text) {
      if (openElements === 1 && text.trim()) throw invalidBody('has text outside its elements');
    },
  });
  return xml;
}

/** Wraps a fragment in a root element, so that it can be parsed as a document. */
export const wrapped = (xml: string): string => `${WRAPPER}${xml}</fragment>`;

/** Words an error about a fragment, with a column that does not count the wrapper. */
export function fragmentProblem(error: unknown): string {
  return asClause(error).replace(/(?<=at line 1, column )\d+/, (column) =>
    String(Number(column) - WRAPPER.length),
  );
}

/** Runs `read` inside an option's schema, and reports what it throws as a problem with that option. */
export function readOption<Result>(
  context: z.RefinementCtx,
  read: () => Result,
  path: string[] = [],
): Result {
  try {
    return read();
  } catch (error) {
    context.addIssue({ code: 'custom', path, message: fragmentProblem(error) });
    return undefined as never;
  }
}
