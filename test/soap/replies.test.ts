import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { open, tempFolder } from '../support/broker.js';
import { captured } from '../support/captures.js';
import { envelope, include, multipart, replay, result, service, submit, xml } from './service.js';

const answered = async (answer, options = {}) => (await service(options, [answer])).settle();
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

describe('a result', () => {
  const payloadOf = async (content) => (await answered(result(content))).reply.payload();

  test('has the envelope as its text', async () => {
    const reply = await (await service()).broker.call('erp', submit());
    expect(reply.text()).toBe(result().body);
    expect(reply.payload()).toEqual({ return: 'ok' });
  });

  test('has values that stay text', async () => {
    const values = [
      '0000012345',
      '0E68',
      '33.00',
      '123456789012345678901234567890',
      'true',
      '0x1F',
      ' a ',
      '',
    ];
    expect(await payloadOf(values.map((value) => `<v>${value}</v>`).join(''))).toEqual({ v: values });
  });

  test('may have 5,000 entities, and each is decoded once', async () => {
    expect(
      await payloadOf(
        `<a>${'&amp;'.repeat(5000)}</a><b>&#65;&#x1F600;&amp;lt;<![CDATA[&amp;<]]><!-- c -->z</b>`,
      ),
    ).toEqual({
      a: '&'.repeat(5000),
      b: 'A😀&lt;&amp;<z',
    });
  });

  test('has attributes, nil and empty elements, and no prefixes', async () => {
    const content = `<o:sum o:unit="a&amp;b>c" n="01">1.50</o:sum>\n<none/><flag on='1'/>
      <gone xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/>`;
    expect(await payloadOf(content)).toEqual({
      sum: { '@unit': 'a&b>c', '@n': '01', '#text': '1.50' },
      none: '',
      flag: { '@on': '1' },
      gone: null,
    });
  });

  test('may use the names that JavaScript keeps for itself', async () => {
    const payload = await payloadOf('<constructor>a</constructor><__proto__><x>b</x></__proto__><toString/>');
    expect(JSON.stringify(payload)).toBe('{"constructor":"a","__proto__":{"x":"b"},"toString":""}');
  });

  test("may be called Fault, in the service's own namespace", async () => {
    expect((await answered(xml(envelope('<Fault xmlns="urn:machines"><id>1</id></Fault>')))).state).toBe(
      'delivered',
    );
  });

  test('can be rejected by classify, as one with an error in its SAP log', async () => {
    const classify = (reply) =>
      reply.payload().Log.MaximumLogItemSeverityCode === '3' ? 'rejected' : undefined;
    const log = '<Log><MaximumLogItemSeverityCode>3</MaximumLogItemSeverityCode></Log>';
    expect((await answered(result(log), { classify })).fault.kind).toBe('rejected');
  });
});

describe('a reply that is no SOAP reply', () => {
  test.each([
    ['HTML', '<html><body>Log in</body></html>', /HTML/],
    ['HTML with a DOCTYPE', '<!DOCTYPE html><html><br></html>', /HTML/],
    ['nothing', '', /empty.*oneWay/],
    ['JSON', '{"ok":true}', /not well-formed/],
    ['bare XML', '<ok/>', /<ok>/],
    ['an Envelope of another namespace', envelope('<ok/>', '', 'urn:post'), /urn:post/],
    ['an envelope that is cut short', result().body.slice(0, -20), /not well-formed/],
    ['a warning before the envelope', `Warning: x in y.php\n${result().body}`, /not well-formed/],
    ['a DOCTYPE', `<!DOCTYPE a [<!ENTITY b "c">]>${result().body}`, /DOCTYPE/],
  ])('is an unknown outcome: 200 with %s', async (_, body, reason) => {
    const { fault } = await answered(xml(body));
    expect(fault).toMatchObject({
      kind: 'outcome_unknown',
      code: 'unreadable_reply',
      reason: expect.stringMatching(reason),
    });
  });

  test('is a rejection if it is an empty 404', async () => {
    expect((await answered(404, { oneWay: true })).fault).toMatchObject({
      kind: 'rejected',
      code: 'HTTP 404',
    });
  });

  test.each([
    [true, 200, 'success'],
    [true, 202, 'success'],
    [undefined, 202, 'success'],
    [false, 200, 'unknown'],
    [false, 202, 'unknown'],
  ])('with oneWay %s, an empty %i is %s', async (oneWay, status, outcome) => {
    expect((await answered(status, { oneWay })).attempts).toMatchObject([{ outcome }]);
  });

  test('is no acknowledgement of a one-way message if it is HTML', async () => {
    expect((await answered(xml('<html/>'), { oneWay: true })).fault.kind).toBe('outcome_unknown');
  });
});

describe('encodings', () => {
  const { body } = result('<return>Größe</return>');
  const utf16 = () => Buffer.from(`\uFEFF${body}`, 'utf16le');

  test.each([
    ['ISO-8859-1 by its content type', Buffer.from(body, 'latin1'), 'text/xml; charset="ISO-8859-1"'],
    [
      'ISO-8859-1 by its declaration',
      Buffer.from(`<?xml version="1.0" encoding="iso-8859-1"?>${body}`, 'latin1'),
      'text/xml',
    ],
    ['UTF-8 with a BOM', `\uFEFF${body}`, 'text/xml'],
    ['UTF-16LE', utf16(), 'text/xml; charset=utf-16'],
    ['UTF-16BE', utf16().swap16(), 'text/xml; charset=utf-16'],
    ['XML that is labelled as HTML', body, 'text/html'],
  ])('%s is read', async (_, bytes, type) => {
    const { state, reply } = await answered(xml(bytes, 200, type));
    expect([state, reply.payload()]).toEqual(['delivered', { return: 'Größe' }]);
  });

  test("nginx's gzip is read", async () => {
    const { state, reply } = await replay(captured('nginx-gzip-ok.http'));
    expect([state, reply.payload().return]).toEqual(['delivered', expect.stringMatching(/^ok:/)]);
  });
});

describe('a multipart reply', () => {
  const root = [
    ['Content-ID: <root>', 'Content-Type: application/xop+xml; type="text/xml"'],
    result(`<pdf>${include('cid:http%3A%2F%2Ftempuri.org%2F1')}</pdf>`).body,
  ];
  const pdf = [['Content-ID: <http://tempuri.org/1>', 'Content-Type: application/pdf'], EVERY_BYTE];
  const attachmentsOf = ({ attachments }) =>
    attachments.map((each) => ({ ...each, bytes: Buffer.from(each.bytes) }));

  function expectPdf({ state, reply }) {
    expect(state).toBe('delivered');
    expect(reply.text()).toBe(root[1]);
    expect(reply.payload()).toEqual({ pdf: EVERY_BYTE.toString('base64') });
    expect(attachmentsOf(reply)).toEqual([
      { id: 'http://tempuri.org/1', contentType: 'application/pdf', bytes: EVERY_BYTE },
    ]);
  }

  const whole = multipart([root, pdf]);
  test.each([
    ['its root first', whole],
    ['its root named by start', multipart([pdf, root], '; start="<root>"')],
    ['a preamble', { ...whole, body: Buffer.concat([Buffer.from('This is MIME.'), whole.body]) }],
    [
      'a part in base64',
      multipart([root, [[...pdf[0], 'Content-Transfer-Encoding: base64'], EVERY_BYTE.toString('base64')]]),
    ],
    [
      'gzip around it',
      { headers: { ...whole.headers, 'content-encoding': 'gzip' }, body: gzipSync(whole.body) },
    ],
  ])('with %s gives the envelope and the attachment', async (_, answer) => {
    expectPdf(await answered(answer));
  });

  test('from JAX-WS has every byte of its attachment', async () => {
    const { reply } = await replay(captured('jaxws-soap11-mtom-accept-binary.http'));
    expect(attachmentsOf(reply)).toMatchObject([{ bytes: EVERY_BYTE }]);
    expect(reply.payload()).toEqual({ return: EVERY_BYTE.toString('base64') });
  });

  test("is read in its root part's charset", async () => {
    const part = [
      ['Content-Type: text/xml; charset=iso-8859-1'],
      Buffer.from(result('<a>ü</a>').body, 'latin1'),
    ];
    expect((await answered(multipart([part]))).reply.payload()).toEqual({ a: 'ü' });
  });

  test('keeps its attachments across a restart', async () => {
    const path = tempFolder();
    const { broker, destinations, settle } = await service({}, [whole], { path });
    const { id } = await settle();
    await broker.close();
    expectPdf(await (await open(destinations, { path })).get(id));
  });

  test.each([
    ['is cut short', { ...whole, body: whole.body.subarray(0, -40) }],
    ['ends its lines in LF', { ...whole, body: String(whole.body).replaceAll('\r\n', '\n') }],
    ['has no boundary', xml(whole.body, 200, 'multipart/related')],
  ])('that %s is an unknown outcome', async (_, answer) => {
    expect((await answered(answer)).fault).toMatchObject({
      kind: 'outcome_unknown',
      code: 'unreadable_reply',
    });
  });
});
