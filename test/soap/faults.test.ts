import { describe, expect, test } from 'vitest';
import { DeliveryError } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { captured } from '../support/captures.js';
import { envelope, fault, multipart, replay, result, SOAP12, service, submit, xml } from './service.js';

const LOCKED = xml(
  envelope(
    `<e:Fault xmlns:o="urn:orders">
      <e:Code><e:Value>e:Receiver</e:Value>
        <e:Subcode><e:Value>o:Busy</e:Value><e:Subcode><e:Value>o:Locked</e:Value></e:Subcode></e:Subcode>
      </e:Code>
      <e:Reason><e:Text xml:lang="de">Gesperrt</e:Text><e:Text xml:lang="en">Locked &amp; held</e:Text></e:Reason>
      <e:Detail><o:lock><o:order>007</o:order></o:lock></e:Detail>
    </e:Fault>`,
    '',
    SOAP12,
  ),
  500,
);
const LOCKED_FAULT = {
  kind: 'rejected',
  code: 'e:Receiver',
  subcodes: ['o:Busy', 'o:Locked'],
  reason: 'Locked & held',
  detail: { lock: { order: '007' } },
};

test.each([200, 400, 422, 500])(
  'a fault with status %i is a rejection, and is not retried',
  async (status) => {
    const { erp, settle } = await service({ idempotent: true }, [fault('e:Server', status)]);
    expect((await settle()).fault).toMatchObject({ kind: 'rejected', code: 'e:Server', reason: 'No.' });
    expect(erp.requests).toHaveLength(1);
  },
);

test("call throws the fault's code, subcodes, reason and detail, which survive a restart", async () => {
  const path = tempFolder();
  const { broker, destinations } = await service({}, [LOCKED], { path });
  const error = await broker.call('erp', submit()).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(DeliveryError);
  expect(error.settled.fault).toEqual(LOCKED_FAULT);
  await broker.close();
  const stored = await (await open(destinations, { path })).get(error.settled.id);
  expect([stored.fault, stored.reply.text()]).toEqual([LOCKED_FAULT, LOCKED.body]);
});

test.each([
  ['jaxws-soap11-fault-declared', { code: 'S:Server', detail: { OrderRejected: { code: 'CREDIT_LIMIT' } } }],
  [
    'jaxws-soap12-fault-action-mismatch',
    { code: 'env:Sender', subcodes: ['wsa:InvalidAddressingHeader', 'wsa:ActionMismatch'] },
  ],
  [
    'nodesoap-soap11-fault-declared',
    { code: 'soap:Sender', subcodes: ['rpc:BadArguments'], reason: 'Credit limit exceeded' },
  ],
])('the capture %s is read', async (name, expected) => {
  expect((await replay(captured(`${name}.http`))).fault).toMatchObject({ kind: 'rejected', ...expected });
});

const fields = '<faultcode>Client.Auth</faultcode><faultstring>No.</faultstring>';

test.each([
  ['with no namespace', xml(envelope(`<Fault>${fields}</Fault>`))],
  ['with an undeclared prefix', xml(envelope(`<soap:Fault>${fields}</soap:Fault>`))],
  ["in the other version's namespace", xml(envelope(`<f:Fault xmlns:f="${SOAP12}">${fields}</f:Fault>`))],
  [
    'whose Code has no Value',
    xml(envelope('<e:Fault><e:Code>Client.Auth</e:Code><e:Reason>No.</e:Reason></e:Fault>')),
  ],
  ['in a multipart reply', multipart([[['Content-Type: text/xml'], fault('Client.Auth').body]])],
])('a 200 with a fault %s is no success', async (_, answer) => {
  const { fault } = await (await service({}, [answer])).settle();
  expect(fault).toMatchObject({ kind: 'rejected', code: 'Client.Auth', reason: 'No.' });
});

test('an empty fault is still a rejection', async () => {
  const { fault } = await (await service({}, [xml(envelope('<e:Fault/>'))])).settle();
  expect(fault).toMatchObject({ kind: 'rejected', reason: expect.stringMatching(/no reason/) });
});

test('a fault that is cut at the reply limit is still a rejection', async () => {
  const huge = envelope(
    `<e:Fault>${fields}<detail><![CDATA[${'x'.repeat(17 * 2 ** 20)}]]></detail></e:Fault>`,
  );
  const { fault } = await (await service({}, [xml(huge, 500)])).settle();
  expect(fault).toMatchObject({ kind: 'rejected', reason: expect.stringMatching(/cut short/) });
});

describe('retry.faults', () => {
  test.each(['e:Receiver', 'Receiver', 'o:Busy', 'Locked'])(
    'retries a fault that has %s as its code or a subcode',
    async (code) => {
      const { attempts } = await (
        await service({ retry: { delayMs: 0, faults: [code] } }, [LOCKED, result()])
      ).settle();
      expect(attempts.map(({ outcome }) => outcome)).toEqual(['transient', 'success']);
    },
  );

  test('leaves other faults rejected', async () => {
    const { fault } = await (await service({ retry: { faults: ['Sender', 'Lock'] } }, [LOCKED])).settle();
    expect(fault).toEqual(LOCKED_FAULT);
  });

  test("stops at the last attempt, with the last fault's code and reason", async () => {
    const { erp, settle } = await service({ retry: { delayMs: 0, attempts: 3, faults: ['Locked'] } }, [
      LOCKED,
    ]);
    const { fault } = await settle();
    expect(fault).toMatchObject({
      kind: 'exhausted',
      code: 'e:Receiver',
      reason: expect.stringContaining('Locked & held'),
      subcodes: LOCKED_FAULT.subcodes,
      detail: LOCKED_FAULT.detail,
    });
    expect(erp.requests).toHaveLength(3);
  });
});
