import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { execute, startPostgres } from './servers.js';

const APP = fileURLToPath(new URL('../../examples/replicas/app.js', import.meta.url));
const eventually = (find) => vi.waitUntil(find, { timeout: 30_000 });

async function startApp(url) {
  const child = spawn(process.execPath, [APP], { env: { ...process.env, DATABASE_URL: url, PORT: '0' } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = [];
  createInterface(child.stdout).on('line', (line) => lines.push(line));
  const ended = Promise.all([once(child, 'close'), text(child.stderr)]);
  const address = await eventually(() => lines.join('\n').match(/http:\S+/)?.[0]);

  async function order(id, email) {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' } };
    return (await fetch(`${address}/orders`, { ...request, body: JSON.stringify({ id, email }) })).status;
  }
  return { child, lines, ended, order };
}

test('the example runs as two replicas, and one carries on when the other is killed', async () => {
  const { url, stop } = await startPostgres();
  onTestFinished(stop);
  const apps = await Promise.all([startApp(url), startApp(url)]);
  const whoPrints = (line) => eventually(() => apps.find(({ lines }) => lines.includes(line)));

  expect(await apps[0].order(1, 'ada@example.com')).toBe(201);
  expect(await apps[1].order(1, 'twice@example.com')).toBe(409);
  await whoPrints('mail: order 1 is confirmed to ada@example.com');
  const victim = await whoPrints('crm: order 1 is placed');
  const survivor = apps.find((app) => app !== victim);

  victim.child.kill('SIGKILL');
  await victim.ended;
  expect(await survivor.order(2, 'grace@example.com')).toBe(201);
  await execute(url, "update orders set status = 'paid' where id = 2");
  expect(await whoPrints('crm: order 2 is paid')).toBe(survivor);
  expect(await whoPrints('mail: order 2 is confirmed to grace@example.com')).toBe(survivor);

  survivor.child.kill('SIGTERM');
  expect(await survivor.ended).toEqual([[0, null], '']);
  expect(apps.flatMap(({ lines }) => lines).join()).not.toContain('twice');
});
