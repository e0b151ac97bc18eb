import { LastwordError, reasonOf } from './errors.js';
import { limits } from './limits.js';
import { replaceMarked, replaceSpecials, revive, type Special } from './special-values.js';
import { decodeText } from './text.js';

/** How a body was given, and so how it is handed back. A `document` is text in an encoding of its own. */
export type BodyFormat = 'text' | 'document' | 'bytes' | 'json';

/** A body as it is stored and sent. */
export interface Payload {
  bytes: Uint8Array;
  format: BodyFormat;
  contentType: string;
  /**
   * Set if the JSON came from a JavaScript value, whose numbers may be rounded. It is known only at `send`, and not
   * stored.
   */
  wereDoubles?: boolean;
}

/** What `JSON.stringify` makes of a Date. */
export const JSON_DATE = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

const JSON_TYPE = 'application/json';
const BINARY_TYPE = 'application/octet-stream';
/** What curl and others send when they were told no type. */
const NO_TYPE = /^(application\/x-www-form-urlencoded|$)/i;

/** A file or a request's body. It is forwarded exactly, and its content type says how handlers see it. */
export class RawBody {
  readonly bytes: Uint8Array;
  readonly contentType: string | undefined;

  constructor(bytes: Uint8Array, contentType?: string) {
    this.bytes = bytes;
    this.contentType = contentType;
  }
}

/** A JSON value as its UTF-8 text, known to be valid, so that no digit is lost. It stays a value under any content type. */
export class JsonText extends RawBody {}

/** JSON that was written from a JavaScript value, whose numbers may have been rounded before they became text. */
export class StringifiedValue extends JsonText {}

/** A stringified value from the client, in which values that JSON lacks are strings that begin with `marker`. */
export class MarkedValue extends StringifiedValue {
  readonly marker: string;

  constructor(bytes: Uint8Array, marker: string) {
    super(bytes);
    this.marker = marker;
  }
}

/** The bytes are always a copy, so the caller may reuse its buffer at once. */
export function toPayload(body: unknown, contentType?: string): Payload {
  if (typeof body === 'string') {
    checkWellFormed(body);
    const bytes = Buffer.from(body);
    return { bytes, format: 'text', contentType: asUtf8(contentType) ?? textType(syntaxOf(body)) };
  }
  if (body instanceof JsonText) return jsonPayload(body.bytes, contentType, body instanceof StringifiedValue);
  if (body instanceof RawBody) return rawPayload(body.bytes, contentType ?? body.contentType ?? '');
  const given = bytesOf(body);
  if (given) {
    const bytes = Buffer.from(given);
    return { bytes, format: 'bytes', contentType: contentType ?? sniffedType(bytes) ?? BINARY_TYPE };
  }
  return jsonPayload(Buffer.from(toJson(body)), contentType, true);
}

function jsonPayload(bytes: Uint8Array, contentType: string | undefined, wereDoubles: boolean): Payload {
  return { bytes, format: 'json', contentType: asUtf8(contentType) ?? JSON_TYPE, wereDoubles };
}

/** Converts or refuses the values inside an object that JSON lacks, such as bytes and bigints. */
export function withoutSpecials(body: unknown, isForXml: boolean): unknown {
  if (body instanceof MarkedValue) {
    checkBodySize(body.bytes.length);
    const json = replaceMarked(decodeText(body.bytes), body.marker, (special) => {
      if (isForXml) return JSON.stringify(forXml(special));
      // As JSON, a byte takes at least two characters.
      checkBodySize(special[1].length * 1.5);
      return toJson([revive(special)]).slice(1, -1);
    });
    return new StringifiedValue(Buffer.from(json));
  }
  return isForXml && !(body instanceof RawBody || bytesOf(body)) ? replaceSpecials(body, forXml) : body;
}

function forXml([kind, text]: Special): unknown {
  if (kind === 'InvalidDate') throw invalidBody('holds a Date that is not valid');
  if (kind === 'opaque') throw invalidBody('holds a Map, a Set or a promise. Use plain objects and arrays');
  if (kind === 'number') return text.replace('Infinity', 'INF');
  return kind === 'bigint' ? text : { '#base64': text };
}

/** A view of a body that was given as bytes, in whatever form. */
export function bytesOf(body: unknown): Uint8Array | undefined {
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  return ArrayBuffer.isView(body) ? new Uint8Array(body.buffer, body.byteOffset, body.byteLength) : undefined;
}

export function checkWellFormed(text: string): void {
  if (!text.isWellFormed()) throw invalidBody('holds half of a surrogate pair, which UTF-8 cannot carry');
}

/** The body as it was given. */
export function bodyOf({ bytes, format, contentType }: Payload): unknown {
  if (format === 'bytes') return bytes;
  if (format === 'json') return JSON.parse(decodeText(bytes, contentType));
  if (format === 'document') return decodeText(bytes, contentType);
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
}

/**
 * Refuses a body that is too large. Call it as soon as a length is known, before anything copies or parses the
 * body.
 */
export function checkBodySize(size: number): void {
  if (size > limits.bodyBytes)
    throw bodyOverLimit(
      `is over the limit of ${limits.bodyBytes} bytes (16 MiB). Split it, or send a link to it`,
    );
}

export function syntaxOf(text: string): 'json' | 'xml' | undefined {
  const first = /\S/.exec(text)?.[0];
  if (first === '<') return 'xml';
  return first === '{' || first === '[' ? 'json' : undefined;
}

export function invalidBody(problem: string): LastwordError {
  return new LastwordError('invalid_body', `The body ${problem}.`);
}

export function bodyOverLimit(problem: string): LastwordError {
  return new LastwordError('limit_exceeded', `The body ${problem}.`);
}

/** Rewords an error about "The body" as a clause about "it", for XML that is no message's body. */
export function asClause(error: unknown): string {
  return reasonOf(error)
    .replace(/^The body/, 'it')
    .replace(/\.$/, '');
}

/** Strings and JSON values are always written as UTF-8, and must not be labelled as anything else. */
function asUtf8(contentType: string | undefined): string | undefined {
  return contentType?.replace(/(;\s*charset\s*=\s*)(?!"?utf-8)[^;]*/i, '$1utf-8');
}

export function textType(syntax: 'json' | 'xml' | undefined): string {
  if (syntax === 'json') return JSON_TYPE;
  return syntax === 'xml' ? 'application/xml; charset=utf-8' : 'text/plain; charset=utf-8';
}

function rawPayload(bytes: Uint8Array, declared: string): Payload {
  const contentType = NO_TYPE.test(declared) ? (sniffedType(bytes) ?? (declared || BINARY_TYPE)) : declared;
  const isJson = /^[^;]*[/+]json\s*(;|$)/i.test(contentType);
  const isText = /^(text\/|[^;]*[/+]xml\s*(;|$))/i.test(contentType);
  return { bytes, contentType, format: isJson ? 'json' : isText ? 'document' : 'bytes' };
}

/** Decodes only the first bytes, which are enough to tell JSON from XML. */
export function syntaxOfBytes(bytes: Uint8Array, contentType?: string): 'json' | 'xml' | undefined {
  return syntaxOf(decodeText(bytes.subarray(0, 256), contentType));
}

function sniffedType(bytes: Uint8Array): string | undefined {
  const syntax = syntaxOfBytes(bytes);
  return syntax && `application/${syntax}`;
}

export function toJson(body: unknown): string {
  const remedy = 'Send a string, bytes or a JSON value';
  const kind = Object.prototype.toString.call(body).slice('[object '.length, -1);
  if (kind === 'Promise') throw invalidBody('is a promise: await it');
  // `JSON.stringify` would silently turn a Map, a Blob or a stream into `{}`.
  if (!isJsonKind(kind, body))
    throw invalidBody(`is ${kind === 'Undefined' ? 'undefined' : kind}, which JSON cannot hold. ${remedy}`);
  try {
    const json: string | undefined = JSON.stringify(body);
    if (json === undefined) throw new Error('its toJSON returned nothing');
    return json;
  } catch (error) {
    throw invalidBody(`cannot be written as JSON (${reasonOf(error).split('\n')[0]}). ${remedy}`);
  }
}

function isJsonKind(kind: string, body: unknown): boolean {
  if (kind === 'Object') return !(Symbol.asyncIterator in (body as object));
  if (kind === 'Number') return Number.isFinite(body);
  return hasToJson(body) || kind === 'Array' || kind === 'Boolean' || kind === 'Null';
}

export function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown } | null | undefined)?.toJSON === 'function';
}
