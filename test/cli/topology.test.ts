import { expect, test } from 'vitest';
import { batchHandler } from '../../src/index.js';
import { serve, TOKEN } from '../server/serve.js';
import { manualBatches } from '../support/batches.js';
import { run } from './command.js';

test("topics, a topic's messages and batches are listed, and a folder has no replicas", async () => {
  const receiver = manualBatches();
  const topics = { orders: { to: { index: { when: () => true } } }, events: { to: () => [] } };
  const { broker, url } = await serve({ index: batchHandler(receiver.run) }, { topics });
  const lastword = (...args) => run([...args, '--url', url, '--token', TOKEN]);
  const { index } = await broker.publish('orders', 'abc');
  const call = await receiver.call();

  expect((await lastword('batches', 'index')).stdout).toMatch(/up to 100 messages.*index +1 +3 /s);
  call.resolve();
  await broker.send('index', 'x', { delayMs: 3_600_000 });
  expect((await lastword('topics')).stdout).toMatch(/orders +index +when\nevents +\(chosen by a function\)/);
  expect(JSON.parse((await lastword('ls', '--topic', 'orders', '--json')).stdout).id).toBe(index.id);
  expect((await lastword('cluster')).stderr).toContain('no replicas');
});
