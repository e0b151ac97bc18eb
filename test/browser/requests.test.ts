import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { range } from '../support/steps.js';
import { consoleAt, show, text } from './console.js';

/** Counts the page's requests for each path below the message's own. */
function countRequests(page, id) {
  const counts = { '': 0, '/summary': 0, '/waits': 0 };
  page.on('request', (request) => {
    const rest = request.url().split(`/messages/${id}`)[1];
    if (rest in counts) counts[rest]++;
  });
  return counts;
}

test("a message's refresh asks once for its waits, and for its body only when there may be a reply", async () => {
  const { broker, url } = await serve({ crm: handler(() => 'Thanks') });
  await broker.destination('crm').pause();
  const { id } = await broker.send('crm', 'Hello');
  const page = await consoleAt(url);
  const counts = countRequests(page, id);
  await show(page, `#/message?id=${id}`);
  await expect.poll(() => counts['/summary']).toBeGreaterThanOrEqual(2);
  expect(counts['']).toBe(1);
  expect(counts['/waits']).toBeLessThanOrEqual(counts['/summary'] + 1);

  await broker.destination('crm').resume();
  await text(page, 'pre').toMatch(/Hello.*Thanks/s);
  await page.waitForResponse(`**/${id}/summary`);
  await page.waitForRequest(`**/${id}/summary`);
  expect(counts['']).toBe(2);
  await text(page, 'pre').toMatch(/Hello.*Thanks/s);
});

test('an entity whose newest version is off its page fetches no body', async () => {
  const { broker, url } = await serve({ crm: handler(() => {}) });
  const { id } = await broker.send('crm', {}, { entity: 7, version: 100 });
  await broker.sendMany(
    range(1, 51).map((version) => ({ destination: 'crm', body: {}, entity: 7, version })),
  );
  const page = await consoleAt(url);
  const counts = countRequests(page, id);
  await show(page, '#/entity?destination=crm&key=7');
  await text(page, '.answer').toContain('Version 100: Delivered');
  expect(counts['']).toBe(0);
});
