import fc from 'fast-check';
import { expect, test } from 'vitest';
import { soap } from '../../src/index.js';
import { submit } from '../../src/input/submission.js';
import { RawBody } from '../../src/model/payload.js';
import { finishNow } from '../../src/model/work.js';
import { findEnvelope, openEnvelope } from '../../src/server/open-envelope.js';
import { xmlOf } from '../../src/transports/soap/body.js';
import { composeRequest } from '../../src/transports/soap/envelope.js';
import { ADDRESSING, SOAP, WSS } from '../../src/xml/namespaces.js';
import { outline } from '../../src/xml/outline.js';
import { treeOf, XML_TOKENS, xml, xmlContent } from './documents.js';
import { forAll, madeOf, mutated, orRefused, REFUSED } from './fuzz.js';

const KEY = '0b9f6c1e-7d52-4a38-9c41-5e2f8a7b3d60';
const version = fc.constantFrom('1.1', '1.2');
const prolog = fc.constantFrom(
  '',
  '\uFEFF',
  '\n <?xml version="1.0"?>',
  '<?xml version="1.0" encoding="latin1"?>\r\n<!-- 😀 -->',
);
const SECURITY = `<w:Security xmlns:w="${WSS}wssecurity-secext-1.0.xsd">hunter2</w:Security>`;
const headers = madeOf(
  [
    '\r\n',
    '<own xmlns="urn:own">😀</own>',
    ...['MessageID', 'Action'].map((name) => `<${name} xmlns="${ADDRESSING['1.0']}">urn:old</${name}>`),
  ],
  4,
);

const envelopeOf = (payload) =>
  fc
    .tuple(version, fc.constantFrom('s:', 'soap:', ''), fc.option(headers), fc.boolean(), payload)
    .map(([version, prefix, headers, repeats, payload]) => {
      const declaration = ` xmlns${prefix && `:${prefix.slice(0, -1)}`}="${SOAP[version]}"`;
      const wrap = (name, content) =>
        `<${prefix}${name}${repeats ? declaration : ''}${content ? `>${content}</${prefix}${name}>` : '/>'}`;
      return `<${prefix}Envelope${declaration}>${headers === null ? '' : wrap('Header', headers)}${wrap('Body', payload)}</${prefix}Envelope>`;
    });
const bodyOf = (payload) =>
  fc.tuple(prolog, fc.oneof(payload, envelopeOf(payload))).map((parts) => parts.join(''));

const erp = soap({ url: 'http://127.0.0.1/' });

/** What the receiver would be sent. */
function requestFor(body, soapVersion = undefined, keyPlacement = 'addressing') {
  const { payload } = submit('erp', erp, body, {}, 0);
  const letter = {
    xml: finishNow(xmlOf(payload, undefined)),
    to: 'http://127.0.0.1/?a&b',
    key: KEY,
    keyPlacement,
  };
  return String(
    finishNow(composeRequest(letter, { soapVersion, action: 'urn:new' }, { addressing: '1.0', keyPlacement }))
      .body,
  );
}

const withPayload = (payloads) =>
  payloads.chain((payload) => fc.tuple(fc.constant(payload), bodyOf(fc.constant(payload))));

test('an outline marks where the payload and each header lie', () =>
  forAll([withPayload(xml)], ([payload, body]) => {
    const found = outline(body);
    expect(body.slice(found.payload.start).startsWith(payload)).toBe(true);
    for (const { start, end, local, text } of found.header?.children ?? [])
      expect(treeOf(body.slice(start, end))).toMatchObject({ local, text });
  }));

test("a request is an envelope of the wanted version, with the user's XML unchanged and one of each of our headers", () =>
  forAll([withPayload(xml), version], ([payload, body], version) => {
    const request = requestFor(body, version);
    expect(request).toContain(payload);
    expect(request).not.toMatch(/urn:old/);
    expect(request.split('urn:own').length).toBe(body.split('urn:own').length);
    const { uri, children } = treeOf(request);
    expect([uri, ...children.map(({ uri, local }) => uri + local)]).toEqual(
      ['', 'Header', 'Body'].map((local) => SOAP[version] + local),
    );
    expect(children[0].children.map(({ local }) => local).filter((local) => local !== 'own')).toEqual([
      'Action',
      'MessageID',
      'To',
      'ReplyTo',
    ]);
  }));

test("the key goes into SAP's message header once, in the namespace of its neighbours", () => {
  const child = (local) =>
    fc.constantFrom(
      '',
      `<p:${local}>1</p:${local}>`,
      `<q:${local} xmlns:q="urn:p"/>`,
      `<${local} xmlns="urn:p">1</${local}>`,
    );
  const payload = fc
    .tuple(child('ID'), child('UUID'), xmlContent)
    .map(
      ([id, uuid, rest]) =>
        `<root xmlns:p="urn:p"><p:MessageHeader>${id}${uuid}</p:MessageHeader>${rest}</root>`,
    );
  forAll([bodyOf(payload)], (body) => {
    const { children } = treeOf(requestFor(body, undefined, 'sap-body')).children[1].children[0].children[0];
    expect(children.filter(({ local }) => local !== 'ID')).toMatchObject([
      { uri: 'urn:p', local: 'UUID', text: KEY },
    ]);
  });
});

test('a mangled body is refused at send, or leaves well-formed', () =>
  forAll(
    [mutated(bodyOf(xml), XML_TOKENS), version, fc.constantFrom('sap-body', 'sap-header')],
    (body, version, placement) => {
      if (orRefused(['invalid_body'], () => submit('erp', erp, body, {}, 0)) === REFUSED) return;
      expect(treeOf(requestFor(body, version, placement))).toMatchObject({
        uri: SOAP[version],
        local: 'Envelope',
      });
    },
  ));

test('characters that only XML 1.1 allows are refused, since a request leaves as 1.0', () =>
  expect(orRefused(['invalid_body'], () => requestFor('<?xml version="1.1"?><a>&#1;</a>'))).toBe(REFUSED));

test('credentials are refused at send and dropped from a SOAP sender, in whichever Header they are', () =>
  forAll([headers, headers, headers, xml], (first, before, after, payload) => {
    const both = `<s:Header>${first}</s:Header><s:Header>${before}${SECURITY}${after}</s:Header>`;
    const body = `<s:Envelope xmlns:s="${SOAP['1.1']}">${both}<s:Body>${payload}</s:Body></s:Envelope>`;
    expect(() => requestFor(body)).toThrow(/wsSecurity/);
    const raw = new RawBody(Buffer.from(body));
    const request = requestFor(finishNow(openEnvelope(raw, finishNow(findEnvelope(raw)))));
    expect(request).toContain(payload);
    expect(request).not.toContain('hunter2');
  }));
