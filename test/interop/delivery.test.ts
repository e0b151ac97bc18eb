import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { soap } from '../../src/index.js';
import { readFailure } from '../../src/model/explain.js';
import { envelope, SOAP11, SOAP12, textsOf, WSA } from '../soap/service.js';
import { open } from '../support/broker.js';
import { sendAndSettle } from '../support/steps.js';
import { startJaxWs, startNodeSoap, startPhp } from './peers.js';

const VERSIONS = [
  ['1.1', '11', SOAP11],
  ['1.2', '12', SOAP12],
];
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

const peers = {};
beforeAll(async () => {
  peers.jaxws = await startJaxWs();
  peers.php = await startPhp();
  peers.npm = await startNodeSoap();
});
afterAll(() => Promise.all(Object.values(peers).map(({ stop }) => stop())));

const payload = (operation, id) => `<o:${operation} xmlns:o="urn:orders"><id>${id}</id></o:${operation}>`;

async function deliver(options, body) {
  return sendAndSettle(await open({ peer: soap({ retry: false, ...options }) }), 'peer', body);
}

describe.each(VERSIONS)('in SOAP %s', (soapVersion, suffix, namespace) => {
  const at = (peer, operation, path = 'soap') => ({
    url: `${peers[peer].url}/${path}${suffix}`,
    action: `urn:orders:${operation}`,
    soapVersion,
  });
  const is11 = soapVersion === '1.1';

  describe.each([
    [
      'jaxws',
      { code: is11 ? 'S:Server' : 'S:Receiver', detail: { OrderRejected: { code: 'CREDIT_LIMIT' } } },
    ],
    ['php', { code: is11 ? 'SOAP-ENV:Client' : 'env:Sender', detail: { code: 'CREDIT_LIMIT' } }],
    ['npm', { code: 'soap:Sender', subcodes: ['o:CreditLimit'], detail: { code: 'CREDIT_LIMIT' } }],
  ])('%s', (peer, rejection) => {
    test('answers a payload with its result, in the same version', async () => {
      const { state, reply } = await deliver(at(peer, 'submit'), payload('submit', '007 Größe &amp; &lt;'));
      expect([state, reply.payload()]).toEqual(['delivered', { return: 'ok:007 Größe & <' }]);
      expect(reply.text()).toContain(`"${namespace}"`);
    });

    test('takes a whole envelope that has addressing headers of its own', async () => {
      const own = `<MessageID xmlns="${WSA}">urn:mine</MessageID><Action xmlns="${WSA}">urn:mine</Action>`;
      const { reply } = await deliver(at(peer, 'submit'), envelope(payload('submit', 1), own, namespace));
      expect(reply.payload()).toEqual({ return: 'ok:1' });
    });

    test('rejects with a fault', async () => {
      const { fault } = await deliver(at(peer, 'submit'), payload('submit', 'reject'));
      expect(fault).toMatchObject({ kind: 'rejected', reason: 'Credit limit exceeded', ...rejection });
    });

    const described = (operation) => ({ wsdl: `${at(peer).url}?wsdl`, operation, soapVersion });

    test('takes an object, by way of the WSDL that it serves', async () => {
      const { state, reply } = await deliver(described('submit'), { id: '007' });
      expect([state, reply?.payload()]).toEqual(['delivered', { return: 'ok:007' }]);
    });

    test('acknowledges what its WSDL says is one-way', async () => {
      expect((await deliver(described('ping'), { id: 1 })).attempts).toMatchObject([{ outcome: 'success' }]);
    });
  });

  test('JAX-WS relates its reply to the wire key', async () => {
    const { key, reply } = await deliver(at('jaxws', 'submit'), payload('submit', 1));
    expect(textsOf({ body: reply.text() }, 'RelatesTo')).toEqual([`urn:uuid:${key}`]);
  });

  test('an exception in JAX-WS is a rejection with its text', async () => {
    const { fault } = await deliver(at('jaxws', 'submit'), payload('submit', 'crash'));
    expect(fault).toMatchObject({ kind: 'rejected', reason: 'Größe <5> & more' });
  });

  test("after a redrive, the first attempt still has the code, text and detail of JAX-WS's fault", async () => {
    const broker = await open({ peer: soap(at('jaxws', 'submit')) });
    const { id } = await sendAndSettle(broker, 'peer', payload('submit', 'reject'));
    await broker.redrive(id);
    const [first, second] = (await broker.settled(id)).attempts;
    expect(second.number).toBe(2);
    expect(readFailure(first)).toEqual({
      codes: [is11 ? 'S:Server' : 'S:Receiver'],
      text: 'Credit limit exceeded',
    });
    expect(first.detail).toContain('CREDIT_LIMIT');
  });

  test('a PHP script that exits leaves the outcome unknown', async () => {
    expect((await deliver(at('php', 'submit'), payload('submit', 'exit'))).attempts).toMatchObject([
      { outcome: 'unknown' },
    ]);
  });

  describe('JAX-WS with MTOM', () => {
    // It sends attachments only to a client that asks for them.
    const mtom = (operation) => ({
      ...at('jaxws', operation, 'mtom'),
      headers: { accept: 'application/xop+xml' },
    });

    test('returns bytes as an attachment', async () => {
      const { reply } = await deliver(mtom('pdf'), payload('pdf', 1));
      expect(reply.attachments.map(({ bytes }) => Buffer.from(bytes))).toEqual([EVERY_BYTE]);
      expect(reply.payload()).toEqual({ return: EVERY_BYTE.toString('base64') });
    });

    test('gives the same payload when it is not asked for attachments', async () => {
      const { reply } = await deliver(at('jaxws', 'pdf', 'mtom'), payload('pdf', 1));
      expect(reply.payload()).toEqual({ return: EVERY_BYTE.toString('base64') });
    });

    test('rejects with a fault', async () => {
      const { fault } = await deliver(mtom('submit'), payload('submit', 'reject'));
      expect(fault).toMatchObject({ kind: 'rejected', reason: 'Credit limit exceeded' });
    });
  });
});
