import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { linksOf, root } from '../docs/pages.js';

const folder = join(root, 'examples');

test.each([
  ['express-app.js', /as shipped\.\nChecked/],
  ['browser-stream/server.js', /^Checked.*retrying → sending → delivered/],
  ['signed-webhooks.js', /invoice\.created, a repeat.*Verified invoice\.paid.*Checked/s],
  ['customer-webhooks.js', /Alert: hooks\/gone is stuck.*reached 1998 of 2000.*Checked/s],
  ['search-index.js', /filled again by a replay\.\n.*Checked: 474 records/s],
  ['outbox.js', /The relay dies.*set aside.*full backlog.*Checked/s],
])(
  '%s passes its own check and exits',
  async (script, story) => {
    const run = promisify(execFile)(process.execPath, [join(folder, script)], { timeout: 80_000 });
    expect(await run).toEqual({ stdout: expect.stringMatching(story), stderr: '' });
  },
  // PostgreSQL is compiled from WebAssembly on each start.
  90_000,
);

test('the README lists every example, and no other', () => {
  const links = linksOf('examples/README.md').filter((link) => !link.startsWith('../'));
  const listed = new Set(links.map((link) => link.split('/')[0]));
  expect([...listed, 'README.md'].sort()).toEqual(readdirSync(folder).sort());
});
