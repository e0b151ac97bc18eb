import { gzipSync } from 'node:zlib';
import express from 'express';
import { describe, expect, test } from 'vitest';
import { soap } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { inTurn, sendAndSettle } from '../support/steps.js';
import { post, service, wrappers } from './wrappers.js';

const SOAP = {
  1.1: 'http://schemas.xmlsoap.org/soap/envelope/',
  1.2: 'http://www.w3.org/2003/05/soap-envelope',
};
const HEADERS = {
  1.1: { 'content-type': 'text/xml', soapaction: '""' },
  1.2: { 'content-type': 'application/soap+xml' },
};

const envelope = (header, body, version = '1.1') =>
  `<s:Envelope xmlns:s="${SOAP[version]}"><s:Header>${header}</s:Header><s:Body>${body}</s:Body></s:Envelope>`;
const messageId = (id) => `<a:MessageID xmlns:a="http://www.w3.org/2005/08/addressing">${id}</a:MessageID>`;
const uuid = (digit) => `0000000${digit}-aaaa-4bbb-8ccc-dddddddddddd`;

/** SAP's runtime may make a new MessageID for each attempt, beside the id that stays. */
const placements = {
  'wsa:MessageID': (id) => envelope(messageId(`urn:uuid:${id}`), '<order/>'),
  'MessageHeader/UUID': (id, attempt) =>
    envelope(
      messageId(attempt),
      `<order><MessageHeader><ID>1</ID><UUID>${id}</UUID></MessageHeader></order>`,
    ),
  "SAP's messageId": (id, attempt) =>
    envelope(
      `${messageId(attempt)}<messageId xmlns="http://www.sap.com/webas/640/soap/features/messageId/">uuid:${id}</messageId>`,
      '<order/>',
    ),
};

describe.each(Object.entries(wrappers))('%s', (_, wrap) => {
  test.each(Object.entries(placements))('a repeat is known by %s', async (_, compose) => {
    const { url, bodies } = await service(wrap);
    const texts = [];
    for (const [attempt, id] of [uuid(1), uuid(1), uuid(2)].entries())
      texts.push((await post(url, HEADERS[1.1], compose(id, attempt))).text);
    expect(texts).toEqual(['run 1', 'run 1', 'run 2']);
    expect(String(bodies[0])).toBe(compose(uuid(1), 0));
  });

  test.each([
    ['<faultcode>s:Client</faultcode>', 500, 1],
    ['<faultcode>OutOfStock</faultcode>', 500, 1],
    ['<faultcode>s:Server</faultcode>', 500, 2],
    ['<faultcode>s:Server.Database</faultcode>', 500, 2],
    ['<s:Code><s:Value>s:Receiver</s:Value></s:Code>', 500, 2],
    ['<faultcode>s:Client</faultcode>', 503, 2],
  ])('a fault with %s and status %i runs the handler %i times', async (code, status, runs) => {
    const fault = envelope('', `<s:Fault>${code}</s:Fault>`);
    const { url, bodies } = await service(wrap, { answer: () => ({ status, body: fault }) });
    const send = () => post(url, HEADERS[1.1], envelope(messageId('k'), '<order/>'));
    for (const reply of [await send(), await send()]) expect(reply).toMatchObject({ status, text: fault });
    expect(bodies).toHaveLength(runs);
  });

  test('a repeat is known in a compressed envelope', async () => {
    const { url, bodies } = await service(wrap);
    const headers = { ...HEADERS[1.1], 'content-encoding': 'gzip' };
    for (const level of [1, 9])
      expect((await post(url, headers, gzipSync(envelope(messageId('k'), '<order/>'), { level }))).text).toBe(
        'run 1',
      );
    expect(bodies).toHaveLength(1);
  });

  test('a repeat is known in a multipart request, whose attachments count and whose boundary does not', async () => {
    const { url } = await service(wrap);
    const send = async (boundary, attachment) => {
      const headers = { ...HEADERS[1.1], 'content-type': `multipart/related; boundary=${boundary}` };
      const lines = [
        ...[`--${boundary}`, 'Content-Type: application/xop+xml; type="text/xml"', ''],
        envelope(messageId('k'), '<order/>'),
        ...[`--${boundary}`, 'Content-ID: <scan>', '', attachment, `--${boundary}--`],
      ];
      return (await post(url, headers, lines.join('\r\n'))).text;
    };
    expect([await send('one', 'PDF'), await send('two', 'PDF')]).toEqual(['run 1', 'run 1']);
    expect(await send('one', 'PNG')).toContain('idempotency_conflict');
  });

  test.each([
    ['1.1', 500],
    ['1.2', 400],
  ])('another Body under the same id is a fault in SOAP %s', async (version, status) => {
    const { url } = await service(wrap);
    const send = (body) => post(url, HEADERS[version], envelope(messageId('k'), body, version));
    await send('<order>1</order>');
    expect(await send('<order>2</order>')).toMatchObject({
      status,
      text: expect.stringMatching(`${SOAP[version]}.*Fault.*idempotency_conflict`),
    });
  });

  test('broken XML is left for the service to answer', async () => {
    const { url } = await service(wrap);
    expect((await post(url, HEADERS[1.1], '<s:Envelope <')).text).toBe('run 1');
  });
});

test.each([
  { keyPlacement: 'addressing' },
  { keyPlacement: 'addressing', addressing: '2004/08', soapVersion: '1.2' },
  { keyPlacement: 'sap-body', addressing: false },
  { keyPlacement: 'sap-header', addressing: false },
])("soap()'s retry with %j is known, though its nonce is new", async (options) => {
  const tap = await receiver(inTurn(503, 202));
  const wsSecurity = { username: 'shop', password: 'password', passwordType: 'digest' };
  const broker = await open({ erp: soap({ url: tap.url, wsSecurity, retry: { delayMs: 0 }, ...options }) });
  await sendAndSettle(broker, 'erp', '<order><id>1</id></order>');

  const { url } = await service(wrappers['node:http']);
  const texts = [];
  for (const { headers, body } of tap.requests) texts.push((await post(url, headers, body)).text);
  expect(texts).toEqual(['run 1', 'run 1']);
});

test('an envelope that a parser has turned into an object is refused, not run unguarded', async () => {
  const toObject = (request, _response, next) => {
    request.body = { parsed: true };
    next();
  };
  const { url, bodies } = await service((inbox, work) =>
    express().use(
      express.text({ type: 'text/xml' }),
      toObject,
      wrappers['Express, parser after'](inbox, work),
    ),
  );
  const { text } = await post(url, HEADERS[1.1], envelope(messageId('k'), '<order/>'));
  expect(text).toContain('Put the inbox before the XML parser');
  expect(bodies).toEqual([]);
});
