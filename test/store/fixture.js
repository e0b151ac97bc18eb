// What make-fixture.js and format.test.ts agree on.
import { createHash } from 'node:crypto';
import { fileURLToPath } from 'node:url';

const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));

/** `CONTENTS` is what the broker that wrote the store showed of it. */
export const fixturesOf = (format) => ({
  STORE: fixture(`store-${format}`),
  INBOX: fixture(`inbox-${format}`),
  CONTENTS: fixture(`store-${format}.json`),
});

/** Format 1, which has to be migrated. */
export const { STORE, INBOX, CONTENTS } = fixturesOf(1);

/** Too long to share a value with others. */
export const LARGE = 'Größe '.repeat(5000);

export const schedules = { hourly: { cron: '0 * * * *', destination: 'crm', body: 'tick' } };

/** As JSON, with a digest in place of bytes and of long text. */
export function plain(value) {
  const digest = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`;
  return JSON.parse(
    JSON.stringify(value, function (key, each) {
      const isOpaque = this[key] instanceof Uint8Array || (typeof each === 'string' && each.length > 1000);
      return isOpaque ? digest(this[key]) : each;
    }),
  );
}
