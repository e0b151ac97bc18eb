// The console's pages of a group with 100,000 members, in Chromium. STORE=postgres runs it on a PostgreSQL of its own.
import { group, handler } from 'lastword';
import { launch } from '../test/browser/chromium.js';
import { withStore } from './either-store.js';
import { scaled, whole } from './harness.js';
import { timeViews } from './views.js';

const MEMBERS = scaled(100_000);
const BATCH = 1000;
const ROW = '.members tbody a';

// Only the last member fails, so that a search by health has to pass all the others.
const keyOf = (index) => `customer-${String(index).padStart(6, '0')}`;
const LAST = keyOf(MEMBERS - 1);
const down = handler(() => Promise.reject(new Error('No database')), { retry: { delayMs: 600_000 } });
const up = handler(() => {});

await withStore({ hooks: group({ resolve: (key) => (key === LAST ? down : up) }) }, async (broker) => {
  broker.on('warning', () => {});
  for (let sent = 0; sent < MEMBERS; sent += BATCH) {
    const message = (_, index) => ({ destination: `hooks/${keyOf(sent + index)}`, body: 'x' });
    const receipts = await broker.sendMany(Array.from({ length: Math.min(BATCH, MEMBERS - sent) }, message));
    await broker.settled(receipts[0].id);
  }
  const { url, token } = await broker.listen({ port: 0 });
  const browser = await launch();
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
    await page.goto(`${url}/#token=${token}`);
    await page.getByText('1 member failing').first().waitFor();
    const at = (query) => `#/destination?name=hooks&${query}`;
    console.log(`\nThe console over a group of ${whole(MEMBERS)} members`);
    await timeViews(page, {
      'First page': [at(''), ROW],
      'A page in the middle': [at(`cursor=${keyOf(Math.floor(MEMBERS / 2))}`), ROW],
      'Search by key': [at(`prefix=${LAST.slice(0, -1)}`), ROW],
      'The one that fails': [at('health=failing'), ROW],
      'None that is held': [at('health=held'), '.members .empty strong'],
    });
  } finally {
    await browser.close();
  }
});
