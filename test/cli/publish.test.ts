import { expect, test } from 'vitest';
import { destinations, order, served, values } from './command.js';

const topics = { orders: { to: { crm: {}, plain: { when: ({ body }) => body.order.rev > 1 } } } };

test("each subscriber's receipt is printed with its name, and --wait waits for all", async () => {
  const { lastword } = await served({ 'a.json': order('a', 2) }, destinations, { topics });
  const { code, stdout } = await lastword(['publish', 'orders', 'a.json', '--wait', '--json']);
  expect(code).toBe(0);
  expect(values(stdout)).toMatchObject(
    ['crm', 'plain'].map((destination) => ({ destination, state: 'delivered' })),
  );
  expect((await lastword(['send', 'orders', 'a.json'])).stderr).toContain('"lastword publish"');
});

test('at a bad line it stops, with each line before it published once', async () => {
  const lines = [order('a'), order('b'), '{"order":', order('c')].join('\n');
  const { lastword, keys } = await served({ 'a.jsonl': lines }, destinations, { topics });
  expect(await lastword(['publish', 'orders', 'a.jsonl'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--from-line 3'),
  });
  expect(await keys()).toEqual(['a 1', 'b 1']);
});
