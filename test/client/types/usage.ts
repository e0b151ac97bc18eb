// Only compiled, never run. The lines that end in "wrong" must fail, and no others.
import { handler, http } from 'lastword';
import { type Alert, connect, type Failure, type Health } from 'lastword/client';

const destinations = {
  crm: http({ url: 'https://crm.example/orders' }),
  mail: handler<{ to: string }>(({ body }) => body.to),
};
const options = { url: 'http://127.0.0.1:7447', token: 'a' };
const client = connect<typeof destinations>(options);

await connect(options).send('anything', { at: 'all' });
await client.send('crm', '<order/>', { entity: 1n, version: new Date() });
await client.sendMany([{ destination: 'mail', body: { to: 'a' } }]);
(await client.call('mail', { to: 'a' })).json<string>().trim();
(await client.stats()).crm.pending.toFixed();
const { health, lastFailure } = (await client.stats()).crm;
[health, lastFailure, await client.stuck({ limit: 5 })] satisfies [Health, Failure | undefined, Alert[]];
(await client.retryNow({ destination: 'crm', entity: 1n })).count.toFixed();
await client.destination('crm').retryNow();
await client.destination('crm').configure({ stuckAfterMs: 1000 });
for await (const { seq } of client.transitions({ destination: 'crm' })) seq.toFixed();

await client.send('crn', 'x'); // wrong
await client.call('crn', 'x'); // wrong
await client.sendMany([{ destination: 'crn', body: 'x' }]); // wrong
await client.list({ destination: 'crn' }); // wrong
await client.entity('crn', 'a'); // wrong
await client.redrive({ destination: 'crn' }); // wrong
await client.retryNow({ destination: 'crn' }); // wrong
client.destination('crn'); // wrong
client.transitions({ destination: 'crn' }); // wrong
(await client.stats()).crn; // wrong

await client.send('mail', { to: 1 }); // wrong
await client.call('mail', 'text'); // wrong
await client.sendMany([{ destination: 'mail', body: 1 }]); // wrong
await client.send('crm', 'x', { entitty: 'a' }); // wrong
