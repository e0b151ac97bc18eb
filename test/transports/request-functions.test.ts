import { describe, expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { OK, protocols, sender } from '../auth/protocols.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { failed, inTurn, manual, openTimed, SECOND, sendAndSettle } from '../support/steps.js';

const cases = [
  ...protocols.flatMap(([name, protocol]) => [
    [name, 'url', protocol, (url) => url],
    [name, 'headers', protocol, () => ({ tenant: 'a' })],
  ]),
  ['http', 'method', http, () => 'PUT'],
];

describe.each(cases)("%s's %s function", (_, option, protocol, resultFor) => {
  test('may be async, and is tried again if it throws, even where repeats are not safe', async () => {
    const { url, requests } = await receiver(() => OK);
    const run = inTurn(
      () => JSON.parse('{'),
      () => Promise.reject(new Error('The directory is down.')),
      async () => resultFor(url),
    );
    const { attempts } = await (await sender(protocol, { url, idempotent: false, [option]: run })).send();
    expect(attempts).toMatchObject([
      { outcome: 'transient', code: 'request_not_made' },
      { outcome: 'transient', error: 'The directory is down.' },
      { outcome: 'success' },
    ]);
    expect(requests).toHaveLength(1);
  });

  test('that hangs ends at timeoutMs, and its late result sends nothing', async () => {
    const { url, requests } = await receiver(() => OK);
    const calls = manual();
    const { broker, advance } = await openTimed({
      erp: protocol({ url, timeoutMs: SECOND, [option]: (message) => calls.run(message, {}) }),
    });
    const { id } = await broker.send('erp', '<order/>');
    const first = await calls.call();
    await advance(SECOND);
    expect((await failed(broker, id)).attempts).toMatchObject([{ outcome: 'transient', code: 'timeout' }]);

    first.resolve(resultFor(url));
    await advance(60 * SECOND);
    (await calls.call(2)).resolve(resultFor(url));
    expect((await broker.settled(id)).state).toBe('delivered');
    expect(requests).toHaveLength(1);
  });
});

describe('the method', () => {
  test('can put PUT and DELETE into one order, and that DELETE has no body', async () => {
    const { url, requests } = await receiver();
    const method = ({ body }) => (body.deleted ? 'DELETE' : 'PUT');
    const broker = await open({ docs: http({ url: `${url}/{entity}`, method, version: 'v', entity: 'id' }) });
    await sendAndSettle(broker, 'docs', { id: 7, v: 1 });
    await sendAndSettle(broker, 'docs', { id: 7, v: 3, deleted: true });
    expect((await sendAndSettle(broker, 'docs', { id: 7, v: 2 })).state).toBe('superseded');
    expect(requests.map(({ method, body, headers }) => [method, body, headers['content-type']])).toEqual([
      ['PUT', '{"id":7,"v":1}', 'application/json'],
      ['DELETE', '', undefined],
    ]);
  });

  test('can be told apart by classify, so that a 404 is a success only for a DELETE', async () => {
    const { url } = await receiver(() => 404);
    const method = ({ body }) => (body.deleted ? 'DELETE' : 'PUT');
    const classify = ({ status }, { body }) => (body.deleted && status === 404 ? 'success' : undefined);
    const broker = await open({ docs: http({ url, method, classify }) });
    expect((await sendAndSettle(broker, 'docs', { deleted: true })).state).toBe('delivered');
    expect((await sendAndSettle(broker, 'docs', { name: 'Lamp' })).fault.code).toBe('HTTP 404');
  });

  test('that is always DELETE carries the body', async () => {
    const { url, requests } = await receiver();
    await sendAndSettle(await open({ docs: http({ url, method: 'DELETE' }) }), 'docs', { ids: [7] });
    expect(requests).toMatchObject([{ method: 'DELETE', body: '{"ids":[7]}' }]);
  });

  test.each([undefined, 'CONNECT'])(
    '%s from a function faults the message without a request',
    async (method) => {
      const { url, requests } = await receiver();
      const { fault } = await (await sender(http, { url, method: () => method })).send();
      expect(fault).toMatchObject({
        kind: 'rejected',
        code: 'invalid_method',
        reason: expect.stringContaining('PUT'),
      });
      expect(requests).toEqual([]);
    },
  );
});
