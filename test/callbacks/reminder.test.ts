import { expect, onTestFinished, test, vi } from 'vitest';
import { handler } from '../../src/index.js';
import { open, transition } from '../support/broker.js';
import { stage } from './stage.js';

async function unserved() {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return { warn, s: await stage('handler', {}, { serve: false }) };
}

test('messages that wait for an endpoint are warned of once, after a few seconds', async () => {
  const { warn, s } = await unserved();
  await s.advance(60_000);
  await s.send();
  await s.advance(4999);
  expect(warn).not.toHaveBeenCalled();
  await s.advance(1);
  await s.send();
  await s.advance(60_000);
  expect(warn.mock.calls).toEqual([
    [expect.stringMatching(/"jobs".*listen\(\) or mount\(\)/), 'LastwordWarning'],
  ]);
});

test('there is no warning if the endpoint is served by then', async () => {
  const { warn, s } = await unserved();
  await s.send({ delayMs: 120_000 });
  await s.broker.mount();
  await s.advance(60_000);
  expect(warn).not.toHaveBeenCalled();
});

test.each([
  ['another port', 'listen', () => 'http://localhost:1', /served on port \d+/],
  ['no prefix', 'mount', () => 'http://127.0.0.1:3000', /served under \/lastword/],
  ["the server's own address", 'listen', (server) => server.url, undefined],
  ["the mount's prefix", 'mount', () => 'http://127.0.0.1:3000/lastword/', undefined],
  ['another host, which may be a proxy', 'listen', () => 'https://app.example/hooks', undefined],
])('a callbackUrl with %s is warned of only if it leads nowhere', async (_, serve, urlOf, warning) => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const jobs = handler(() => {}, { callback: { timeoutMs: 60_000 } });
  const broker = await open({ jobs }, { callbackUrl: () => urlOf(server) });
  const server = await broker[serve](serve === 'listen' ? { port: 0 } : {});
  await broker.sendMany(['a', 'b'].map((body) => ({ destination: 'jobs', body })));
  await transition(broker, { state: 'awaiting' }, 2);
  await broker.stats();
  expect(warn.mock.calls.map(([text]) => text)).toEqual(warning ? [expect.stringMatching(warning)] : []);
});
