import { describe, expect, test } from 'vitest';
import { sapRetry, soap } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { FakeClock } from '../support/clock.js';
import { crashImage } from '../support/crash-image.js';
import { receiver } from '../support/receiver.js';
import { failed, HOUR, hang, inTurn, reset, SECOND } from '../support/steps.js';
import { ordersWsdl, wsdlFile } from './orders-wsdl.js';
import { result, service, submit, xml } from './service.js';

const withWsdl = ({ operation, edit = (text) => text, ...options }) => ({
  ...options,
  operation,
  wsdl: operation && wsdlFile(edit(ordersWsdl())),
});
const HEADERLESS = { operation: 'maintain', edit: (text) => text.replace('BasicMessageHeader', 'note') };

describe('after an unknown outcome', () => {
  test.each([
    ['an operation that the WSDL marks', { operation: 'maintain' }, {}],
    ["a message with SAP's key in its body", { keyPlacement: 'sap-body' }, {}],
    ["a patch with SAP's key in its header", { keyPlacement: 'sap-header' }, { entity: 1, partial: true }],
    [
      'a marked operation with no message header, if a placement is chosen',
      { ...HEADERLESS, keyPlacement: 'sap-body' },
      {},
    ],
    ["an entity's complete state", {}, { entity: 1 }],
    ['any message with idempotent: true', { idempotent: true }, {}],
  ])('%s is sent again', async (_, options, sendOptions) => {
    const { erp, settle } = await service(withWsdl(options), [reset, result()]);
    expect((await settle(submit(), sendOptions)).state).toBe('delivered');
    expect(erp.requests).toHaveLength(2);
  });

  test.each([
    ['a message with only wsa:MessageID', {}, {}],
    ['an operation that the WSDL does not mark', { operation: 'submit' }, {}],
    ['a marked operation whose input has no message header for the key', HEADERLESS, {}],
    [
      'a marked operation whose key is kept out of its body',
      { operation: 'maintain', keyPlacement: 'addressing' },
      {},
    ],
    ['a patch', {}, { entity: 1, partial: true }],
    ['a FIFO message', { ordering: 'fifo' }, { entity: 1 }],
    ['a marked operation with idempotent: false', { operation: 'maintain', idempotent: false }, {}],
    ['a complete state with idempotent: false', { idempotent: false }, { entity: 1 }],
  ])('%s faults, and is not sent again', async (_, options, sendOptions) => {
    const { erp, settle } = await service(withWsdl(options), [reset, result()]);
    expect((await settle(submit(), sendOptions)).fault.kind).toBe('outcome_unknown');
    expect(erp.requests).toHaveLength(1);
  });
});

test('what was certainly not applied is sent again, idempotent or not', async () => {
  const { attempts } = await (await service({}, [503, 429, result()])).settle();
  expect(attempts.map(({ outcome }) => outcome)).toEqual(['transient', 'transient', 'success']);
});

describe.each([{ keyPlacement: 'sap-body' }, { keyPlacement: 'sap-header' }, { operation: 'maintain' }])(
  'with %o',
  (options) => {
    test.each([
      [6 * HOUR - 1, 'delivered'],
      [6 * HOUR, 'faulted'],
    ])(
      'a repeat %i ms after the first unknown attempt ends %s, since SAP forgets in 6 h',
      async (ms, state) => {
        const clock = new FakeClock();
        const { broker } = await service({ ...withWsdl(options), retry: {} }, [500, result()], { clock });
        const { id } = await failed(broker, (await broker.send('erp', submit())).id);
        clock.advance(ms);
        expect((await broker.settled(id)).state).toBe(state);
      },
    );
  },
);

test('sapRetry makes five requests, 30 s apart', async () => {
  const clock = new FakeClock();
  const { broker } = await service({ keyPlacement: 'sap-body', retry: sapRetry }, [504], { clock });
  const { id } = await broker.send('erp', submit());
  for (const count of [1, 2, 3, 4]) {
    await failed(broker, id, count);
    clock.advance(30 * SECOND);
  }
  const { fault, attempts } = await broker.settled(id);
  expect(fault.kind).toBe('exhausted');
  expect(attempts.map(({ startedAt }) => (startedAt - attempts[0].startedAt) / SECOND)).toEqual([
    0, 30, 60, 90, 120,
  ]);
});

// On opening, a WSDL at a URL has not been read, so the broker cannot yet know whether a repeat is safe.
describe.each([
  ['submit', 'faulted', 1],
  ['maintain', 'delivered', 2],
])('a crash during %s, whose WSDL is at a URL,', (operation, state, requests) => {
  async function crashed(retry) {
    const erp = await receiver(inTurn(hang, result()));
    const host = await receiver(() => xml(ordersWsdl(erp.url)));
    const destinations = { erp: soap({ wsdl: host.url, operation, retry }) };
    const [path, clock] = [tempFolder(), new FakeClock()];
    const { id } = await (await open(destinations, { path, clock })).send('erp', { id: 'first' });
    await erp.request();
    const broker = await open(destinations, { path: crashImage(path), clock });
    return { broker, clock, id, sent: () => erp.requests.filter(({ body }) => body.includes('first')) };
  }

  test(`ends ${state}`, async () => {
    const { broker, id, sent } = await crashed({ delayMs: 0 });
    expect((await broker.settled(id)).state).toBe(state);
    expect(sent()).toHaveLength(requests);
  });

  test(`ends ${state} if another message has fetched the WSDL meanwhile`, async () => {
    const { broker, clock, id, sent } = await crashed({ delayMs: SECOND });
    await broker.call('erp', { id: 'second' });
    clock.advance(SECOND);
    expect((await broker.settled(id)).state).toBe(state);
    expect(sent()).toHaveLength(requests);
  });

  test('spends no attempt on fetching the WSDL', async () => {
    const { broker, id, sent } = await crashed({ delayMs: 0, attempts: 2 });
    expect((await broker.settled(id)).state).toBe(state);
    expect(sent()).toHaveLength(requests);
  });
});
