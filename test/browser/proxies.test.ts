import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { group, handler } from '../../src/index.js';
import { serve, sink, TOKEN } from '../server/serve.js';
import { open } from '../support/broker.js';
import { button, consoleAt, countOn, show, text, visit } from './console.js';
import { documentedLocation, startNginx } from './nginx.js';

/** The certificate is from the tests' own authority, which the browser does not know. */
const TLS = { ignoreHTTPSErrors: true };

const atRoot = (port) => `location / {
  proxy_pass http://127.0.0.1:${port};
  proxy_http_version 1.1;
  proxy_set_header Host $http_host;
  proxy_set_header Upgrade $http_upgrade;
  proxy_set_header Connection $http_connection;
}`;

test.each([
  ['at its root', atRoot, ''],
  ['under a path prefix, as the manual sets it up', documentedLocation, '/lastword'],
])(
  'behind nginx with TLS, %s, it is live, runs commands and notices an outage',
  async (_, location, prefix) => {
    const { broker, port } = await serve({ hooks: group({ resolve: () => handler(() => {}) }) });
    const page = await consoleAt((await startNginx(location(port))) + prefix, '#/machines', TLS);
    const name = 'hooks/a b/é?';
    await broker.call(name, 'x');
    await text(page, countOn('delivered')).toBe('1');

    await show(page, `#/destination?${new URLSearchParams({ name })}`);
    await button(page, `pause ${name}`).click();
    await text(page, '.card-title .badge').toBe('paused');
    expect((await broker.destination(name).stats()).health).toBe('paused');

    await broker.close();
    await text(page, '.banner').toContain('The broker cannot be reached.');
  },
);

async function expectPolling(page, broker) {
  await text(page, '.connection').toBe('Polling');
  await broker.call('crm', {});
  await text(page, '.figures').toContain('1delivered');
  await button(page, 'pause crm').click();
  await text(page, '.cards h2').toContain('crm paused');
  await show(page, '#/machines');
  await broker.call('erp', {});
  await text(page, countOn('delivered')).toBe('2');
}

test('behind an nginx that passes no WebSocket on, it polls', async () => {
  const { broker, port } = await serve();
  const origin = await startNginx(atRoot(port).replace(/.*(Upgrade|Connection).*/g, ''));
  await expectPolling(await visit(`${origin}/#token=${TOKEN}`, TLS), broker);
});

test.each([
  ['takes every upgrade and says nothing', {}, () => {}],
  ['takes every upgrade and greets in its own way', {}, (socket) => socket.send('Welcome to the chat')],
  ['refuses other paths', { path: '/chat' }, () => {}],
])("beside an app's own ws server that %s, it polls and stays signed in", async (_, options, greet) => {
  const broker = await open(sink());
  const errors = [];
  broker.on('error', (error) => errors.push(error));
  const api = await broker.mount({ token: TOKEN });
  const server = createServer(api.handle).on('upgrade', api.upgrade);
  new WebSocketServer({ server, ...options }).on('connection', greet);
  let upgrades = 0;
  server.on('upgrade', () => upgrades++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());

  const page = await visit(`http://127.0.0.1:${server.address().port}/lastword/#token=${TOKEN}`);
  // The client gives the stream up after three refusals.
  await expect.poll(() => upgrades).toBeGreaterThanOrEqual(options.path ? 3 : 1);
  await expectPolling(page, broker);
  expect(errors).toEqual([]);
});
