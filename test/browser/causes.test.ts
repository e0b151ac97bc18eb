import { test } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { serve } from '../server/serve.js';
import { range } from '../support/steps.js';
import { button, consoleAt, show, text, texts } from './console.js';

async function withFaults(bodies) {
  const { broker, url } = await serve({ crm: handler(({ body }) => reject(body.reason ?? 'No.', body)) });
  await broker.sendMany(bodies.map((body) => ({ destination: 'crm', body })));
  await broker.idle();
  return consoleAt(url, '#/dead-letters');
}

/** A word without digits, whose first letter is its own. */
const word = (index) => String.fromCodePoint(0x4e00 + index);

test.each([
  ['any reason', (index) => ({ reason: word(index) }), ['no code', 'any reason']],
  ['a reason', (index) => ({ reason: `Customer ${word(index)}` }), ['no code', 'begins with “Customer ”']],
  ['a code', (index) => ({ code: `ORDER_${index}` }), ['begins with “ORDER_”', 'No.']],
])('a confirmation says what a group that is merged by %s takes', async (_, bodyOf, expected) => {
  const page = await withFaults(range(1, 110).map(bodyOf));
  await button(page, 'Cancel all').click();
  await texts(page, 'dialog dd').toEqual(['crm', 'It was rejected', ...expected]);
  await text(page, 'dialog h2').toBe('Cancel 110 messages?');
});

test('a code that ends with … shows the causes that begin so', async () => {
  const page = await withFaults(['E10', 'E11', 'E2'].map((code) => ({ code })));
  await show(page, '#/dead-letters?code=E1…');
  await texts(page, '.causes code').toEqual(['E10', 'E11']);
});

test("a filter that takes a part of a merged group is not given that group's count", async () => {
  const bodies = range(1, 620).map((index) => ({
    code: `ORDER_${index}`,
    reason: index > 110 ? 'Locked' : `L${word(index)}`,
  }));
  const page = await withFaults(bodies);
  await show(page, '#/dead-letters?destination=crm&kind=rejected&code=ORDER_…&reason=Locked');
  await button(page.locator('.toolbar'), 'Cancel all').click();
  await text(page, 'dialog h2').toBe('Cancel over 500 messages?');
});
