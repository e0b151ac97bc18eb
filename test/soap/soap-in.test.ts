import { describe, expect, test } from 'vitest';
import {
  bodyOf,
  elementsOf,
  envelope,
  fault,
  include,
  multipart,
  result,
  SAP_ID,
  SOAP11,
  SOAP12,
  service,
  submit,
  textsOf,
  WSA,
  WSA2004,
  WSSE,
  xml,
} from './service.js';

const UUID = '0a1b2c3d-0000-4000-8000-00000000abcd';
const V11 = { 'content-type': 'text/xml; charset=utf-8', soapaction: '"urn:erp:changed"' };
const V12 = { 'content-type': 'application/soap+xml; charset=utf-8; action="urn:erp:changed"' };
const basic = (password) => `Basic ${btoa(`erp:${password}`)}`;
const messageId = (id, namespace = WSA) => `<a:MessageID xmlns:a="${namespace}">${id}</a:MessageID>`;
const security = (nonce) =>
  `<Security xmlns="${WSSE}"><UsernameToken><Password>hunter2</Password><Nonce>${nonce}</Nonce></UsernameToken></Security>`;

async function listening(options, answers, settings) {
  const { erp, broker } = await service(options, answers, settings);
  const { url, token } = await broker.listen({ port: 0 });
  async function post(body, { headers = V11, path = 'erp/messages', authorization = basic(token) } = {}) {
    const response = await fetch(`${url}/destinations/${path}`, {
      method: 'POST',
      headers: { ...headers, authorization },
      body,
    });
    const id = response.headers.get('location')?.split('/').at(-1);
    return { status: response.status, headers: response.headers, body: await response.text(), id };
  }
  return { erp, broker, post, count: async () => (await broker.list()).items.length };
}

test.each([
  ['1.1', V11, SOAP11],
  ['1.2', V12, SOAP12],
])(
  'a SOAP %s sender with Basic credentials gets an empty 202, and its payload goes on',
  async (_, headers, namespace) => {
    const { erp, post } = await listening();
    expect(await post(envelope(submit(), '', namespace), { headers })).toMatchObject({
      status: 202,
      body: '',
    });
    expect(bodyOf(await erp.request())).toBe(submit());
  },
);

test.each([
  ['no', ''],
  ['wrong', basic('wrong')],
])('a sender with %s credentials is challenged for Basic ones', async (_, authorization) => {
  const { post, count } = await listening();
  const { status, headers } = await post(envelope(submit()), { authorization });
  expect([status, headers.get('www-authenticate'), await count()]).toEqual([
    401,
    'Basic realm="lastword"',
    0,
  ]);
});

describe("the sender's message id", () => {
  const inBody = (id) => submit(`<MessageHeader><UUID>${id}</UUID></MessageHeader>`);

  // Credentials, and with SAP's ids wsa:MessageID too, are new on each of the sender's attempts.
  test.each([
    ['wsa:MessageID', (id, n) => [envelope(submit(), messageId(`urn:uuid:${id}`) + security(n))]],
    ['wsa:MessageID of 2004/08', (id) => [envelope(submit(), messageId(`uuid:${id}`, WSA2004))]],
    [
      "SAP's header",
      (id, n) => [envelope(submit(), `${messageId(n)}<messageId xmlns="${SAP_ID}">uuid:${id}</messageId>`)],
    ],
    ["SAP's MessageHeader/UUID", (id, n) => [envelope(inBody(id), messageId(n))]],
    ["SAP's query", (id) => [envelope(submit()), { path: `erp/messages?MessageId=${id}` }]],
  ])('deduplicates in %s', async (_, request) => {
    const { post, count } = await listening();
    const first = await post(...request(UUID, 1));
    expect(await post(...request(UUID, 2))).toMatchObject({ status: 202, body: '', id: first.id });
    await post(...request(UUID.replace('abcd', 'ffff'), 3));
    expect(await count()).toBe(2);
  });

  test('is the same however its UUID is spelt', async () => {
    const { post, count } = await listening();
    for (const id of [`urn:uuid:${UUID}`, `\n uuid:${UUID.toUpperCase()} `])
      await post(envelope(submit(), messageId(id)));
    expect(await count()).toBe(1);
  });

  test('with another payload is a fault', async () => {
    const { post } = await listening();
    await post(envelope(submit('<id>1</id>'), messageId(UUID)));
    expect(textsOf(await post(envelope(submit('<id>2</id>'), messageId(UUID))), 'code')).toEqual([
      'idempotency_conflict',
    ]);
  });

  test('is not made up: without one, a repeat is a new message', async () => {
    const { post, count } = await listening();
    for (const _ of [1, 2]) await post(envelope(submit()));
    expect(await count()).toBe(2);
  });
});

test('selectors order the envelopes, to the last of 17 digits, and a stale one is acknowledged too', async () => {
  const { erp, broker, post } = await listening({
    entity: 'SalesOrder/ID',
    version: 'SenderSequenceNumberValue',
  });
  await broker.destination('erp').pause();
  for (const [id, last] of [
    ['007', 1],
    ['007', 3],
    ['007', 2],
    ['7', 1],
  ]) {
    const content = `<SenderSequenceNumberValue>2027010112000000${last}</SenderSequenceNumberValue><SalesOrder><ID>${id}</ID></SalesOrder>`;
    expect((await post(envelope(submit(content)))).status).toBe(202);
  }
  await broker.destination('erp').resume();
  await broker.idle();
  const sent = erp.requests.map(
    (each) => `${textsOf(each, 'ID')} ${textsOf(each, 'SenderSequenceNumberValue')}`,
  );
  expect(sent.sort()).toEqual(['007 20270101120000003', '7 20270101120000001']);
});

test("the sender's wsse and wsa headers are neither stored nor sent on, and its others are", async () => {
  const { erp, broker, post } = await listening({ addressing: false });
  const tenant = '<t:Tenant xmlns:t="urn:t">7</t:Tenant>';
  const replyTo = `<ReplyTo xmlns="${WSA}"><Address>urn:sender</Address></ReplyTo>`;
  const { id } = await post(envelope(submit(), security(1) + tenant + messageId(UUID) + replyTo));
  expect((await broker.settled(id)).body).toBe(envelope(submit(), tenant));
  expect(erp.requests[0].body).toContain(envelope(submit(), tenant));
});

test.each([
  ['ISO-8859-1', (text) => Buffer.from(text, 'latin1')],
  ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
])('an envelope in %s keeps its text, with or without headers to drop', async (charset, encode) => {
  const { erp, broker, post } = await listening({ entity: 'id' });
  const headers = { ...V11, 'content-type': `text/xml; charset=${charset}` };
  for (const dropped of ['', security(1)]) {
    const { id } = await post(encode(envelope(submit('<id>Müller</id>'), dropped)), { headers });
    expect((await broker.settled(id)).entity).toBe('Müller');
    expect(textsOf(erp.requests.at(-1), 'id')).toEqual(['Müller']);
  }
});

describe('a refusal', () => {
  test.each([
    [
      'malformed XML',
      envelope(submit('\n<id>'), security('\n')),
      'erp',
      'invalid_body',
      /line 3, column \d+/,
    ],
    [
      'bytes that are not UTF-8',
      Buffer.from(envelope(submit('<id>Müller</id>'), security(1)), 'latin1'),
      'erp',
      'invalid_body',
      /encoding/,
    ],
    [
      'a selector that matches nothing',
      envelope(submit('')),
      'erp',
      'selector_failed',
      /"id" matches nothing/,
    ],
    ['an unknown destination', envelope(submit()), '%3Cb%3E%26', 'unknown_destination', /<b>&/],
  ])('of %s is a SOAP 1.1 fault that blames the client', async (_, body, name, code, reason) => {
    const { post, count } = await listening({ entity: 'id' });
    const response = await post(body, { path: `${name}/messages` });
    expect([response.status, response.headers.get('content-type')]).toEqual([500, 'text/xml; charset=utf-8']);
    expect(elementsOf(response.body).slice(2)).toMatchObject([
      { uri: SOAP11, local: 'Fault' },
      { uri: '', local: 'faultcode', text: expect.stringMatching(/:Client$/) },
      { uri: '', local: 'faultstring', text: expect.stringMatching(reason) },
      { uri: '', local: 'detail' },
      { text: code },
    ]);
    expect(await count()).toBe(0);
  });

  test('is a SOAP 1.2 fault for a SOAP 1.2 sender', async () => {
    const response = await (await listening({ entity: 'id' })).post(envelope(submit(''), '', SOAP12), {
      headers: V12,
    });
    expect([response.status, response.headers.get('content-type')]).toEqual([
      400,
      'application/soap+xml; charset=utf-8',
    ]);
    expect(textsOf(response, 'Value', SOAP12)).toEqual([expect.stringMatching(/:Sender$/)]);
    expect(textsOf(response, 'Text', SOAP12)).toEqual([expect.stringMatching(/matches nothing/)]);
  });

  test('for a full backlog is a plain 503, since a fault would make the sender give up', async () => {
    const { broker, post } = await listening({}, undefined, { maxBacklog: 1 });
    await broker.destination('erp').pause();
    await post(envelope(submit()));
    const { status, body } = await post(envelope(submit()));
    expect([status, body]).toEqual([503, expect.not.stringContaining('Fault')]);
  });
});

describe('a sender that waits', () => {
  const path = 'erp/messages?wait=true';
  const waited = async (answer) =>
    (await listening({ retry: false }, [answer])).post(envelope(submit()), { path });

  test.each([
    ['result', result()],
    ['fault', fault()],
  ])("gets the receiver's %s, and the same again on a repeat", async (_, answer) => {
    const { erp, post } = await listening({}, [answer]);
    for (const _ of [1, 2]) {
      const relayed = await post(envelope(submit(), messageId(UUID)), { path });
      expect([relayed.status, bodyOf(relayed)]).toEqual([answer.status, bodyOf(answer)]);
    }
    expect(erp.requests).toHaveLength(1);
  });

  test.each([
    ['a login page', xml('<html>Log in</html>')],
    ['a 401, which is not about its own credentials', 401],
  ])('gets a fault if the message faulted on %s', async (_, answer) => {
    const { status, body } = await waited(answer);
    expect([status, body]).toEqual([500, expect.stringContaining('not_delivered')]);
  });

  test.each([
    ['1.1', V11, SOAP11, 'e:Server.Busy'],
    ['1.2', V12, SOAP12, 'Busy'],
  ])("in SOAP %s gets a busy receiver's last fault", async (_, headers, namespace, code) => {
    const options = { soapVersion: '1.1', retry: { attempts: 2, delayMs: 0 } };
    const { post } = await listening(options, [fault('e:Other', 503), fault('e:Server.Busy', 503)]);
    const { status, body } = await post(envelope(submit(), '', namespace), { path, headers });
    expect([status, body]).toEqual([503, expect.stringContaining(`>${code}<`)]);
  });

  test.each([
    [503, 'soap:Server'],
    [404, 'soap:Server'],
    [400, 'soap:Client'],
  ])('is told whose fault a bare %i is', async (status, code) => {
    expect(textsOf(await waited(status), 'faultcode')).toEqual([code]);
  });

  test("gets a converted fault's detail in its order", async () => {
    const detail = '<m>Field <b>x</b> <i>y</i> is bad &amp; long</m>';
    const { post } = await listening({ soapVersion: '1.1' }, [
      xml(fault().body.replace('</e:Fault>', `<detail>${detail}</detail></e:Fault>`), 500),
    ]);
    const { body } = await post(envelope(submit(), '', SOAP12), { path, headers: V12 });
    expect(body.replace(/ xmlns:e="[^"]*"/, '')).toContain(detail);
  });

  test('is not given a result that was to be retried', async () => {
    const { post } = await listening({ retry: false, classify: () => 'transient' });
    expect(textsOf(await post(envelope(submit()), { path }), 'faultcode')).toEqual(['soap:Server']);
  });

  test("gets the content of an MTOM reply's attachment", async () => {
    const root = [
      ['Content-Type: application/xop+xml; type="text/xml"'],
      result(`<pdf>${include('cid:1')}</pdf>`).body,
    ];
    const { body } = await waited(multipart([root, [['Content-ID: <1>'], 'the document']]));
    expect(body).toMatch(new RegExp(`the document|${btoa('the document')}`));
  });
});

describe('an answer', () => {
  const WAIT = 'erp/messages?wait=true';
  const addressed = (namespace) =>
    `${messageId('uuid:ABC&amp;1', namespace)}<Action xmlns="${namespace}">urn:erp:change</Action>`;
  const SENDERS = [
    ['1.1', V11, SOAP11, WSA2004, '1.2', SOAP12],
    ['1.2', V12, SOAP12, WSA, '1.1', SOAP11],
  ];

  describe.each(SENDERS)('to a sender of SOAP %s', (_, headers, own, wsa, soapVersion, other) => {
    const request = envelope(submit(), addressed(wsa), own);

    function expectRelated(answer) {
      expect(elementsOf(answer.body)[0].uri).toBe(own);
      expect(answer.headers.get('content-type')).toBe(headers['content-type'].replace(/; action.*/, ''));
      expect(textsOf(answer, 'RelatesTo')).toEqual(['uuid:ABC&1']);
      expect(textsOf(answer, 'Action', wsa)).toHaveLength(1);
    }

    test("is the receiver's result, converted", async () => {
      const theirs = `<RelatesTo xmlns="${WSA}">urn:ours</RelatesTo><q:Quota xmlns:q="urn:q" e:mustUnderstand="false">9</q:Quota>`;
      const { post } = await listening({ soapVersion }, [
        xml(envelope('<done>A&#1;B</done>', theirs, other)),
      ]);
      const answer = await post(request, { headers, path: WAIT });
      expectRelated(answer);
      expect([textsOf(answer, 'done'), textsOf(answer, 'Quota')]).toEqual([['A\uFFFDB'], ['9']]);
      expect(answer.body).toContain('e:mustUnderstand="0"');
    });

    test("is the receiver's fault, converted", async () => {
      const detail = '<o:limit>5 &lt; 6</o:limit>';
      const content =
        other === SOAP11
          ? `<faultcode>e:Client.Credit</faultcode><faultstring>No.</faultstring><detail>${detail}</detail>`
          : '<e:Code><e:Value>e:Sender</e:Value><e:Subcode><e:Value>o:Credit</e:Value></e:Subcode></e:Code>' +
            `<e:Reason><e:Text>No.</e:Text></e:Reason><e:Detail>${detail}</e:Detail>`;
      const reply = envelope(`<e:Fault xmlns:o="urn:orders">${content}</e:Fault>`, '', other);
      const { post } = await listening({ soapVersion }, [xml(reply, 500)]);
      const answer = await post(request, { headers, path: WAIT });
      expectRelated(answer);
      expect(textsOf(answer, 'limit', 'urn:orders')).toEqual(['5 < 6']);
      expect([answer.status, ...textsOf(answer, 'faultcode'), ...textsOf(answer, 'Value')]).toEqual(
        own === SOAP11 ? [500, 'soap:Client.Credit'] : [400, 'soap:Sender', 'Credit'],
      );
    });

    test('is the acknowledgement that is configured, for a repeat too', async () => {
      const { post } = await listening({ acknowledgement: { ack: { '@xmlns': 'urn:a', ok: true } } });
      for (const answer of [await post(request, { headers }), await post(request, { headers })]) {
        expectRelated(answer);
        expect([answer.status, textsOf(answer, 'ok', 'urn:a')]).toEqual([200, ['true']]);
      }
    });

    test('is a refusal', async () => {
      const { post } = await listening({ entity: 'absent' });
      const answer = await post(request, { headers });
      expectRelated(answer);
      expect(textsOf(answer, 'code')).toEqual(['selector_failed']);
    });
  });

  test('has no addressing for a sender that used none', async () => {
    const reply = envelope('<done/>', `<RelatesTo xmlns="${WSA}">urn:ours</RelatesTo>`);
    const { post } = await listening({}, [xml(reply)]);
    expect((await post(envelope(submit()), { path: WAIT })).body).not.toContain(WSA);
  });

  test.each([
    ['<a>', /acknowledgement.*not well-formed/],
    [envelope('<a/>'), /whole envelope/],
  ])('cannot be configured as %s', async (acknowledgement, problem) => {
    await expect(service({ acknowledgement })).rejects.toThrow(problem);
  });
});

describe('a resend with other headers', () => {
  const traced = (trace, id = '1') =>
    envelope(submit(`<id>${id}</id>`), `${messageId('urn:m:1')}<Trace xmlns="urn:t">${trace}</Trace>`);

  test('is a duplicate, unless its payload differs', async () => {
    const { post } = await listening();
    const { id } = await post(traced(1));
    expect(await post(traced(2))).toMatchObject({ status: 202, id });
    expect(textsOf(await post(traced(1, '2')), 'code')).toEqual(['idempotency_conflict']);
  });

  test('is a duplicate of a message whose digest is of all its bytes, as in older stores', async () => {
    const { post, broker } = await listening();
    const { id } = await broker.send('erp', traced(1), { idempotencyKey: 'urn:m:1' });
    for (const trace of [1, 2]) expect(await post(traced(trace))).toMatchObject({ status: 202, id });
    expect(textsOf(await post(traced(1, '2')), 'code')).toEqual(['idempotency_conflict']);
  });
});
