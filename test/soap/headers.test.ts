import { describe, expect, test } from 'vitest';
import { soap } from '../../src/index.js';
import { elementsOf, envelope, result, service, submit, textsOf, WSA, xml } from './service.js';

const addressingIn = ({ body }) => elementsOf(body).filter(({ uri }) => uri === WSA);

describe('with no action known', () => {
  test('no addressing header leaves', async () => {
    const { requestFor } = await service({ action: undefined });
    expect(addressingIn(await requestFor(submit()))).toEqual([]);
  });

  test.each([
    ['idempotent', { idempotent: true }, submit(), {}],
    ['addressing', { addressing: '1.0' }, submit(), {}],
    ['keyPlacement', { keyPlacement: 'addressing' }, submit(), {}],
    ['relatesTo', {}, submit(), { relatesTo: 'urn:job:1' }],
    ["the envelope's own header", {}, envelope(submit(), `<RelatesTo xmlns="${WSA}">urn:a</RelatesTo>`), {}],
  ])('%s gets an action that is named after the payload', async (_, options, body, sendOptions) => {
    const { erp, settle } = await service({ action: undefined, ...options });
    await settle(body, sendOptions);
    const [request] = erp.requests;
    expect(textsOf(request, 'Action')).toEqual(['urn:orders:submit']);
    expect(textsOf(request, 'MessageID')).toHaveLength(1);
    expect(request.headers.soapaction).toBe('""');
  });
});

test("SOAPAction is not sent a second time, in the destination's spelling", async () => {
  const { requestFor } = await service({ headers: { SOAPAction: 'other' } });
  expect((await requestFor(submit())).headers.soapaction).toBe('"urn:orders:submit"');
});

describe('soapHeaders', () => {
  const session = (id) => `<s:Session xmlns:s="urn:s"><s:sessionId>${id}</s:sessionId></s:Session>`;

  test.each([
    ['XML', session('a&amp;b')],
    ['an object', { Session: { '@xmlns': 'urn:s', sessionId: 'a&b', unset: undefined } }],
    ['an async function', async () => session('a&amp;b')],
  ])("as %s replace the envelope's of that name", async (_, soapHeaders) => {
    const { requestFor } = await service({ soapHeaders });
    const request = await requestFor(envelope(submit(), `${session('old')}<Tenant xmlns="urn:s">7</Tenant>`));
    expect([textsOf(request, 'sessionId', 'urn:s'), textsOf(request, 'Tenant')]).toEqual([['a&b'], ['7']]);
  });

  describe('with a WSDL', () => {
    const wsdl = 'test/interop/peers/orders.wsdl';
    const options = { wsdl, operation: 'submit' };

    test("get the schema's namespaces", async () => {
      const { requestFor } = await service({ ...options, soapHeaders: { ping: { id: 'a' }, Other: 'b' } });
      const inHeader = elementsOf((await requestFor(submit())).body).filter(
        ({ path, uri }) => path.includes('Header/') && uri !== WSA,
      );
      expect(inHeader.map(({ uri, local }) => `{${uri}}${local}`)).toEqual([
        '{urn:orders}ping',
        '{}id',
        '{}Other',
      ]);
    });

    test('are checked against it on opening', async () => {
      await expect(service({ ...options, soapHeaders: { ping: { di: 'a' } } })).rejects.toThrow(
        /soapHeaders.*di/,
      );
    });
  });

  test('are made for each attempt', async () => {
    const soapHeaders = ({ attempt }) => session(`n${attempt}`);
    const { erp, settle } = await service({ soapHeaders }, [{ status: 503 }, result()]);
    await settle();
    expect(erp.requests.flatMap((each) => textsOf(each, 'sessionId'))).toEqual(['n1', 'n2']);
  });

  test('have their credentials kept out of what is stored', async () => {
    const soapHeaders = { Auth: { '@xmlns': 'urn:s', Username: 'ann@example.com', Value: 'open<sesame>' } };
    const echo = '<e:Fault><faultstring>ann@example.com, open&lt;sesame&gt;</faultstring></e:Fault>';
    const { settle } = await service({ soapHeaders }, [xml(envelope(echo), 500)]);
    const message = await settle();
    expect(message.fault.reason).toMatch(/^ann@example.com, REDACTED/);
    expect(JSON.stringify(message) + message.reply.text()).not.toContain('sesame');
  });

  test('that a function gets wrong stop the request', async () => {
    const { erp, settle } = await service({ soapHeaders: () => '<a>', retry: false });
    expect((await settle()).attempts).toMatchObject([
      { outcome: 'transient', error: expect.stringMatching(/soapHeaders.*not well-formed/) },
    ]);
    expect(erp.requests).toEqual([]);
  });

  test.each([
    ['<p:a/>', /soapHeaders.*line 1/],
    ['secret', /text outside/],
    [7, /XML, or a plain object/],
    [`<To xmlns="${WSA}">urn:a</To>`, /wsa:To/],
  ])('%j are refused when the destination is made', (soapHeaders, problem) => {
    expect(() => soap({ url: 'http://erp.example', soapHeaders })).toThrow(problem);
  });
});
