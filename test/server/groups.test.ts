import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { group, handler, http } from '../../src/index.js';
import { transition } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { DAY, take } from '../support/steps.js';
import { bearer, serve, TOKEN } from './serve.js';

async function served(listen = {}) {
  const answers = { tag: 'old' };
  const resolve = (key) => {
    const { tag } = answers;
    return key === 'nobody' ? undefined : handler(() => tag);
  };
  const server = await serve({ hooks: group({ resolve }), crm: handler(() => {}) }, { listen });
  const client = connect({ url: server.url, token: TOKEN });
  onTestFinished(() => client.close());
  return { ...server, client, answers };
}

test('a client sends to members, follows their group, and pauses, lists and reloads them', async () => {
  const { client, answers } = await served();
  await client.call('crm', 'x');
  expect((await client.call('hooks/é/1', 'x')).text()).toBe('old');
  await expect(client.send('hooks/nobody', 'x')).rejects.toMatchObject({ code: 'unknown_destination' });
  const stream = client.transitions({ after: 0, destination: 'hooks', state: 'delivered' });
  expect(await take(stream, 1)).toMatchObject([{ destination: 'hooks/é/1' }]);

  const member = client.destination('hooks/é/1');
  answers.tag = 'new';
  await member.reload();
  expect((await client.call('hooks/é/1', 'x')).text()).toBe('new');
  await member.pause();
  expect([await member.state, await client.destination('hooks/other').state]).toEqual(['paused', 'healthy']);
  expect(await member.stats()).toMatchObject({ health: 'paused', delivered: 2 });
  expect((await client.members('hooks', { prefix: 'é', health: 'paused' })).items).toMatchObject([
    { name: 'hooks/é/1' },
  ]);
  await expect(client.destination('crm').reload()).rejects.toMatchObject({ code: 'invalid_option' });
});

test('metrics and activity are by group', async () => {
  const { broker, client, get } = await served();
  await get('/metrics');
  await Promise.all(['a', 'b'].map((key) => broker.call(`hooks/${key}`, 'x')));
  await broker.destination('hooks/a').pause();
  await broker.send('hooks/a', 'x');
  const { text } = await get('/metrics');
  expect(text).toContain('lastword_messages{destination="hooks",state="delivered"} 2');
  expect(text).toContain('lastword_members{destination="hooks",condition="paused"} 1');
  expect(text).not.toContain('hooks/');
  const { succeeded } = (await client.activity()).destinations.hooks;
  expect(succeeded.reduce((sum, count) => sum + count)).toBe(2);
});

test("a sender's login can be for a whole group, or for one member", async () => {
  const senders = [
    { token: 'a-token-for-all-of-them', to: ['hooks'] },
    { token: 'a-token-for-just-acme', to: ['hooks/acme'] },
  ];
  const { post } = await served({ senders });
  const statusOf = async (token, name) =>
    (await post(`/destinations/${encodeURIComponent(name)}/messages?wait`, 'x', bearer(token))).status;
  const names = ['hooks/acme', 'hooks/other', 'crm'];
  const [all, one] = await Promise.all(
    senders.map(({ token }) => Promise.all(names.map((name) => statusOf(token, name)))),
  );
  expect({ all, one }).toEqual({ all: [200, 200, 403], one: [200, 403, 403] });
});

test("a member's service can call back", async () => {
  const service = await receiver(() => 202);
  const resolve = () => http({ url: service.url, callback: { timeoutMs: DAY } });
  const server = await serve(
    { hooks: group({ resolve, network: 'any' }) },
    { callbackUrl: () => server.url },
  );
  const { id } = await server.broker.send('hooks/acme', 'x');
  await transition(server.broker, { id, state: 'awaiting' });
  const answer = await fetch((await service.request()).headers['lastword-callback'], { method: 'POST' });
  expect([answer.status, (await server.broker.settled(id)).state]).toEqual([202, 'delivered']);
});
