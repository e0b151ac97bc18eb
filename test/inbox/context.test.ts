import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { inboxIn, serve } from '../support/inbox.js';
import { keyed, post, wrappers } from './wrappers.js';

const tenant = new AsyncLocalStorage();
const TENANTS = ['A', 'B', 'C'];
const asEach = (call) => Promise.all(TENANTS.map((name, index) => tenant.run(name, call, name, index)));

test("effects that share a commit or wait for one entity run in their own callers' contexts", async () => {
  const inbox = await tenant.run('opener', inboxIn);
  const whose = () => tenant.getStore();
  expect(await asEach((name) => inbox.once(name, whose))).toEqual(TENANTS);
  expect(
    await asEach((name, sequence) =>
      inbox.once(`fenced ${name}`, whose, { fence: { entity: 'x', sequence } }),
    ),
  ).toEqual(TENANTS);
});

test.each(Object.entries(wrappers))("%s: a handler runs in its own request's context", async (_, wrap) => {
  const work = async () => ({ status: 200, headers: {}, body: `for ${tenant.getStore()}` });
  const listener = wrap(await inboxIn(), work);
  const { url } = await serve((request, response) =>
    tenant.run(request.headers['idempotency-key'], listener, request, response),
  );
  const fence = { 'lastword-entity': 'x', 'lastword-sequence': '1' };
  const replies = await Promise.all(TENANTS.map((name) => post(url, keyed(name, fence))));
  expect(replies.map(({ text }) => text)).toEqual(TENANTS.map((name) => `for ${name}`));
});
