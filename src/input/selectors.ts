import { LastwordError, quote, reasonOf } from '../model/errors.js';
import {
  bodyOf,
  invalidBody,
  JsonText,
  type Payload,
  RawBody,
  StringifiedValue,
  syntaxOf,
} from '../model/payload.js';
import { decodeTextInSteps } from '../model/text.js';
import type { Work } from '../model/work.js';
import { checkJson, selectInJson, selectInValue } from './json.js';
import { isOpened, OpenedEnvelope } from './opened-envelope.js';
import { NOT_A_VALUE, type Path, parsePath } from './path.js';
import { selectInXml } from './xml.js';

/** A path such as `order/id`, or a function of the body. */
export type Selector<Body, Value> = string | ((body: Body) => Value);

type Field = 'entity' | 'version';
export type Selectors = { readonly [Name in Field]?: Selector<never, unknown> };
export type Selected = { [Name in Field]?: unknown };

export interface SelectionRules {
  selectors: Selectors;
  requiresXml: boolean;
}

const FIELDS: readonly Field[] = ['entity', 'version'];

/** Selects the fields that `given` lacks, and refuses a body that is not the JSON or XML that it must be. */
export function* select(
  { selectors, requiresXml }: SelectionRules,
  given: Selected,
  body: unknown,
  payload: Payload,
  output?: unknown,
): Work<Selected> {
  const open = FIELDS.filter((field) => given[field] === undefined);
  const paths = open.map((field) => selectors[field]).filter((selector) => typeof selector === 'string');
  const matches = yield* read(
    body,
    payload,
    paths.map(parsePath),
    requiresXml || body instanceof OpenedEnvelope,
  );

  const selected: Selected = {};
  const wasDecoded = payload.format === 'bytes' || body instanceof RawBody;
  /** A schema's output, or else the body as a handler will see it. */
  let view = output;
  for (const field of open) {
    const selector = selectors[field];
    if (typeof selector === 'string') {
      selected[field] = singleMatch(field, selector, matches[paths.indexOf(selector)] ?? [], wasDecoded);
    } else if (selector) {
      view ??= wasDecoded ? bodyOf(payload) : body;
      selected[field] = call(field, selector, view);
    }
  }
  return selected;
}

/** Refuses JSON text or a SOAP sender's envelope that is not well-formed. */
export const checkSyntax = (body: unknown, payload: Payload): Work<unknown> =>
  read(body, payload, [], body instanceof OpenedEnvelope);

/** The matches of each path. A body's text is read at most once, and that pass also checks it. */
function* read(body: unknown, payload: Payload, paths: Path[], mustBeXml: boolean): Work<unknown[][]> {
  if (payload.format === 'json') {
    if (!(body instanceof RawBody)) return paths.map((path) => selectInValue(body, path));
    if (paths.length > 0)
      return yield* selectInJson(yield* textOf(body, payload), paths, body instanceof StringifiedValue);
    // Broken JSON is refused now, rather than failing in a handler.
    if (!(body instanceof JsonText)) yield* checkJson(yield* textOf(body, payload));
    return [];
  }
  if (paths.length === 0 && !mustBeXml) return [];

  const text = yield* textOf(body, payload);
  const syntax = syntaxOf(text);
  if (syntax === 'xml') return yield* selectInXml(text, paths, mustBeXml ? 'declared' : 'any');
  if (mustBeXml) throw invalidBody('must be XML, or a plain object');
  if (syntax === 'json') return yield* selectInJson(text, paths);
  if (text.trim() === '') throw invalidBody('is empty, so no selector can read it');
  throw invalidBody('is neither JSON nor XML, so no selector can read it. Give entity and version to send');
}

function* textOf(body: unknown, payload: Payload): Work<string> {
  if (typeof body === 'string') return body;
  return isOpened(body, payload)
    ? body.original
    : yield* decodeTextInSteps(payload.bytes, payload.contentType);
}

function call(field: Field, selector: (body: never) => unknown, body: unknown): unknown {
  let value: unknown;
  try {
    value = selector(body as never);
  } catch (cause) {
    throw new LastwordError('selector_failed', `The ${field} function threw: ${reasonOf(cause)}`, { cause });
  }
  // If a missing value meant "unordered", a misspelt property would silently switch off latest-wins.
  if (value === undefined || value === null) throw failure(field, 'function', `returned ${value}`);
  return value;
}

function singleMatch(field: Field, path: string, matches: unknown[], wasDecoded: boolean): unknown {
  const fail = (problem: string) => failure(field, `selector ${quote(path)}`, problem);
  const [value] = matches;
  if (matches.length === 0) throw fail(`matches nothing in the body. ${spellingHint(path)}`);
  if (matches.length > 1) throw fail(`matches ${matches.length} values in the body`);
  if (value === NOT_A_VALUE) throw fail('matches a structure, not a single value');
  if (value === null || value === '') throw fail('matches an empty value');
  // "Müller" and "Möller" in the wrong encoding would become one entity.
  if (wasDecoded && typeof value === 'string' && value.includes('\uFFFD')) {
    throw fail("matches text that is not in the body's encoding. Name the charset in its content type");
  }
  return value;
}

/** Paths are often written as in JavaScript or JSONPath. */
function spellingHint(path: string): string {
  const respelt = path.replace(/^\$/, '').split(/[./]/).filter(Boolean).join('/');
  return /^\$|\./.test(path) && respelt
    ? `Names are joined by "/", as in ${quote(respelt)}`
    : 'Names are case-sensitive, and start below the root';
}

function failure(field: Field, selector: string, problem: string): LastwordError {
  return new LastwordError(
    'selector_failed',
    `The ${field} ${selector} ${problem}. Mend the body or the selector, or give ${field} to send.`,
  );
}
