import { describe, expect, test } from 'vitest';
import { envelope, fault, replay, result, service, submit, textsOf, xml } from './service.js';

const item = (severity, note, type = '018(/CL_APBP/)') =>
  `<Item><TypeID>${type}</TypeID><SeverityCode>${severity}</SeverityCode><Note>${note}</Note></Item>`;
const maximum = (severity) => `<MaximumLogItemSeverityCode>${severity}</MaximumLogItemSeverityCode>`;
const resultCode = (code) =>
  `<BusinessDocumentProcessingResultCode>${code}</BusinessDocumentProcessingResultCode>`;
const log = (...parts) => `<Log>${parts.join('')}</Log>`;
const ERROR = log(maximum(3), item(3, 'No such customer'));
const SAP = { keyPlacement: 'sap-body' };

describe("SAP's log", () => {
  test('gives a rejection the notes and types of its errors', async () => {
    const reply = log(maximum(4), item(2, 'Check this'), item(3, 'A &amp; B'), item(4, 'Aborted', '001(X)'));
    const { settle } = await service(SAP, [result(reply)]);
    expect((await settle()).fault).toEqual({
      kind: 'rejected',
      code: 'sap_log',
      subcodes: ['018(/CL_APBP/)', '001(X)'],
      reason: 'A & B; Aborted',
    });
  });

  test.each([
    ['only its maximum', SAP, log(maximum(' 3 ')), 'faulted'],
    ['only an item', { keyPlacement: 'sap-header' }, log(item(3, 'No')), 'faulted'],
    ["a bulk reply's item", SAP, `<Order>${ERROR}</Order>`, 'faulted'],
    ['no key in the request', { ...SAP, idempotent: false }, ERROR, 'faulted'],
    ['a warning', SAP, log(maximum(2), item(2, 'Check this')), 'delivered'],
    ["a severity in the service's data", SAP, `<Ticket>${item(3, 'Urgent')}</Ticket>`, 'delivered'],
    ["a service that is not SAP's", {}, ERROR, 'delivered'],
    ['a classify that overrules', { ...SAP, classify: () => 'success' }, ERROR, 'delivered'],
  ])('with %s', async (_, options, reply, state) => {
    const { settle } = await service(options, [result(reply)]);
    expect((await settle()).state).toBe(state);
  });

  test('may be in the part of a reply that was lost', async () => {
    const start = result(`<Order/>${ERROR}`).body.slice(0, -120);
    const { attempts } = await replay(`HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n${start}`, SAP);
    expect(attempts).toMatchObject([{ outcome: 'unknown', code: 'unreadable_reply' }]);
  });

  const FILLER = `<Text>${'x'.repeat(17 * 1024 * 1024)}</Text>`;
  test.each([
    ['is lost', FILLER + ERROR, { state: 'faulted', attempts: [{ outcome: 'unknown' }] }],
    ['has an error', ERROR + FILLER, { fault: { code: 'sap_log_partial' } }],
    ['has none', log(maximum(1)) + FILLER, { state: 'delivered' }],
  ])('of a reply over the limit %s', async (_, reply, expected) => {
    const { settle } = await service(SAP, [result(reply), result()]);
    const { state, fault, attempts } = await settle();
    expect({ state, fault, attempts }).toMatchObject(expected);
  });

  const [ONE, TWO] = [submit('<Order/>'), submit('<Order/><Order/>')];
  test.each([
    ['one item failed', ONE, ERROR, 2],
    ['a bulk request failed as a whole', TWO, log(resultCode(5), maximum(3)), 2],
    ['a bulk request has an error', TWO, ERROR, 1],
    ['one item with a header failed', submit('<MessageHeader/><A><B><ID/></B><C><ID/></C></A>'), ERROR, 2],
    ['the items are in a list', submit('<List><A/><B/><A/></List>'), ERROR, 1],
    ['the items are of two kinds', submit('<A/><B/>'), ERROR, 1],
    ['the reply confirms an item', ONE, `<Order><ID>1</ID></Order>${ERROR}`, 1],
    ['the log says that a part succeeded', ONE, log(resultCode(4), maximum(3)), 1],
  ])('a redrive renews the key only if nothing was applied: %s', async (_, request, reply, keys) => {
    const { erp, broker, settle } = await service(SAP, [result(reply), result()]);
    const { id, fault } = await settle(request);
    expect(fault.code).toBe(keys === 1 ? 'sap_log_partial' : 'sap_log');
    await broker.redrive(id);
    await broker.idle();
    expect(erp.requests).toHaveLength(2);
    expect(new Set(erp.requests.flatMap((each) => textsOf(each, 'UUID'))).size).toBe(keys);
  });

  test('rejects in a callback too', async () => {
    let url: string;
    const { erp, broker } = await service({ ...SAP, callback: { timeoutMs: 60_000 } }, [{ status: 202 }], {
      callbackUrl: () => url,
    });
    ({ url } = await broker.listen({ port: 0 }));
    const { id } = await broker.send('erp', submit());
    const [replyTo] = textsOf(await erp.request(), 'Address');
    await fetch(replyTo, { method: 'POST', body: result(ERROR.replace('such', 'such&#x1D;')).body });
    expect((await broker.get(id)).fault).toMatchObject({
      code: 'sap_log_partial',
      reason: 'No such\x1D customer',
    });
  });
});

describe('a fault from a busy service', () => {
  test.each([429, 503])('is retried after %i, and shows in the attempt', async (status) => {
    const { settle } = await service({}, [fault('e:Server.Busy', status), result()]);
    expect(await settle()).toMatchObject({
      state: 'delivered',
      attempts: [{ outcome: 'transient', status, code: 'e:Server.Busy', error: 'No.' }, {}],
    });
  });

  test('has its Retry-After kept', async () => {
    const head = 'HTTP/1.1 503 Busy\r\nRetry-After: 600\r\nConnection: close\r\n\r\n';
    const { attempts, now } = await replay(head + fault().body);
    expect(attempts[0].nextAt - now).toBe(600_000);
  });

  test('is retried if its code is listed and its status is not', async () => {
    const retry = { delayMs: 0, statuses: [], faults: ['Busy'] };
    const { settle } = await service({ retry }, [fault('e:Busy', 503), fault('e:Other', 503)]);
    expect(await settle()).toMatchObject({
      fault: { kind: 'rejected', code: 'e:Other' },
      attempts: [{}, {}],
    });
  });
});

describe.each([
  ['\x1D', '\x1D'],
  ['&#x1D;', '\x1D'],
  ['&#0;', '\0'],
  ['&#xFFFF;', '\uFFFD'],
  ['&#xD83D;&#xDE00;', '😀'],
  ['<![CDATA[&#1;\x02]]>', '&#1;\x02'],
])('the stray %j', (written, read) => {
  test('does not hide a result', async () => {
    const { broker } = await service({}, [xml(`${result(`<name>A${written}B</name>`).body}\0\0`)]);
    expect((await broker.call('erp', submit())).payload()).toEqual({ name: `A${read}B` });
  });

  test('does not hide a fault', async () => {
    const body = `<e:Fault><faultcode>e:Client</faultcode><faultstring>A${written}B</faultstring></e:Fault>`;
    const { settle } = await service({}, [xml(envelope(body), 500)]);
    expect((await settle()).fault).toMatchObject({ kind: 'rejected', reason: `A${read}B` });
  });
});
