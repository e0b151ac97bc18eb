import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { tempFolder } from '../support/broker.js';
import { childScript } from '../support/child.js';
import { receiver } from '../support/receiver.js';
import { range, take } from '../support/steps.js';

// Needs Linux's `prlimit`, which changes how large a running process may make a file, and a build.

test.each([
  ['cuts a write short', 50_000],
  ['takes nothing at all', 0],
])('on a disk that %s the broker refuses work, and recovers once there is room', async (_, bytes) => {
  const crm = await receiver();
  const input = {
    path: tempFolder(),
    crm: { url: crm.url, ordering: 'fifo', settleMs: 0, retry: { delayMs: 1 } },
  };
  const host = spawn(process.execPath, [childScript('serve'), JSON.stringify(input)]);
  onTestFinished(() => void host.kill('SIGKILL'));
  const limit = (size) => execFileSync('prlimit', [`--pid=${host.pid}`, `--fsize=${size}:`]);
  const { url, token } = JSON.parse((await once(host.stdout, 'data'))[0]);
  const client = connect({ url, token });
  onTestFinished(() => client.close());
  const health = async () =>
    (await fetch(`${url}/health`, { headers: { authorization: `Bearer ${token}` } })).json();
  const stream = client.transitions({ after: 0 });

  let next = 1;
  async function send() {
    await client.send(
      'crm',
      { number: next, padding: 'x'.repeat(3000) },
      { entity: 'x', idempotencyKey: `${next}` },
    );
    next++;
  }
  while (next <= 5) await send();
  limit(bytes);
  await expect(async () => {
    while (next < 100) await send();
  }).rejects.toMatchObject({ code: 'store_failed' });
  limit(0);
  const first = await health();
  expect(first).toMatchObject({ code: 'store_failed', detail: expect.stringContaining('too large') });
  // The reason changes when a reopen has failed too.
  await vi.waitFor(async () => expect((await health()).detail).toContain('could not be opened'), 10_000);

  limit('unlimited');
  await vi.waitFor(async () => expect(await health()).toEqual({ status: 'ok' }), 20_000);
  await send();
  await client.idle();
  const numbers = crm.requests.map(({ body }) => JSON.parse(body).number);
  expect(numbers.filter((number, index) => number !== numbers[index - 1])).toEqual(range(1, next - 1));
  const count = 3 * (next - 1);
  expect((await take(stream, count)).map(({ seq }) => seq)).toEqual(range(1, count));
});
