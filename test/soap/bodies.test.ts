import { describe, expect, test } from 'vitest';
import {
  ACTION,
  bodyOf,
  elementsOf,
  envelope,
  SOAP11,
  SOAP12,
  service,
  submit,
  textsOf,
  WSA,
  WSA2004,
  WSSE,
} from './service.js';

/** All that a parser and a serialiser would change between them. */
const AWKWARD = `<o:submit  xmlns:o='urn:orders' note = "a>b">\r\n\t<!-- <Body> 😀 --><id>0000012345</id><e/><f></f>
  <![CDATA[<&>]]>&#65;&amp;&apos; $&amp; $1 <constructor>33.00</constructor></o:submit >`;

describe('payload XML', () => {
  test('goes into a SOAP 1.1 envelope unchanged, with the action in quotes', async () => {
    const request = await (await service()).requestFor(AWKWARD);
    expect(bodyOf(request)).toBe(AWKWARD);
    expect(elementsOf(request.body)[0]).toMatchObject({ uri: SOAP11, local: 'Envelope' });
    expect(request.method).toBe('POST');
    expect(request.headers).toMatchObject({
      'content-type': 'text/xml; charset=utf-8',
      soapaction: `"${ACTION}"`,
    });
  });

  test('has its action in the content type in SOAP 1.2', async () => {
    const { body, headers } = await (await service({ soapVersion: '1.2' })).requestFor(submit());
    expect(elementsOf(body)[0].uri).toBe(SOAP12);
    expect(headers['content-type']).toBe(`application/soap+xml; charset=utf-8; action="${ACTION}"`);
    expect(headers).not.toHaveProperty('soapaction');
  });

  test('has an empty SOAPAction if there is no action', async () => {
    const { headers } = await (await service({ action: undefined })).requestFor(submit());
    expect(headers.soapaction).toBe('""');
  });

  test('loses its declaration, even one that a template literal has indented', async () => {
    const request = await (await service()).requestFor(`\n  <?xml version="1.0"?>\n${submit()}`);
    expect(bodyOf(request)).toBe(submit());
  });
});

describe('a whole envelope', () => {
  const tenant = '<t:Tenant xmlns:t="urn:t" e:mustUnderstand="1">😀\r\n007</t:Tenant>';
  const ownAddressing = (namespace) =>
    ['Action', 'MessageID', 'To', 'ReplyTo']
      .map((name) => `<${name} xmlns="${namespace}">urn:mine</${name}>`)
      .join('');

  test('keeps its headers and its body as they are', async () => {
    const request = await (await service()).requestFor(envelope(AWKWARD, tenant));
    expect(request.body).toContain(`${tenant}</e:Header><e:Body>${AWKWARD}</e:Body></e:Envelope>`);
    expect(textsOf(request, 'Envelope')).toHaveLength(1);
  });

  test.each([
    ['no Header', envelope(submit())],
    ['an empty Header', envelope(submit()).replace('<e:Body>', '<e:Header /><e:Body>')],
    ['a default namespace', `<Envelope xmlns="${SOAP11}"><Body><a xmlns=""/></Body></Envelope>`],
  ])('with %s gets one Header, before its Body', async (_, given) => {
    const { body } = await (await service()).requestFor(given);
    const own = elementsOf(body).filter(({ uri }) => uri === SOAP11);
    expect(own.map(({ path }) => path)).toEqual(['Envelope', 'Envelope/Header', 'Envelope/Body']);
  });

  test.each([WSA, WSA2004])(
    'never has an addressing header twice, if its own are in %s',
    async (namespace) => {
      const request = await (await service()).requestFor(
        envelope(submit(), tenant + ownAddressing(namespace)),
      );
      for (const name of ['Action', 'MessageID', 'To', 'ReplyTo', 'Tenant'])
        expect(textsOf(request, name)).toHaveLength(1);
      expect(request.body).not.toContain('urn:mine');
    },
  );

  test('gives its own action to a destination that has none', async () => {
    const { requestFor } = await service({ action: undefined });
    const request = await requestFor(envelope(submit(), ownAddressing(WSA)));
    expect(request.headers.soapaction).toBe('"urn:mine"');
    expect(textsOf(request, 'Action', WSA)).toEqual(['urn:mine']);
  });

  test('is left whole when addressing is off', async () => {
    const given = envelope(AWKWARD, ownAddressing(WSA));
    const { body } = await (await service({ addressing: false })).requestFor(given);
    expect(body.replace(/^<\?xml.*?\?>/, '')).toBe(given);
  });

  test.each([
    [undefined, SOAP12, /^application\/soap\+xml/],
    ['1.1', SOAP11, /^text\/xml/],
  ])('in SOAP 1.2, with soapVersion %s, leaves as %s', async (soapVersion, namespace, type) => {
    const { body, headers } = await (await service({ soapVersion })).requestFor(
      envelope(submit(), '', SOAP12),
    );
    expect(elementsOf(body).find(({ local }) => local === 'Body').uri).toBe(namespace);
    expect(headers['content-type']).toMatch(type);
  });
});

describe('a plain object', () => {
  const submitted = (fields) => ({ 'o:submit': { '@xmlns:o': 'urn:orders', ...fields } });

  test('becomes elements, attributes, repeats and nil, in its own order', async () => {
    const fields = { id: '007', item: [{ '@n': 1, '#text': 'a' }, true], left: undefined, gone: null };
    expect(bodyOf(await (await service()).requestFor(submitted(fields)))).toBe(
      submit(
        '<id>007</id><item n="1">a</item><item>true</item>' +
          '<gone xsi:nil="true" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"/>',
      ),
    );
  });

  test('has values that stay text, whatever they hold', async () => {
    const text = '</id><admin>&amp; ]]> "\r\n';
    const request = await (await service()).requestFor(submitted({ '@note': text, id: text }));
    expect(textsOf(request, 'id')).toEqual([text]);
    expect(textsOf(request, 'admin')).toEqual([]);
  });

  test('that spells out an envelope never has our headers twice', async () => {
    const request = await (await service()).requestFor({
      'e:Envelope': {
        '@xmlns:e': SOAP11,
        'e:Header': { MessageID: { '@xmlns': WSA, '#text': 'urn:mine' } },
        'e:Body': submitted({ id: 1 }),
      },
    });
    expect(textsOf(request, 'MessageID')).toEqual([expect.stringMatching(/^urn:uuid:/)]);
  });
});

describe('encodings', () => {
  const text = submit('<id>Größe</id>');
  const declared = (encoding) => `<?xml version="1.0" encoding="${encoding}"?>${text}`;
  const utf16 = () => Buffer.from(`\uFEFF${declared('UTF-16')}`, 'utf16le');
  const headed = envelope(text, `<MessageID xmlns="${WSA}">urn:mine</MessageID>`);

  test.each([
    ['UTF-8 with a BOM', Buffer.from(`\uFEFF${text}`)],
    ['a string with a BOM', `\uFEFF${declared('UTF-8')}`],
    ['ISO-8859-1', Buffer.from(declared('ISO-8859-1'), 'latin1')],
    ['UTF-16LE', utf16()],
    ['UTF-16BE', utf16().swap16()],
    ['a string that declares ISO-8859-1', declared('ISO-8859-1')],
    ['UTF-8 that declares UTF-16', Buffer.from(declared('utf-16'))],
    [
      'an ISO-8859-1 envelope that loses a header',
      Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${headed}`, 'latin1'),
    ],
  ])('%s leaves as UTF-8, and says so', async (_, body) => {
    const request = await (await service()).requestFor(body);
    expect(bodyOf(request)).toBe(text);
    expect(request.body.match(/<\?xml.*?\?>/g)).toEqual(['<?xml version="1.0" encoding="UTF-8"?>']);
  });

  test('a replacement character that the user wrote is not taken for damage', async () => {
    const request = await (await service()).requestFor(Buffer.from(submit('<id>\uFFFD</id>')));
    expect(textsOf(request, 'id')).toEqual(['\uFFFD']);
  });
});

test.each([
  ['a mismatched tag', '<a>\n  <b></c>\n</a>', /line 2, column 9/],
  ['XML that is cut short', '<a>\n<b>1</b>', /line 2, column 8: unclosed tag/],
  ['a bare ampersand', '<a>\nR&D</a>', /line 2, column \d+/],
  ['two roots', '<a/><b/>', /line 1, column \d+/],
  ['an undeclared prefix', '<o:a/>', /line 1, column \d+: unbound namespace prefix/],
  ['a mistake late in an envelope', envelope(submit('<id>1</id>\n\n<b>')), /line 3, column \d+/],
  [
    'bytes that are not in their encoding',
    Buffer.from('<a>\n<b>Müller</b></a>', 'latin1'),
    /encoding at line 2, column 5/,
  ],
  ['a DOCTYPE', '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', /DOCTYPE/],
  ['an envelope with no Body', `<e:Envelope xmlns:e="${SOAP11}"/>`, /no Body/],
  ['credentials of its own', envelope(submit(), `<Security xmlns="${WSSE}"/>`), /wsSecurity option/],
  [
    'credentials in an object',
    { Envelope: { '@xmlns': SOAP11, Header: { Security: { '@xmlns': WSSE } }, Body: {} } },
    /wsSecurity option/,
  ],
  ['plain text', 'hello', /must be XML/],
  ['nothing', '', /must be XML/],
  ['an array', [{ a: 1 }], /plain object/],
  ['an object with two roots', { a: 1, b: 2 }, /one key/],
  ['a key that is no XML name', { a: { 'b><c': 1 } }, /not a name/],
  ['a key with an undeclared prefix', { 'o:a': 1 }, /prefix/],
  ['a character that XML cannot carry', { a: '\u0000' }, /cannot carry/],
])('send refuses %s, and stores nothing', async (_, body, message) => {
  const { broker } = await service();
  await expect(broker.send('erp', body)).rejects.toMatchObject({
    code: 'invalid_body',
    message: expect.stringMatching(message),
  });
  expect((await broker.list()).items).toEqual([]);
});

test('XML may be 100 elements deep, and no deeper', async () => {
  const { broker, settle } = await service();
  const nested = (depth) => '<a>'.repeat(depth) + '</a>'.repeat(depth);
  expect((await settle(nested(100))).state).toBe('delivered');
  await expect(broker.send('erp', nested(101))).rejects.toMatchObject({ code: 'limit_exceeded' });
});

test.each([
  ['character references', SOAP12.replaceAll('/', '&#x2F;')],
  ['blank space around it', `\n  ${SOAP12} `],
])('an envelope whose namespace is written with %s is converted to the other version', async (_, written) => {
  const { erp, settle } = await service({ soapVersion: '1.1', retry: false });
  expect((await settle(envelope(submit(), '', written))).attempts).toMatchObject([{ outcome: 'success' }]);
  expect(elementsOf(erp.requests[0].body)[0]).toMatchObject({ uri: SOAP11, local: 'Envelope' });
});
