import { handler } from 'lastword';
import { runCase, verdict } from './case.js';

const batch = (from, length, each) =>
  Array.from({ length }, (_, n) => ({ destination: 'crm', body: 'x', ...each(from + n) }));

await runCase(
  {
    async 'a long line is replaced'(broker) {
      await broker.destination('crm').pause();
      for (let from = 0; from < 100_000; from += 2000)
        await broker.sendMany(batch(from, 2000, (version) => ({ entity: 'x', version, partial: true })));
      await broker.send('crm', 'x', { entity: 'x', version: 100_000 });
      await broker.destination('crm').resume();
      await broker.idle();
      return (await broker.stats()).crm;
    },

    async 'long entities fill the heap'(broker) {
      await broker.destination('crm').pause();
      const long = (n) => ({ entity: String(n).padEnd(340, '注') });
      let code = 'accepted';
      for (let from = 0; code === 'accepted'; from += 1000)
        code = await verdict(broker.sendMany(batch(from, 1000, long)));
      return { code, pending: (await broker.stats()).crm.pending };
    },

    'it opens again': async (broker) => (await broker.stats()).crm.pending,
  },
  { destinations: { crm: handler(() => {}) } },
);
