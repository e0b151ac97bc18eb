import { quote } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { bodyOverLimit, invalidBody } from '../model/payload.js';
import { Malformed } from '../model/text.js';
import { STEP_LENGTH, type Work } from '../model/work.js';
import { Bindings } from './bindings.js';
import { type DataKind, type Dialect, endOfStep, readData } from './characters.js';
import { QUALIFIED_NAME } from './names.js';
import { isReserved, localOf, prefixOf, type QName } from './namespaces.js';

export interface Tag extends QName {
  /** The name as written, with its prefix. */
  name: string;
  /** By name as written, without the declarations of namespaces. */
  attributes: ReadonlyMap<string, string>;
  /** The namespaces that it declares, by prefix with its colon. */
  declarations: ReadonlyMap<string, string>;
  isSelfClosing: boolean;
}

/** Depth counts from 1 at the root. `end` is the offset just past the tag. Text may come in several pieces. */
export interface Visitor {
  open?(tag: Tag, depth: number, end: number): void;
  close?(depth: number, end: number): void;
  text?(text: string): void;
}

/**
 * Each level accepts more than the one before. `declared` is for what we send. `any` allows undeclared prefixes.
 * `reply` allows characters that XML forbids. `tolerant` is for a reply that a user reads, and allows a DOCTYPE and
 * unknown entities.
 */
export type Strictness = 'declared' | 'any' | 'reply' | 'tolerant';

/** The namespace that an undeclared prefix is given. */
export const UNDECLARED = 'undeclared';

const MAX_ATTRIBUTES = 100_000;
const ATTRIBUTES_PER_STEP = 2048;
const NONE: ReadonlyMap<string, string> = new Map();

const NAME = new RegExp(QUALIFIED_NAME, 'y');
const S = String.raw`[ \t\r\n]`;
const SPACE = new RegExp(`${S}+`, 'y');
const PADDING = /[\0- ]+/y;
const setting = (name: string, value: string): string => `${S}+${name}${S}*=${S}*(?:"${value}"|'${value}')`;
const DECLARATION = new RegExp(
  String.raw`<\?xml${setting('version', String.raw`1\.\d+`)}(?:${setting('encoding', String.raw`[A-Za-z][\w.-]*`)})?(?:${setting('standalone', '(?:yes|no)')})?${S}*\?>`,
  'y',
);
/** Template literals put blank space before the declaration, where XML allows none. */
const LATE_DECLARATION = /\s{1,4096}<\?xml\s[^>]{0,4096}>/y;
const DOCTYPE = /<!DOCTYPE[^[>]*(?:\[.*?\]\s*)?>/sy;

/** One pass over XML with namespaces and without a DTD. It builds no tree, and yields often. */
export class Scanner {
  readonly #source: string;
  readonly #strictness: Strictness;
  readonly #visitor: Visitor;
  readonly #bindings = new Bindings();
  /** The names of the open elements. */
  readonly #open: string[] = [];
  #dialect: Dialect;
  #hasRoot = false;
  #at = 0;
  #stepEnd = STEP_LENGTH;

  constructor(source: string, strictness: Strictness, visitor: Visitor) {
    this.#source = source;
    this.#strictness = strictness;
    this.#visitor = visitor;
    this.#dialect = strictness === 'declared' || strictness === 'any' ? '1.0' : strictness;
  }

  *run(): Work<void> {
    const source = this.#source;
    this.#declaration();
    while (this.#at < source.length) {
      if (this.#isStepOver()) yield;
      const next = source[this.#at + 1];
      if (source[this.#at] !== '<') {
        const found = source.indexOf('<', this.#at);
        const end = found < 0 ? source.length : found;
        if (this.#open.length === 0) this.#blankSpace(end);
        else if (end - this.#at > STEP_LENGTH) yield* this.#longData(end, 'text', this.#emit);
        else this.#emit(this.#data(end, 'text'));
      } else if (next === '/') this.#endTag();
      else if (next === '?') yield* this.#instruction();
      else if (next === '!') yield* this.#section();
      else {
        const tag = this.#tagName();
        if (!this.#isAtTagEnd()) yield* this.#attributes(tag);
        this.#enter(tag);
      }
    }
    if (this.#open.length > 0) this.#fail(`unclosed tag: ${this.#open.at(-1)}`);
    if (!this.#hasRoot) this.#fail('document must contain a root element');
  }

  #declaration(): void {
    if (this.#source.startsWith('\uFEFF')) this.#at++;
    if (this.#strictness === 'reply') this.#skip(PADDING);
    if (!this.#skip(DECLARATION)) this.#skip(LATE_DECLARATION);
    // A body for sending is checked as XML 1.0 whatever it declares, since it is sent as 1.0.
    else if (this.#strictness === 'any' && /["']1\.1["']/.test(this.#source.slice(0, this.#at)))
      this.#dialect = '1.1';
  }

  #blankSpace(end: number): void {
    this.#skip(this.#strictness === 'reply' ? PADDING : SPACE);
    if (this.#at < end && this.#strictness !== 'tolerant') this.#fail('text outside the root element');
    this.#at = end;
  }

  #tagName(): Tag {
    if (this.#hasRoot && this.#open.length === 0) this.#fail('documents may contain only one root');
    this.#hasRoot = true;
    this.#at++;
    const name = this.#name();
    return {
      name,
      uri: '',
      local: localOf(name),
      attributes: NONE,
      declarations: NONE,
      isSelfClosing: false,
    };
  }

  *#attributes(tag: Tag): Work<void> {
    const attributes = new Map<string, string>();
    let declarations: Map<string, string> | undefined;
    let hasPrefixes = false;
    for (let count = 1; this.#skip(SPACE) && !this.#isAtTagEnd(); count++) {
      if (this.#isStepOver()) yield;
      if (count > MAX_ATTRIBUTES)
        throw bodyOverLimit(`has an element with more than ${MAX_ATTRIBUTES} attributes`);
      const name = this.#name();
      const end = this.#openValue();
      let value = '';
      if (end - this.#at <= STEP_LENGTH) value = this.#data(end, 'attribute');
      else yield* this.#longData(end, 'attribute', (piece) => (value += piece));
      this.#at++;

      const prefix = declaredBy(name);
      if (prefix === undefined ? attributes.has(name) : declarations?.has(prefix))
        this.#fail(`duplicate attribute: ${name}`);
      if (prefix === undefined) {
        attributes.set(name, value);
        hasPrefixes ||= name.includes(':');
      } else {
        declarations ??= new Map();
        declarations.set(prefix, this.#declare(prefix, value.trim()));
      }
    }
    if (attributes.size > 0) tag.attributes = attributes;
    if (declarations) tag.declarations = declarations;
    if (hasPrefixes && this.#strictness !== 'tolerant') yield* this.#checkPrefixes(attributes);
  }

  /** Moves into an attribute's quotes, and returns where they close. */
  #openValue(): number {
    this.#expect('=');
    this.#skipSpace();
    const mark = this.#source[this.#at];
    if (mark !== '"' && mark !== "'") this.#fail('unquoted attribute value');
    const end = this.#source.indexOf(mark, ++this.#at);
    return end < 0 ? this.#fail('unclosed attribute value') : end;
  }

  #declare(prefix: string, uri: string): string {
    if (prefix && !uri && this.#dialect === '1.0') this.#fail(`the prefix ${prefix} is given no namespace`);
    if (isReserved(prefix, uri)) this.#fail('a prefix or a namespace that XML reserves is declared');
    this.#bindings.declare(prefix, uri, this.#open.length + 1);
    return uri;
  }

  /** Finds duplicate attributes by namespace, since two prefixes may stand for the same namespace. */
  *#checkPrefixes(attributes: Tag['attributes']): Work<void> {
    const localsByUri = new Map<string, Set<string>>();
    let count = 0;
    for (const name of attributes.keys()) {
      if (++count % ATTRIBUTES_PER_STEP === 0) yield;
      const uri = name.includes(':') ? this.#uriOf(name) : UNDECLARED;
      if (uri === UNDECLARED || attributes.size === 1) continue;
      const locals = localsByUri.get(uri) ?? new Set();
      if (locals.has(localOf(name))) this.#fail(`duplicate attribute: ${name}`);
      localsByUri.set(uri, locals.add(localOf(name)));
    }
  }

  #uriOf(name: string): string {
    const prefix = prefixOf(name);
    const uri = this.#bindings.uriOf(prefix);
    if (uri || !prefix) return uri ?? '';
    if (this.#strictness === 'declared' || prefix === 'xmlns:')
      this.#fail(`unbound namespace prefix: ${quote(prefix.slice(0, -1))}`);
    return this.#strictness === 'tolerant' ? '' : UNDECLARED;
  }

  #enter(tag: Tag): void {
    if (!this.#isAtTagEnd()) this.#fail('">" or blank space expected');
    tag.isSelfClosing = this.#source[this.#at] === '/';
    tag.uri = this.#uriOf(tag.name);
    this.#at += tag.isSelfClosing ? 2 : 1;
    const depth = this.#open.push(tag.name);
    const maxDepth = this.#strictness === 'tolerant' ? 2 * limits.xmlDepth : limits.xmlDepth;
    if (depth > maxDepth) throw bodyOverLimit(`is nested more than ${maxDepth} elements deep`);
    this.#visitor.open?.(tag, depth, this.#at);
    if (tag.isSelfClosing) this.#leave();
  }

  #endTag(): void {
    this.#at += '</'.length;
    const name = this.#name();
    this.#expect('>');
    const expected = this.#open.at(-1);
    if (name !== expected)
      this.#fail(`unexpected close tag </${name}>${expected ? `, in <${expected}>` : ''}`, this.#at - 1);
    this.#leave();
  }

  #leave(): void {
    this.#visitor.close?.(this.#open.length, this.#at);
    this.#bindings.leave(this.#open.length);
    this.#open.pop();
  }

  *#instruction(): Work<void> {
    this.#at += '<?'.length;
    const target = this.#name();
    if (/^xml$/i.test(target) && this.#strictness !== 'tolerant')
      this.#fail('the XML declaration is malformed, or is not at the start');
    if (target.includes(':') || !(this.#skip(SPACE) || this.#source.startsWith('?>', this.#at)))
      this.#fail('malformed processing instruction');
    yield* this.#longData(yield* this.#find('?>', 'processing instruction'), 'cdata');
    this.#at += '?>'.length;
  }

  /** Reads what begins with `<!`: a comment, a CDATA section or a DOCTYPE. */
  *#section(): Work<void> {
    if (this.#take('<!--')) {
      yield* this.#longData(yield* this.#find('--', 'comment'), 'cdata');
      if (!this.#take('-->')) this.#fail('"--" is not allowed in a comment');
    } else if (this.#open.length > 0 && this.#take('<![CDATA[')) {
      yield* this.#longData(yield* this.#find(']]>', 'CDATA section'), 'cdata', this.#emit);
      this.#at += ']]>'.length;
    } else if (!this.#source.startsWith('<!DOCTYPE', this.#at))
      this.#fail('"<!" begins nothing that is allowed here');
    else if (this.#strictness !== 'tolerant' || !this.#skip(DOCTYPE))
      throw invalidBody('has a DOCTYPE, which is not accepted. Remove it');
  }

  readonly #emit = (text: string): void => this.#visitor.text?.(text);

  #data(end: number, kind: DataKind): string {
    const data = readData(this.#source, this.#at, end, kind, this.#dialect);
    this.#at = end;
    return data;
  }

  *#longData(end: number, kind: DataKind, take?: (piece: string) => void): Work<void> {
    while (this.#at < end) {
      if (this.#isStepOver()) yield;
      const piece = this.#data(endOfStep(this.#source, this.#at, end), kind);
      take?.(piece);
    }
  }

  #isStepOver(): boolean {
    if (this.#at < this.#stepEnd) return false;
    this.#stepEnd = this.#at + STEP_LENGTH;
    return true;
  }

  #isAtTagEnd(): boolean {
    const next = this.#source[this.#at];
    return next === '>' || (next === '/' && this.#source[this.#at + 1] === '>');
  }

  #name(): string {
    const start = this.#at;
    const isThere = this.#skip(NAME);
    const name = this.#source.slice(start, this.#at);
    // The pattern matches surrogate halves singly, so an unpaired half has to be refused here.
    return isThere && name.isWellFormed() ? name : this.#fail('name expected', start);
  }

  #expect(mark: string): void {
    this.#skipSpace();
    if (this.#source[this.#at] !== mark) this.#fail(`"${mark}" expected`);
    this.#at++;
  }

  #skipSpace(): void {
    if (this.#source.charCodeAt(this.#at) <= 0x20) this.#skip(SPACE);
  }

  #skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    const isThere = pattern.test(this.#source);
    if (isThere) this.#at = pattern.lastIndex;
    return isThere;
  }

  #take(mark: string): boolean {
    const isThere = this.#source.startsWith(mark, this.#at);
    if (isThere) this.#at += mark.length;
    return isThere;
  }

  *#find(mark: string, what: string): Work<number> {
    for (let from = this.#at; from < this.#source.length; from += STEP_LENGTH) {
      const found = this.#source.slice(from, from + STEP_LENGTH + mark.length).indexOf(mark);
      if (found >= 0) return from + found;
      yield;
    }
    return this.#fail(`unclosed ${what}`);
  }

  #fail(problem: string, offset = this.#at): never {
    const isCutShort = offset >= this.#source.length && problem.endsWith('expected');
    throw new Malformed(isCutShort ? 'unexpected end' : problem, offset);
  }
}

/** The prefix that an attribute declares, with its colon, if it declares one. */
function declaredBy(name: string): string | undefined {
  if (name === 'xmlns') return '';
  return name.startsWith('xmlns:') ? `${localOf(name)}:` : undefined;
}
