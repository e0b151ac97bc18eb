import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { open, tempFolder, transition } from '../support/broker.js';
import { HOUR } from '../support/steps.js';

test('a callback for a destination that is missing for one run is put off, and counts when it is back', async () => {
  let server = { url: '' };
  const paths = [];
  const jobs = handler(({ callbackUrl }) => void paths.push(new URL(callbackUrl).pathname), {
    callback: { timeoutMs: HOUR },
  });
  const path = tempFolder();
  const serve = async (destinations) => {
    const broker = await open(destinations, { path, callbackUrl: () => server.url });
    server = await broker.listen({ port: 0, only: 'callbacks' });
    return broker;
  };
  const callBack = async () => (await fetch(server.url + paths[0], { method: 'POST' })).status;

  const first = await serve({ jobs });
  const { id } = await first.send('jobs', 'x');
  await transition(first, { state: 'awaiting' });
  await first.close();

  const without = await serve({});
  expect(await callBack()).toBe(503);
  await without.close();

  const back = await serve({ jobs });
  expect(await callBack()).toBe(202);
  expect((await back.get(id)).state).toBe('delivered');
});
