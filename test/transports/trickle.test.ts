import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { expect, onTestFinished, test } from 'vitest';
import { http } from '../../src/index.js';
import { receiver } from '../support/receiver.js';
import { openTimed, SECOND } from '../support/steps.js';

/** Resolves once the broker has read some of a reply's body. */
function bodyBegun() {
  const name = 'undici:request:bodyChunkReceived';
  return new Promise((resolve) => {
    subscribe(name, resolve);
    onTestFinished(() => void unsubscribe(name, resolve));
  });
}

test('a 2xx whose body is still coming at the deadline is a success', async () => {
  const crm = await receiver((_request, response) => void response.writeHead(201).write('so far'));
  const { broker, advance } = await openTimed({ crm: http({ url: crm.url }) });
  const begun = bodyBegun();
  const { id } = await broker.send('crm', 'x');
  await begun;
  await advance(30 * SECOND);
  const { attempts, reply } = await broker.settled(id);
  expect(attempts).toMatchObject([{ outcome: 'success', status: 201 }]);
  expect([reply.text(), reply.truncated]).toEqual(['so far', true]);
});
