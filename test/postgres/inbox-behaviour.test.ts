// The inbox's own tests, through PgBouncer. Where they wrap a handler, requests go to two replicas in turn.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openInbox } from '../../src/inbox/index.js';
import { postgres } from '../../src/postgres/index.js';
import { freshSchema, pooledUrl } from './support.js';

const schemasByPath = new Map();

async function inboxIn({ path = Symbol('new'), ...options } = {}) {
  if (!schemasByPath.has(path)) schemasByPath.set(path, freshSchema());
  const store = postgres({ url: pooledUrl(), schema: schemasByPath.get(path) });
  const replicas = [await openInbox({ store, ...options }), await openInbox({ store, ...options })];
  const close = (how) => Promise.all(replicas.map((replica) => replica.close(how)));
  onTestFinished(() => close({ graceMs: 0 }));

  const inTurn =
    (wrapper) =>
    (...given) => {
      const handlers = replicas.map((replica) => replica[wrapper](...given));
      let turn = 0;
      return (...request) => handlers[turn++ % 2](...request);
    };
  const once = (...call) => replicas[0].once(...call);
  return { once, close, node: inTurn('node'), express: inTurn('express'), fetch: inTurn('fetch') };
}

vi.doMock('../support/inbox.js', async (original) => ({ ...(await original()), inboxIn }));

test('the tests below are given an inbox in PostgreSQL', async () => {
  const { inbox } = await (await import('../inbox/wrappers.js')).service(() => () => {});
  const select = async ({ transaction }) => (await transaction.query('select 1 as one')).rows;
  expect(await inbox.once('k', select)).toEqual([{ one: 1 }]);
});

describe('once', () => import('../inbox/once.test.js'));
describe('fences', () => import('../inbox/fence.test.js'));
describe('async context', () => import('../inbox/context.test.js'));
describe('HTTP', () => import('../inbox/http.test.js'));
describe('SOAP', () => import('../inbox/soap.test.js'));
describe('from a broker', () => import('../inbox/end-to-end.test.js'));
