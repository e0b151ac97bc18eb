import { once } from 'node:events';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { soap } from '../../src/index.js';
import { cells, folderOf, run, values } from '../cli/command.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { failed, inTurn, openTimed, SECOND, sendAndSettle } from '../support/steps.js';
import { ordersWsdl, wsdlFile } from './orders-wsdl.js';
import { ACTION, bodyOf, elementsOf, result, SOAP11, SOAP12, submit, textsOf, xml } from './service.js';

/** Sends one message to a destination made from the WSDL, after `edit` has had its way with it. */
async function deliver(options, { edit = (text) => text, body = { id: '007' }, answer = result() } = {}) {
  const erp = await receiver(() => answer);
  const broker = await open({ erp: soap({ wsdl: wsdlFile(edit(ordersWsdl(erp.url))), ...options }) });
  return { message: await sendAndSettle(broker, 'erp', body), request: erp.requests[0] };
}

/** What the Body holds, as `{namespace}name`. */
const namesOf = ({ body }) =>
  elementsOf(body)
    .filter(({ path }) => path.startsWith('Envelope/Body/'))
    .map(({ uri, local }) => `{${uri}}${local}`);

const refusal = (message) => ({ code: 'invalid_wsdl', message: expect.stringMatching(message) });

describe('a WSDL file', () => {
  test.each([
    [{}, '/11', SOAP11],
    [{ soapVersion: '1.2' }, '/12', SOAP12],
    [{ port: 'New' }, '/12', SOAP12],
  ])('with %o gives the address %s, its version and the action', async (options, url, namespace) => {
    const { request } = await deliver({ operation: 'submit', ...options });
    expect([request.url, elementsOf(request.body)[0].uri]).toEqual([url, namespace]);
    expect(request.headers.soapaction ?? request.headers['content-type']).toContain(`"${ACTION}"`);
    expect(textsOf(request, 'Action')).toEqual([ACTION]);
  });

  test('gives way to url and action', async () => {
    const other = await receiver(() => result());
    await deliver({ operation: 'submit', url: `${other.url}/test`, action: 'urn:other' });
    expect(other.requests).toMatchObject([{ url: '/test', headers: { soapaction: '"urn:other"' } }]);
  });

  test("leaves an empty SOAPAction empty, and gives wsa:Action the standard's default", async () => {
    const { request } = await deliver({ operation: 'notify' });
    expect([request.headers.soapaction, ...textsOf(request, 'Action')]).toEqual([
      '""',
      'urn:orders:Orders:notify',
    ]);
  });

  test.each([
    ['notify', 'delivered'],
    ['submit', 'faulted'],
  ])('says whether an empty 200 is enough: %s ends %s', async (operation, state) => {
    expect((await deliver({ operation }, { answer: 200 })).message.state).toBe(state);
  });

  test('puts the key of a marked operation in the message header that its schema names', async () => {
    const { message, request } = await deliver({ operation: 'maintain' });
    expect(bodyOf(request)).toContain(
      `><BasicMessageHeader><UUID>${message.key}</UUID></BasicMessageHeader><id>`,
    );
  });
});

describe('an object', () => {
  const qualified = (text) => text.replace('<xs:schema ', '<xs:schema elementFormDefault="qualified" ');
  const rpc = (text) =>
    text
      .replaceAll('"document"', '"rpc"')
      .replaceAll('use=', 'namespace="urn:rpc" use=')
      .replace('name="body" element="o:submit"', 'name="id" type="xs:string"');

  test.each([
    ['is the content of the input element', {}, ['{urn:orders}submit', '{}id']],
    ['may name the input element', { body: { submit: { id: '007' } } }, ['{urn:orders}submit', '{}id']],
    ['is qualified if the schema says so', { edit: qualified }, ['{urn:orders}submit', '{urn:orders}id']],
    ["is wrapped in the operation's name in RPC style", { edit: rpc }, ['{urn:rpc}submit', '{}id']],
  ])('%s', async (_, given, names) => {
    const { request } = await deliver({ operation: 'submit' }, given);
    expect([namesOf(request), textsOf(request, 'id')]).toEqual([names, ['007']]);
  });

  test('is not needed: XML goes as it is', async () => {
    expect(bodyOf((await deliver({ operation: 'submit' }, { body: submit() })).request)).toBe(submit());
  });
});

describe('imports', () => {
  /** The service, the rest of the WSDL, and a schema that includes itself, each relative to the last. */
  function split(origin) {
    const whole = ordersWsdl(origin);
    const [service, schema, start] = [
      /<service.*<\/service>/s,
      /<xs:schema.*<\/xs:schema>/s,
      /<definitions.*?>/s,
    ].map((pattern) => pattern.exec(whole)[0]);
    return {
      'main.wsdl': `${start}<import namespace="urn:orders" location="parts/rest.wsdl"/>${service}</definitions>`,
      'parts/rest.wsdl': whole
        .replace(service, '')
        .replace(
          schema,
          '<xs:schema><xs:import namespace="urn:orders" schemaLocation="../types.xsd"/></xs:schema>',
        ),
      'types.xsd': schema.replace(
        '>',
        ' elementFormDefault="qualified" xmlns:o="urn:orders" xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:include schemaLocation="types.xsd"/>',
      ),
    };
  }

  const hosted = async (files) => `${(await receiver(({ url }) => xml(files[url.slice(1)]))).url}/main.wsdl`;

  test.each([
    ['a path', (files) => join(folderOf(files), 'main.wsdl')],
    ['a file URL', (files) => pathToFileURL(join(folderOf(files), 'main.wsdl'))],
    ['an HTTP URL', hosted],
  ])('are followed from %s', async (_, place) => {
    const erp = await receiver(() => result());
    const broker = await open({ erp: soap({ wsdl: await place(split(erp.url)), operation: 'maintain' }) });
    await broker.call('erp', { id: 1 });
    expect(namesOf(erp.requests[0])).toEqual(
      ['maintain', 'BasicMessageHeader', 'UUID', 'id'].map((name) => `{urn:orders}${name}`),
    );
  });

  test('are named when one is missing', async () => {
    const { 'types.xsd': _, ...files } = split();
    const wsdl = join(folderOf(files), 'main.wsdl');
    await expect(open({ erp: soap({ wsdl, operation: 'submit' }) })).rejects.toMatchObject(
      refusal(/types\.xsd cannot be read/),
    );
  });

  test('never lead from the network to a local file', async () => {
    const erp = await receiver(() => result());
    const local = pathToFileURL(wsdlFile(ordersWsdl(erp.url))).href;
    const wsdl = await hosted({ 'main.wsdl': split(erp.url)['main.wsdl'].replace('parts/rest.wsdl', local) });
    const { fault } = await sendAndSettle(
      await open({ erp: soap({ wsdl, operation: 'submit' }) }),
      'erp',
      {},
    );
    expect(fault).toMatchObject({ code: 'invalid_wsdl', reason: expect.stringMatching(/imports from/) });
  });
});

describe('WS-ReliableMessaging', () => {
  const rm = (attributes = '') =>
    `<rm:RMAssertion xmlns:rm="http://docs.oasis-open.org/ws-rx/wsrmp/200702" ${attributes}/>`;
  const sap = (value) =>
    `<rm:enableWSRM xmlns:rm="http://www.sap.com/NW05/soap/features/wsrm/">${value}</rm:enableWSRM>`;
  const policy = (assertion) => ({
    edit: (text) => text.replace('<s11:binding', `<wsp:Policy>${assertion}</wsp:Policy><s11:binding`),
  });

  test.each([
    ["the standard's assertion", `<wsp:ExactlyOne><wsp:All>${rm()}</wsp:All></wsp:ExactlyOne>`],
    ["SAP's", sap(true)],
  ])('is refused with the reason, by %s', async (_, assertion) => {
    await expect(deliver({ operation: 'notify' }, policy(assertion))).rejects.toMatchObject(
      refusal(/requires WS-ReliableMessaging for notify/),
    );
  });

  test.each([
    ['optional', rm('wsp:Optional="true"')],
    ['one of two choices', `<wsp:ExactlyOne><wsp:All>${rm()}</wsp:All><wsp:All/></wsp:ExactlyOne>`],
    ['switched off', sap(false)],
  ])('is no obstacle when it is %s', async (_, assertion) => {
    expect((await deliver({ operation: 'notify' }, policy(assertion))).message.state).toBe('delivered');
  });

  test('is avoided by way of another port', async () => {
    expect((await deliver({ operation: 'submit' }, policy(rm()))).request.url).toBe('/12');
  });
});

test.each([
  ['an unknown operation', { operation: 'sumbit' }, undefined, /"sumbit".*submit, maintain, notify/],
  ['no operation', { operation: undefined }, undefined, /name it.*submit, maintain, notify/],
  ['an unknown port', { port: 'Mid' }, undefined, /New \(SOAP 1\.2\), Old \(SOAP 1\.1\)/],
  ['no address', {}, (text) => text.replace(/<service.*<\/service>/s, ''), /Set url/],
  ['malformed XML', {}, (text) => text.replace('</types>', ''), /line \d+, column \d+/],
  ['WSDL 2.0', {}, () => '<description xmlns="http://www.w3.org/ns/wsdl"/>', /not WSDL 1\.1/],
  ['a missing file', { wsdl: 'no-such.wsdl' }, undefined, /no-such\.wsdl cannot be read/],
  ['a URL that is none', { wsdl: 'http://' }, undefined, /not a valid URL/],
])('the broker does not open with %s', async (_, options, edit, message) => {
  await expect(deliver({ operation: 'submit', ...options }, { edit })).rejects.toMatchObject(
    refusal(message),
  );
});

describe('a WSDL URL', () => {
  test('is fetched once, however many messages wait for it', async () => {
    const erp = await receiver(() => result());
    const host = await receiver(() => xml(ordersWsdl(erp.url)));
    const broker = await open({ erp: soap({ wsdl: `${host.url}/orders?wsdl`, operation: 'submit' }) });
    await Promise.all([1, 2, 3].map((id) => broker.call('erp', { id })));
    await broker.call('erp', { id: 4 });
    expect(host.requests).toMatchObject([{ method: 'GET', url: '/orders?wsdl' }]);
  });

  test('that is down keeps the broker neither from opening nor from accepting, and is tried again', async () => {
    const erp = await receiver(() => result());
    const host = await receiver(inTurn(503, xml('<html>Back soon</html>'), xml(ordersWsdl(erp.url))));
    await once(host.server.close(), 'close');
    const { broker, clock } = await openTimed({
      erp: soap({ wsdl: host.url, operation: 'submit', retry: { factor: 1 } }),
    });
    const { id } = await broker.send('erp', { id: 1 });
    await failed(broker, id);
    await once(host.server.listen(new URL(host.url).port, '127.0.0.1'), 'listening');
    for (const count of [1, 2, 3]) {
      await failed(broker, id, count);
      clock.advance(SECOND);
    }
    const unavailable = { outcome: 'transient', code: 'wsdl_unavailable' };
    expect((await broker.settled(id)).attempts).toMatchObject([
      unavailable,
      unavailable,
      unavailable,
      { outcome: 'success' },
    ]);
  });

  test('that hangs holds up neither send nor close', async () => {
    const host = await receiver(() => undefined);
    const broker = await open({ erp: soap({ wsdl: host.url, operation: 'submit' }) });
    await broker.send('erp', { id: 1 });
    const { response } = await host.request();
    await Promise.all([once(response, 'close'), broker.close({ graceMs: 0 })]);
    expect(response.destroyed).toBe(true);
  });

  test('that lacks the operation faults the message, and lists the known ones', async () => {
    const host = await receiver(() => xml(ordersWsdl(host.url)));
    const { fault } = await sendAndSettle(
      await open({ erp: soap({ wsdl: host.url, operation: 'x' }) }),
      'erp',
      {},
    );
    expect(fault).toMatchObject({
      code: 'invalid_wsdl',
      reason: expect.stringMatching(/submit, maintain, notify/),
    });
  });
});

describe('lastword wsdl', () => {
  test('prints the operations of a file', async () => {
    const { code, stdout } = await run(['wsdl', wsdlFile(ordersWsdl())]);
    expect(code).toBe(0);
    expect(cells(stdout)).toEqual([
      ['OPERATION', 'PORT', 'SOAP', 'KIND', 'ACTION', 'ADDRESS'],
      ['submit', 'New', '1.2', 'request-response', ACTION, 'https://erp.example/12'],
      ['submit', 'Old', '1.1', 'request-response', ACTION, 'https://erp.example/11'],
      [
        'maintain',
        'Old',
        '1.1',
        'request-response, idempotent',
        'urn:orders:maintain',
        'https://erp.example/11',
      ],
      ['notify', 'Old', '1.1', 'one-way', 'urn:orders:Orders:notify', 'https://erp.example/11'],
    ]);
  });

  test('prints those of a URL as JSON', async () => {
    const host = await receiver(() => xml(ordersWsdl()));
    const { stdout } = await run(['wsdl', '--json', host.url]);
    expect(values(stdout).map(({ name }) => name)).toEqual(['submit', 'submit', 'maintain', 'notify']);
  });

  test('fails with the cause on a file that is no WSDL', async () => {
    expect(await run(['wsdl', wsdlFile('<order/>')])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/not WSDL 1\.1: its root is <order>/),
    });
  });
});
