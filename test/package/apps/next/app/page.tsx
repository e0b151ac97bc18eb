import { connection } from 'next/server';
import { getBroker } from '../lib/broker';

// A page is bundled apart from a route, so it has its own copy of lib/broker.ts.
export default async function Page() {
  await connection();
  const broker = await getBroker();
  return <p>{`Destinations: ${Object.keys(await broker.stats())}`}</p>;
}
