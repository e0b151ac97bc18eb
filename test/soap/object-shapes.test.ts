import { describe, expect, test } from 'vitest';
import { toPayload } from '../../src/model/payload.js';
import { finishNow } from '../../src/model/work.js';
import { xmlOf } from '../../src/transports/soap/body.js';
import { writeHeader } from '../../src/transports/soap/objects/header.js';
import { loadDocuments } from '../../src/transports/soap/wsdl/documents.js';
import { listOperations } from '../../src/transports/soap/wsdl/operations.js';
import { SOAP } from '../../src/xml/namespaces.js';
import { written } from './libxml2.js';
import { elementsOf } from './service.js';
import { field, save, schema, sequence, wsdlText } from './shop-wsdl.js';

const MANY = 'minOccurs="0" maxOccurs="unbounded"';
const OPTIONAL = 'minOccurs="0"';
const choice = (content, more = '') => `<x:choice ${more}>${content}</x:choice>`;
const fields = (...names) => names.map((name) => field(name)).join('');

async function requestOf(parts, imported = '') {
  const fetch = async ({ pathname }) => ({
    status: 200,
    text: () => (pathname === '/wsdl' ? wsdlText(parts) : imported),
  });
  const [operation] = listOperations(await loadDocuments(new URL('http://shop.test/wsdl'), fetch));
  return operation.request();
}

const holding = (content, more = '') => requestOf({ types: schema(save(sequence(content)) + more) });
/** The root's children, as in `a=1 b=2`. */
const brief = (xml) =>
  [...xml.matchAll(/<(\w+)>([^<]*)<\//g)].map(([, name, text]) => `${name}=${text}`).join(' ');
const stored = (object, request) => brief(finishNow(xmlOf(toPayload(object), request)));

describe('a choice that repeats', () => {
  const member = (name) => field(name, 'x:string', 'substitutionGroup="s:Command"');
  const commands = field('Command', 'x:string', 'abstract="true"') + member('Append') + member('Delete');

  test.each([
    ['by itself', choice(fields('Append', 'Set', 'Delete'), MANY)],
    ['with its sequence', sequence(choice(fields('Append', 'Set', 'Delete')), MANY)],
    ['around another', choice(choice(fields('Append', 'Delete')) + field('Set'), MANY)],
    ['around a substitution group', choice(`<x:element ref="s:Command"/>${field('Set')}`, MANY)],
  ])('%s keeps the order of the keys', async (_, content) => {
    const request = await holding(field('id') + content, commands);
    expect(brief(written({ Delete: 1, Set: [2, 3], Append: 4, id: 0 }, request))).toBe(
      'id=0 Delete=1 Set=2 Set=3 Append=4',
    );
  });

  test('may be a substitution group', async () => {
    const request = await holding(`<x:element ref="s:Command" ${MANY}/>`, commands);
    expect(brief(written({ Delete: 1, Append: [2, 3] }, request))).toBe('Delete=1 Append=2 Append=3');
  });
});

describe('a sequence that repeats', () => {
  const values = sequence(field('k') + field('v', 'x:string', MANY), MANY);
  const optional = sequence(field('k') + field('v', 'x:string', OPTIONAL), MANY);
  const either = sequence(field('k') + choice(fields('v', 'w')), MANY);
  const nested = sequence(field('h') + optional, MANY);
  const k = ['a', 'b'];

  test.each([
    [{ v: [[1], [2, 3]], k }, 'k=a v=1 k=b v=2 v=3', values],
    [{ v: [[], [2, 3]], k }, 'k=a k=b v=2 v=3', values],
    [{ v: [1, 2], k }, 'k=a v=1 k=b v=2', values],
    [{ v: [1, 2, 3], k: 'a' }, 'k=a v=1 v=2 v=3', values],
    [{ v: [], k }, 'k=a k=b', values],
    [{ v: [null, 2], k }, 'k=a k=b v=2', optional],
    [{ v: [null, 2], w: [1, null], k }, 'k=a w=1 k=b v=2', either],
    [{ h: 0, k, v: [null, 2] }, 'h=0 k=a k=b v=2', nested],
    [{ h: [0, 1], k: [k, 'c'], v: [[null, 2], 3] }, 'h=0 k=a k=b v=2 h=1 k=c v=3', nested],
  ])('takes %j as %s', async (object, expected, content) => {
    expect(brief(written(object, await holding(content)))).toBe(expected);
  });

  test.each([
    [{ k, v: [1, 2, 3] }, 'k=a k=b v=1 v=2 v=3', values],
    [{ k, v: [1, 2, 3, 4] }, 'k=a k=b v=1 v=2 v=3 v=4', values],
    [{ k, v: [[1, 2]] }, 'k=a k=b v=1 v=2', values],
    [{ k, v: 1 }, 'k=a k=b v=1', optional],
    [{ k, v: 1, w: 2 }, 'k=a k=b v=1 w=2', either],
  ])('refuses %j, which leaves as %s if it is stored already', async (object, expected, content) => {
    const request = await holding(content);
    expect(() => written(object, request)).toThrow(/at "v" .* 2 turns .* one entry for each turn/);
    expect(stored(object, request)).toBe(expected);
  });

  test('names the place of a wrong value inside a turn', async () => {
    const request = await holding(values);
    expect(() => written({ k, v: [1, [2, { no: 1 }]] }, request)).toThrow('at "v[1][1]"');
  });
});

describe('a value', () => {
  const request = holding(
    field('n', 'x:int', MANY) +
      field('l', 'x:NMTOKENS', OPTIONAL) +
      field('s', 'x:string', OPTIONAL) +
      field('d', 'x:duration', OPTIONAL),
  );

  test.each([
    [{ n: [[1, 2], [3]] }, 'n=1 n=2 n=3'],
    [{ s: [['a']] }, 's=a'],
    [{ s: {} }, 's='],
    [{ d: 'PT5S' }, 'd=PT5S'],
  ])('%j is written as %s', async (object, expected) => {
    expect(brief(written(object, await request))).toBe(expected);
  });

  test.each([
    [{ l: ['a b'] }, 'not one word', 'l=a b'],
    [{ l: ['a', { '#text': 'b' }] }, 'takes one value', 'l=a l=b'],
    [{ d: 5000 }, 'takes an xs:duration', 'd=5000'],
    [{ d: true }, 'takes an xs:duration', 'd=true'],
    [{ d: new Date(0) }, 'takes an xs:duration', 'd=1970-01-01T00:00:00.000Z'],
  ])('%j is refused, but leaves if it is stored already', async (object, problem, expected) => {
    const message = await request;
    expect(() => written(object, message)).toThrow(problem);
    expect(stored(object, message)).toBe(expected);
  });
});

describe.each([
  ['a wildcard', sequence(`<x:any processContents="lax" ${MANY}/>`)],
  ['anyType', undefined],
])('under %s', (_, content) => {
  test.each([
    ['x', '@xmlns'],
    ['p:x', '@xmlns:p'],
  ])('each item of %s has its own namespace', async (key, declaration) => {
    const request = await requestOf({ types: schema(content ? save(content) : field('save', 'x:anyType')) });
    const xml = written({ [key]: [{ [declaration]: 'urn:a' }, [{ [declaration]: 'urn:b' }]] }, request);
    expect(elementsOf(xml).map(({ uri }) => uri)).toEqual(['urn:shop', 'urn:a', 'urn:b']);
  });
});

test.each(Object.values(SOAP))('a declared header takes the attributes of %s', async (uri) => {
  const auth = `<x:element name="Auth"><x:complexType>${sequence(field('user'))}</x:complexType></x:element>`;
  const request = await requestOf({
    types: schema(auth + save(sequence(field('sku')))),
    parts: '<part name="h" element="s:Auth"/><part name="p" element="s:save"/>',
    input: '<soap:header message="s:In" part="h" use="literal"/><soap:body use="literal"/>',
  });
  const marks = { '@xmlns:e': uri, '@e:mustUnderstand': '1' };
  expect(writeHeader('Auth', { ...marks, user: 'u' }, request)).toContain('e:mustUnderstand="1"');
  expect(written({ Auth: marks }, request)).toContain('e:mustUnderstand="1"');
  expect(() => writeHeader('Auth', { user: marks }, request)).toThrow('Auth.user.@e:mustUnderstand');
  expect(() => written({ sku: marks }, request)).toThrow('sku.@e:mustUnderstand');
});

test('a redefinition builds on what it replaces', async () => {
  const extension = (base, content) =>
    `<x:complexType name="T"><x:complexContent><x:extension base="${base}">${sequence(content)}</x:extension></x:complexContent></x:complexType>`;
  const group = (content) => `<x:group name="G">${sequence(content)}</x:group>`;
  const attributes = (content) => `<x:attributeGroup name="A">${content}</x:attributeGroup>`;
  const original = schema(
    `<x:complexType name="Base" abstract="true"><x:attributeGroup ref="s:A"/></x:complexType>` +
      extension('s:Base', '<x:group ref="s:G"/>') +
      group(field('a')) +
      attributes('<x:attribute name="one"/>'),
  ).replace('<x:schema', '$& xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:s="urn:shop"');
  const redefinitions =
    extension('s:T', field('c')) +
    group(`<x:group ref="s:G"/>${field('b')}`) +
    attributes('<x:attributeGroup ref="s:A"/><x:attribute name="two"/>');
  const types = schema(
    `<x:redefine schemaLocation="old.xsd">${redefinitions}</x:redefine>${field('save', 's:Base')}`,
  );
  const xml = written({ c: 3, b: 2, a: 1, '@one': 1, '@two': 2 }, await requestOf({ types }, original));
  expect(brief(xml)).toBe('a=1 b=2 c=3');
  expect(xml).toMatch(/xsi:type="\w+:T" one="1" two="2"/);
});
