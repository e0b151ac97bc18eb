import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { text, visit } from './console.js';

const script = fileURLToPath(new URL('../../examples/browser-stream/server.js', import.meta.url));

async function addressOf(server) {
  for await (const line of createInterface(server.stdout)) {
    const [, url] = /^Open (\S+)/.exec(line) ?? [];
    if (url) return url;
  }
  throw new Error('The example ended without printing its address.');
}

test("the example's page follows an order until it is delivered", async () => {
  const server = spawn(process.execPath, [script, '--serve'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(server, 'exit');
  onTestFinished(() => void server.kill());

  const page = await visit(await addressOf(server));
  await text(page, '#connection').toBe('Live');
  const order = 'li[data-order="2"][data-state="delivered"]';
  await page.locator(order).waitFor();
  await text(page, order).toBe('Order 2: delivered');

  server.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
});
