import { handler } from 'lastword';
import { MiB, runCase, verdict } from './case.js';

/** Sends without ever yielding, until well past the limit. It keeps no promises, as such a producer would not. */
const flooding =
  (count, body, options, name = 'crm') =>
  async (broker) => {
    await broker.destination(name).pause();
    const tally = {};
    const note = (code) => {
      tally[code] = (tally[code] ?? 0) + 1;
    };
    const [accepted, refused] = [() => note('accepted'), ({ code }) => note(code)];
    for (let n = 0; n < count; n++) broker.send(name, body, options?.(n)).then(accepted, refused);
    const { pending } = (await broker.stats())[name];
    return { tally, pending, afterwards: await verdict(broker.send(name, body)) };
  };

await runCase(
  {
    'large bodies': flooding(1500, 'x'.repeat(MiB)),
    'large bodies that are read in slices': flooding(
      1500,
      `<id>1${' '.repeat(MiB)}</id>`,
      undefined,
      'selecting',
    ),
    'tiny bodies': flooding(270_000, 'x'),
    'tiny bodies for many entities': flooding(270_000, 'x', (n) => ({
      entity: n,
      version: 1,
      idempotencyKey: `k${n}`,
    })),
    'tiny bodies with long headers': flooding(40_000, 'x', (n) => ({
      headers: { note: String(n).padEnd(16_000, 'x') },
    })),
  },
  {
    destinations: {
      crm: handler(() => {}),
      selecting: handler(() => {}, { entity: 'id', ordering: 'fifo' }),
    },
  },
);
