import { openBroker } from 'lastword';
import { withBroker } from './harness.js';

/** Gives `use` a broker on a folder, or with STORE=postgres on a PostgreSQL of its own. */
export async function withStore(destinations, use) {
  if (process.env.STORE !== 'postgres') return withBroker({ destinations }, use);
  const [{ postgres }, { withServer }] = [
    await import('lastword/postgres'),
    await import('./replicas/database.js'),
  ];
  return withServer((server) =>
    server.withStore(async (url) => {
      const broker = await openBroker({ store: postgres({ url }), destinations });
      await use(broker).finally(() => broker.close({ graceMs: 0 }));
    }),
  );
}
