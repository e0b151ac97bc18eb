import { BasicAuthSecurity, createClientAsync } from 'soap';
import { describe, expect, test } from 'vitest';
import { envelope, result, SOAP11, SOAP12, service, textsOf, WSA, xml } from '../soap/service.js';
import { peerFile, sendWithJaxWs, sendWithPhp } from './peers.js';

describe.each(['1.1', '1.2'])("npm soap's client in SOAP %s", (version) => {
  async function sender(query = '') {
    const { erp, broker } = await service({ entity: 'id' }, [result('<return>ok:007</return>')]);
    const { url, token } = await broker.listen({ port: 0 });
    const client = await createClientAsync(peerFile('orders.wsdl'), {
      forceSoap12Headers: version === '1.2',
      disableCache: true,
    });
    client.setEndpoint(`${url}/destinations/erp/messages${query}`);
    client.setSecurity(new BasicAuthSecurity('erp', token));
    return { erp, broker, client };
  }

  test('is acknowledged, and its repeat is delivered no second time', async () => {
    const { erp, broker, client } = await sender();
    client.addSoapHeader(`<MessageID xmlns="${WSA}">urn:sender:1</MessageID>`);
    for (const _ of [1, 2]) await client.pingAsync({ id: '007' });
    await broker.idle();
    expect((await broker.list()).items).toMatchObject([{ entity: '007', state: 'delivered' }]);
    expect(erp.requests.map((request) => textsOf(request, 'id'))).toEqual([['007']]);
  });

  test("gets the receiver's result if it waits", async () => {
    const { client } = await sender('?wait=true');
    expect((await client.submitAsync({ id: '007' }))[0]).toEqual({ return: 'ok:007' });
  });

  test('reads a refusal as a SOAP fault', async () => {
    const { client } = await sender();
    const error = await client.submitAsync({}).catch((thrown) => thrown);
    expect(error.message).toMatch(/soap:(Client|Sender).*matches nothing/);
    expect(error.root.Envelope.Body).toHaveProperty('Fault');
  });
});

describe.each([
  ['JAX-WS', sendWithJaxWs],
  ['PHP', sendWithPhp],
])("%s's client", (_, send) => {
  const done = (id) => `<o:submitResponse xmlns:o="urn:orders"><return>${id}</return></o:submitResponse>`;
  const detail = '<code>CREDIT_LIMIT</code>';
  const FAULTS = {
    [SOAP11]: `<faultcode xmlns:o="urn:orders">o:Credit</faultcode><faultstring>No.</faultstring><detail>${detail}</detail>`,
    [SOAP12]: `<e:Code><e:Value>e:Sender</e:Value></e:Code><e:Reason><e:Text>No.</e:Text></e:Reason><e:Detail>${detail}</e:Detail>`,
  };

  test.each([
    ['Soap11', '1.2', SOAP12],
    ['Soap12', '1.1', SOAP11],
  ])('on %s reads the result and the fault of a service in SOAP %s', async (port, soapVersion, namespace) => {
    const { broker } = await service({ soapVersion }, [
      xml(envelope(done('ok:007'), '', namespace)),
      xml(envelope(`<e:Fault>${FAULTS[namespace]}</e:Fault>`, '', namespace), 500),
    ]);
    const { url, token } = await broker.listen({ port: 0 });
    expect(await send(port, `${url}/destinations/erp/messages?wait=true`, token)).toBe(
      'ok:007\nNo. CREDIT_LIMIT\n',
    );
  });

  test('reads an acknowledgement', async () => {
    const { broker } = await service({ acknowledgement: done('taken') });
    const { url, token } = await broker.listen({ port: 0 });
    expect(await send('Soap12', `${url}/destinations/erp/messages`, token)).toBe('taken\ntaken\n');
  });
});
