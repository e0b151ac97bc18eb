import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { handler, soap } from '../../src/index.js';
import { toPayload } from '../../src/model/payload.js';
import { xmlOf } from '../../src/transports/soap/body.js';
import { serve, TOKEN } from '../server/serve.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { bodyOf, namesIn, result, service, textsOf, xml } from './service.js';
import { field, save, schema, sequence, wsdlText } from './shop-wsdl.js';

const MANY = 'minOccurs="0" maxOccurs="unbounded"';
const WHEN = new Date('2026-03-04T05:06:07.089Z');
const type = (name, content, more = '') => `<x:complexType name="${name}" ${more}>${content}</x:complexType>`;
const heir = (name, base, content) =>
  type(
    name,
    `<x:complexContent><x:extension base="${base}">${sequence(content)}</x:extension></x:complexContent>`,
  );

const SHOP = {
  types:
    schema(
      save(
        sequence(
          field('item', 'm:Item', MANY) +
            field('party', 'm:Party', 'minOccurs="0"') +
            `<x:choice minOccurs="0">${field('card') + field('cash')}</x:choice>` +
            sequence(field('key') + field('value', 'x:string', 'minOccurs="0"'), MANY) +
            field('note', 'x:string', 'minOccurs="0" nillable="true"'),
        ),
      ),
    ) +
    schema(
      type(
        'Item',
        `${sequence(field('sku') + field('count', 'x:int', 'minOccurs="0"'))}<x:attribute name="unit"/>`,
      ) +
        type('Party', sequence(field('name')), 'abstract="true"') +
        heir('Person', 'm:Party', field('born', 'x:date') + field('mail')) +
        heir('Company', 'm:Party', field('vat') + field('mail')),
      'urn:model',
    ),
};

function wsdlFile(parts) {
  const path = join(tempFolder(), 'shop.wsdl');
  writeFileSync(path, wsdlText(parts));
  return path;
}

const shop = (parts = SHOP, options = {}) => service({ wsdl: wsdlFile(parts), ...options });
const requestFor = async (body, parts = SHOP) => (await shop(parts)).requestFor(body);
const namesOf = (request, part = 'Body') => namesIn(request, part).join(' ').replaceAll('urn:', '');
const holding = (content) => ({ types: schema(save(sequence(content))) });
const refusal = (text) => ({ code: 'invalid_body', message: expect.stringContaining(text) });

describe('an object', () => {
  test.each([
    ['with types from two schemas', { item: { count: 5, '@unit': 'kg', sku: 'A1' } }],
    ['that names its element', { save: { item: [{ count: 5, '@unit': 'kg', sku: 'A1' }] } }],
    [
      'with prefixes of its own',
      {
        'ns1:save': {
          '@xmlns:ns1': 'urn:shop',
          'ns1:item': { '@xmlns:m': 'urn:model', 'm:count': 5, '@unit': 'kg', sku: 'A1' },
        },
      },
    ],
    [
      'with a default namespace of its own',
      { item: { '@xmlns': 'urn:model', count: 5, '@unit': 'kg', sku: 'A1' } },
    ],
  ])("%s gets the schema's namespaces and order", async (_, body) => {
    expect(namesOf(await requestFor(body))).toBe('{shop}save {shop}item @{}unit {model}sku {model}count');
  });

  test('fills a repeated sequence by position, with null for a gap', async () => {
    expect(bodyOf(await requestFor({ value: ['1', null, '3'], key: ['a', 'b', 'c'] }))).toBe(
      '<save xmlns="urn:shop"><key>a</key><value>1</value><key>b</key><key>c</key><value>3</value></save>',
    );
  });

  test('shares an element among its places in the schema', async () => {
    const parts = holding(
      `<x:choice>${sequence(field('a') + field('b')) + field('b')}</x:choice>${field('c') + field('a')}`,
    );
    expect(namesOf(await requestFor({ a: 1, b: 2, c: 3 }, parts))).toBe('{shop}save {shop}b {shop}c {shop}a');
    expect(namesOf(await requestFor({ a: [1, 2], b: 2, c: 3 }, parts))).toBe(
      '{shop}save {shop}a {shop}b {shop}c {shop}a',
    );
  });

  test('makes null nil where that is allowed, and else leaves an optional element out', async () => {
    expect(bodyOf(await requestFor({ note: null, card: null, cash: '1' }))).toMatch(
      /^<save [^>]*><cash>1<\/cash><note xsi:nil="true" [^>]*\/><\/save>$/,
    );
  });

  test.each([
    ['names', { '@xsi:type': 'Company', mail: 'm' }, 'Company'],
    ['names with a prefix', { '@xmlns:m': 'urn:model', '@xsi:type': 'm:Person', mail: 'm' }, 'Person'],
    ['implies', { born: WHEN, name: 'Ann' }, 'Person'],
  ])('gets the derived type that it %s', async (_, party, name) => {
    const text = bodyOf(await requestFor({ party }));
    const [, prefix] = new RegExp(`<party [^>]*xsi:type="(\\w+):${name}"`).exec(text);
    expect(text).toContain(`xmlns:${prefix}="urn:model"`);
  });

  test('fills a wildcard with the fields that the schema leaves open', async () => {
    const record = type(
      'sObject',
      sequence(`${field('type')}<x:any namespace="##targetNamespace" processContents="lax" ${MANY}/>`),
    );
    const types = schema(save(sequence(field('sObjects', 'm:sObject')))) + schema(record, 'urn:model');
    expect(
      namesOf(await requestFor({ sObjects: { Name: 'Acme', Phone: '1', type: 'Account' } }, { types })),
    ).toBe('{shop}save {shop}sObjects {model}type {model}Name {model}Phone');
    expect(namesOf(await requestFor({ sObjects: { Parent: { Ext__c: 7 } } }, { types }))).toBe(
      '{shop}save {shop}sObjects {model}Parent {model}Ext__c',
    );
  });

  test('takes no Date for a number', async () => {
    const { broker } = await shop(holding(field('count', 'x:int')));
    await expect(broker.send('erp', { count: WHEN })).rejects.toMatchObject(refusal('xs:int'));
  });

  test("needs a namespace for a wildcard that takes only other schemas' elements", async () => {
    const { broker, requestFor } = await shop(holding(`${field('sku')}<x:any namespace="##other" ${MANY}/>`));
    expect(namesOf(await requestFor({ '{urn:x}extra': 1, sku: 'A' }))).toBe('{shop}save {shop}sku {x}extra');
    await expect(broker.send('erp', { skuu: 'A' })).rejects.toMatchObject(refusal('Did you mean "sku"?'));
  });

  test('may have text among its elements, if the content is mixed', async () => {
    const types = schema(save(sequence(field('b'))).replace('<x:complexType', '<x:complexType mixed="true"'));
    expect(bodyOf(await requestFor({ '#text': 'a<', b: 1 }, { types }))).toContain('>a&lt;<b>1</b></save>');
    expect(bodyOf(await requestFor({ b: 'Dear', '#text': ' Sir' }, { types }))).toContain(
      '"><b>Dear</b> Sir</save>',
    );
  });

  test.each([
    [
      { item: [{ sku: 'A' }, { sku: 'B', cuont: 2 }] },
      'unknown field at "item[1].cuont". Did you mean "count"?',
    ],
    [{ item: { unit: 'kg' } }, 'Did you mean "@unit"?'],
    [{ item: { '@weight': 1 } }, 'unknown field at "item.@weight"'],
    [{ item: 'A1' }, 'text at "item", which takes an object'],
    [{ item: { sku: { id: 1 } } }, 'an object at "item.sku", which takes an xs:string'],
    [{ item: { sku: ['A', 'B'] } }, 'an array at "item.sku", which takes one value'],
    [{ item: { sku: [['A', 'B']] } }, 'an array at "item.sku", which takes one value'],
    [{ item: { sku: null } }, 'null at "item.sku"'],
    [{ item: { '#text': 'A' } }, 'text at "item", where the schema has only elements'],
    [{ item: { count: 1.5 } }, '1.5 at "item.count", which takes an xs:int'],
    [{ item: { count: Number.NaN } }, 'at "item.count", which takes an xs:int'],
    [{ item: { count: Buffer.from('1') } }, 'bytes at "item.count"'],
    [{ item: { sku: { '#base64': '!!' } } }, 'bytes at "item.sku" that are not valid'],
    [{ item: { '@xmlns:s': 'urn:shop', 's:sku': 'A' } }, 'wrong namespace. The schema has "urn:model"'],
    [{ card: '1', cash: '2' }, 'both "card" and "cash"'],
    [{ party: { mail: 'm' } }, 'needs "@xsi:type", with one of: Person, Company'],
    [{ party: { '@xsi:type': 'Persn' } }, 'Did you mean "Person"?'],
    [{ party: { born: WHEN, nmae: 'Ann' } }, 'unknown field at "party.nmae"'],
    [{ party: { born: new Date('never') } }, 'a Date that is not valid'],
    [{ item: new Map() }, 'a Map'],
  ])('%j is refused at send', async (body, text) => {
    const { broker } = await shop();
    await expect(broker.send('erp', body)).rejects.toMatchObject(refusal(text));
    expect((await broker.list()).items).toEqual([]);
  });
});

describe('a value', () => {
  test.each([
    ['decimal', 2.5e-7, '0.00000025'],
    ['decimal', -1.5e21, '-1500000000000000000000'],
    ['long', 2n ** 63n - 1n, '9223372036854775807'],
    ['double', 2.5e-7, '2.5e-7'],
    ['double', Number.NEGATIVE_INFINITY, '-INF'],
    ['float', Number.NaN, 'NaN'],
    ['dateTime', WHEN, '2026-03-04T05:06:07.089Z'],
    ['date', WHEN, '2026-03-04'],
    ['date', '2026-03-04+02:00', '2026-03-04+02:00'],
    ['time', WHEN, '05:06:07.089Z'],
    ['gYearMonth', WHEN, '2026-03'],
    ['base64Binary', new Uint8Array([0, 111, 107]).subarray(1), 'b2s='],
    ['base64Binary', Buffer.from('ok').toJSON(), 'b2s='],
    ['hexBinary', Buffer.from('ok'), '6F6B'],
    ['NMTOKENS', ['a', 'b'], 'a b'],
  ])('of type %s, %s, is written as %s', async (name, v, text) => {
    expect(textsOf(await requestFor({ v }, holding(field('v', `x:${name}`))), 'v')).toEqual([text]);
  });

  test('beyond 2^53 is refused as an integer if JavaScript may have rounded it', async () => {
    const erp = await receiver(() => result());
    const { url, post, broker } = await serve({
      erp: soap({ url: erp.url, wsdl: wsdlFile(holding(field('n', 'x:long'))) }),
    });
    const client = connect({ url, token: TOKEN });
    onTestFinished(() => client.close());
    for (const sender of [broker, client])
      for (const n of [2 ** 53, -(2 ** 60)])
        await expect(sender.send('erp', { n })).rejects.toMatchObject(refusal('give a bigint or a string'));
    await broker.call('erp', { n: Number.MAX_SAFE_INTEGER });
    await post('/destinations/erp/messages?wait=true', '{"n":9007199254740994}', {
      'content-type': 'application/json',
    });
    expect(erp.requests.flatMap((each) => textsOf(each, 'n'))).toEqual([
      '9007199254740991',
      '9007199254740994',
    ]);
  });

  test('is written sensibly without a WSDL', async () => {
    const v = [1e-7, 10n ** 20n, WHEN, Buffer.from('ok'), Number.POSITIVE_INFINITY];
    expect(textsOf(await (await service()).requestFor({ save: { v } }), 'v')).toEqual([
      '0.0000001',
      '100000000000000000000',
      '2026-03-04T05:06:07.089Z',
      'b2s=',
      'INF',
    ]);
  });

  test('that is long stays whole', async () => {
    const [text, bytes] = [`x${'😀<'.repeat(400_000)}`, Buffer.alloc(100_001, 'abcdefg')];
    const request = await requestFor({ text, bytes }, holding(field('text') + field('bytes', 'x:hexBinary')));
    expect(textsOf(request, 'text')[0] === text).toBe(true);
    expect(Buffer.from(textsOf(request, 'bytes')[0], 'hex').equals(bytes)).toBe(true);
  });

  test('is the same from the client as from code, and is stored in a form that can be sent again', async () => {
    const erp = await receiver(() => result());
    const fields =
      field('n', 'x:long') + field('f', 'x:float') + field('on', 'x:date') + field('b', 'x:hexBinary', MANY);
    const { url, post } = await serve({
      erp: soap({ url: erp.url, wsdl: wsdlFile(holding(fields)) }),
      own: handler(() => {}),
    });
    const client = connect({ url, token: TOKEN });
    onTestFinished(() => client.close());
    const b = [Buffer.from('ok'), new Uint8Array([1])];
    const { id } = await client.send('erp', { b, on: WHEN, f: Number.NaN, n: 2n ** 60n });
    await client.settled(id);
    const { body } = await client.get(id);
    expect(body.b).toEqual([{ '#base64': 'b2s=' }, { '#base64': 'AQ==' }]);
    await post('/destinations/erp/messages?wait=true', body, { 'content-type': 'application/json' });
    const expected =
      '<save xmlns="urn:shop"><n>1152921504606846976</n><f>NaN</f><on>2026-03-04</on><b>6F6B</b><b>01</b></save>';
    expect(erp.requests.map(bodyOf)).toEqual([expected, expected]);

    await expect(client.send('erp', { no: 1 })).rejects.toMatchObject(refusal('unknown field at "no"'));
    await expect(client.send('own', { n: 1n })).rejects.toMatchObject(refusal('BigInt'));
    const other = { b, f: Number.NaN, set: new Set([1]) };
    expect((await client.get((await client.send('own', other)).id)).body).toEqual(
      JSON.parse(JSON.stringify(other)),
    );
  });
});

describe("a message's parts", () => {
  const session = `<x:element name="Session"><x:complexType>${sequence(field('locale') + field('password'))}</x:complexType></x:element>`;
  const withHeader = {
    types: schema(session + save(sequence(field('sku')))),
    parts: '<part name="h" element="s:Session"/><part name="p" element="s:save"/>',
    input: '<soap:header message="s:In" part="h" use="literal"/><soap:body use="literal"/>',
  };

  test.each(['1.1', '1.2'])('go to the Header and to the Body, in SOAP %s', async (soapVersion) => {
    const wsdl = join(tempFolder(), 'shop.wsdl');
    writeFileSync(
      wsdl,
      wsdlText(withHeader).replace('wsdl/soap/', soapVersion === '1.1' ? '$&' : 'wsdl/soap12/'),
    );
    const request = await (await service({ wsdl, addressing: false })).requestFor({
      sku: 'A',
      Session: { locale: 'de' },
    });
    expect([namesOf(request, 'Header'), namesOf(request)]).toEqual([
      '{shop}Session {shop}locale',
      '{shop}save {shop}sku',
    ]);
    expect(request.body.includes('schemas.xmlsoap.org/soap/envelope')).toBe(soapVersion === '1.1');
  });

  test('refuse a misspelt one in soapHeaders', async () => {
    const erp = soap({ wsdl: wsdlFile(withHeader), url: 'http://127.0.0.1/', soapHeaders: { Sesion: {} } });
    await expect(open({ erp })).rejects.toThrow('Did you mean "Session"?');
  });

  test('never get a password stored with a header', async () => {
    const { broker } = await shop(withHeader);
    await expect(broker.send('erp', { Session: { password: 'p' } })).rejects.toMatchObject(
      refusal('soapHeaders'),
    );
  });

  test.each([
    ['none', '', {}, ''],
    ['one of a simple type', '<part name="p" element="s:sku"/>', { sku: 'A' }, '{shop}sku'],
    [
      'two',
      '<part name="a" element="s:account"/><part name="b" element="s:sku"/>',
      { sku: 'A', account: 7 },
      '{shop}account {shop}sku',
    ],
  ])('may be %s', async (_, parts, body, names) => {
    expect(namesOf(await requestFor(body, { types: schema(field('account') + field('sku')), parts }))).toBe(
      names,
    );
  });

  const rpc = (use) => ({
    style: 'rpc',
    input: `<soap:body use="${use}" namespace="urn:rpc"/>`,
    parts: '<part name="id" type="x:int"/><part name="tags" type="s:Tags"/>',
    types: schema(
      type(
        'Tags',
        use === 'literal'
          ? sequence(field('tag', 'x:string', MANY))
          : `<x:complexContent xmlns:e="http://schemas.xmlsoap.org/soap/encoding/" xmlns:w="http://schemas.xmlsoap.org/wsdl/">
              <x:restriction base="e:Array"><x:attribute ref="e:arrayType" w:arrayType="x:string[]"/></x:restriction></x:complexContent>`,
      ),
    ),
  });

  test('are wrapped in the rpc style', async () => {
    expect(namesOf(await requestFor({ tags: { tag: ['a'] }, id: 1 }, rpc('literal')))).toBe(
      '{rpc}save {}id {}tags {shop}tag',
    );
  });

  test('name their types if they are encoded', async () => {
    const text = bodyOf(await requestFor({ tags: ['a', 'b'], id: 1 }, rpc('encoded')));
    expect(text).toContain('soap:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"');
    expect(text).toMatch(
      /<id xsi:type="xsd:int">1<\/id><tags xsi:type="\w+:Tags" soapenc:arrayType="xsd:string\[2\]"><item xsi:type="xsd:string">a</,
    );
  });
});

describe("SAP's key", () => {
  const header = type(
    'Header',
    sequence(['ID', 'Origin', 'UUID', 'ReferenceID'].map((name) => field(name)).join('')),
  );
  const types =
    schema(save(sequence(field('MessageHeader', 'm:Header') + field('sku')))) + schema(header, 'urn:model');

  test.each([
    [undefined, '{model}UUID'],
    [{}, '{model}UUID'],
    [{ UUID: 'mine' }, '{model}UUID'],
    [{ ReferenceID: 1, Origin: 2, ID: 3 }, '{model}ID {model}Origin {model}UUID {model}ReferenceID'],
  ])('goes where the schema has it, in the header %j', async (MessageHeader, names) => {
    const request = await (await shop({ types }, { keyPlacement: 'sap-body' })).requestFor({
      sku: 'A',
      MessageHeader,
    });
    expect(namesOf(request)).toBe(`{shop}save {shop}MessageHeader ${names} {shop}sku`);
  });
});

describe('with the WSDL at a URL', () => {
  const [right, wrong] = [{ item: { count: 5, sku: 'A1' } }, { item: { cuont: 5 } }];

  async function hosted(answer) {
    const [erp, host] = [await receiver(() => result()), await receiver(answer)];
    const retry = { delayMs: 1, attempts: 1000 };
    return { erp, broker: await open({ erp: soap({ url: erp.url, wsdl: host.url, retry }) }) };
  }

  test('even the first wrong object is refused, and the others keep their order', async () => {
    const { broker } = await hosted(() => xml(wsdlText(SHOP)));
    const [first, second, third] = await Promise.allSettled(
      [wrong, right, '<save/>'].map((body) => broker.send('erp', body)),
    );
    expect(first.reason).toMatchObject(refusal('"item.cuont"'));
    const { items } = await broker.list({ order: 'oldest' });
    expect(items.map(({ id }) => id)).toEqual([second.value.id, third.value.id]);
  });

  test('objects are accepted through an outage, and a wrong one then faults without leaving', async () => {
    let answer: unknown = 503;
    const { erp, broker } = await hosted(() => answer);
    const receipts = [await broker.send('erp', wrong), await broker.send('erp', right)];
    answer = xml(wsdlText(SHOP));
    expect(await Promise.all(receipts.map(({ id }) => broker.settled(id)))).toMatchObject([
      {
        state: 'faulted',
        body: wrong,
        fault: { code: 'invalid_body', reason: expect.stringContaining('"item.cuont"') },
      },
      { state: 'delivered', body: right },
    ]);
    expect(erp.requests.map((each) => namesOf(each))).toEqual([
      '{shop}save {shop}item {model}sku {model}count',
    ]);
  });
});

test('an object that was stored unchecked by an earlier release leaves with all its fields', async () => {
  const path = tempFolder();
  const before = await open({ erp: handler(() => {}) }, { path });
  await before.destination('erp').pause();
  const { id } = await before.send('erp', {
    legacy: 1,
    note: { deep: 1 },
    cash: 1,
    card: 2,
    item: { count: 1.5, sku: 'A' },
  });
  await before.send('erp', { 'old:save': { '@xmlns:old': 'urn:old', sku: 1 } });
  await before.close();

  const { erp, broker } = await service({ wsdl: wsdlFile(SHOP) }, undefined, { path });
  await broker.destination('erp').resume();
  expect((await broker.settled(id)).state).toBe('delivered');
  await broker.idle();
  expect(erp.requests.map((each) => namesOf(each)).sort()).toEqual([
    '{old}save {}sku',
    '{shop}save {shop}item {model}sku {model}count {shop}card {shop}cash {shop}note {shop}deep {shop}legacy',
  ]);
});

test.each([
  ['many elements', { a: { b: Array(200_000).fill(1) } }],
  ['a long text', { a: '<'.repeat(1_000_000) }],
  ['a long attribute', { a: { '@b': '"'.repeat(1_000_000) } }],
  ['a long list', { a: { '@b': Array(200_000).fill(1) } }],
  ['many empty arrays', { a: { b: Array(200_000).fill([]) } }],
])('an object of %s is written in many steps', (_, body) => {
  expect([...xmlOf(toPayload(body), undefined)].length).toBeGreaterThan(25);
});

test('objects that are sent together each leave as themselves, however many they are', async () => {
  const { erp, broker } = await shop();
  const notes = Array.from({ length: 300 }, (_, n) => String(100 + (n % 200)));
  await broker.sendMany(notes.map((note) => ({ destination: 'erp', body: { note } })));
  await broker.idle();
  expect(erp.requests.flatMap((each) => textsOf(each, 'note')).sort()).toEqual(notes.sort());
});

test('an object may have 10,000 keys, and no more', async () => {
  const { broker } = await service();
  const withKeys = (length) => ({ a: Object.fromEntries(Array.from({ length }, (_, n) => [`k${n}`, 1])) });
  await broker.call('erp', withKeys(10_000));
  await expect(broker.send('erp', withKeys(10_001))).rejects.toMatchObject({ code: 'limit_exceeded' });
});
