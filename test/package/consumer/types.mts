import { handler, http, type Message, openBroker } from 'lastword';
import { connect } from 'lastword/client';
import { openInbox } from 'lastword/inbox';
import { messageMachine } from 'lastword/machines';
import { postgres } from 'lastword/postgres';
import { openTestbed } from 'lastword/testing';

const destinations = {
  crm: http({ url: 'https://crm.example' }),
  mail: handler<{ to: string }>(({ body }) => body.to),
};

await using broker = await openBroker({ path: 'data', destinations });
const message: Message = await broker.settled((await broker.send('mail', { to: messageMachine.id })).id);
// @ts-expect-error: there is no such destination
await broker.send('erp', {});

await using testbed = await openTestbed({ destinations });
// @ts-expect-error: the body has the wrong type
await testbed.broker.send('mail', { to: 1 });

// @ts-expect-error: there is no such destination
await connect<typeof destinations>(await broker.listen()).send('erp', {});

await using inbox = await openInbox({ path: 'inbox' });
// @ts-expect-error: the result is the effect's
(await inbox.once(message.id, () => 1)) satisfies string;

export const shared = () =>
  openBroker({ store: postgres({ url: process.env.DATABASE_URL }), destinations: {} });
