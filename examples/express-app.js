// An Express app takes orders while the CRM is down, and has the console at /lastword/.
// With --serve it stays up afterwards, so that you can look.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import express from 'express';
import { http, openBroker } from 'lastword';

// A stand-in for the CRM.
const received = [];
let isCrmDown = true;
const crm = express()
  .post('/orders', express.json(), (request, response) => {
    if (!isCrmDown) received.push(request.body);
    response.sendStatus(isCrmDown ? 503 : 200);
  })
  .listen(0, '127.0.0.1');
await once(crm, 'listening');

// The app.
const path = await mkdtemp(join(tmpdir(), 'lastword-'));
const broker = await openBroker({
  path,
  destinations: {
    crm: http({
      url: `http://127.0.0.1:${crm.address().port}/orders`,
      entity: 'id',
      version: 'revision',
      retry: { delayMs: 100 },
    }),
  },
});
broker.on(
  'transition',
  ({ to, id, reason }) => to === 'faulted' && console.error(`${id} faulted: ${reason}`),
);
broker.on('warning', ({ message }) => console.log(message));
const lastword = await broker.mount();

const app = express();
app.use(lastword.handle); // Ahead of the body parser, since it reads its own requests.
app.use(express.json());
app.post('/orders', async (request, response) => {
  response.status(202).json(await broker.send('crm', request.body));
});

const server = app.listen(0, '127.0.0.1');
server.on('upgrade', lastword.upgrade); // The console's live views need the WebSocket.
await once(server, 'listening');
const url = `http://127.0.0.1:${server.address().port}`;

// A customer.
for (const [revision, status] of ['created', 'paid', 'shipped'].entries()) {
  const response = await fetch(`${url}/orders`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ id: 4711, revision, status }),
  });
  assert.equal(response.status, 202);
  console.log(`The CRM is down, and the app accepts order 4711 as ${status}.`);
}
for await (const { version } of broker.transitions({ after: 0, state: 'retrying' }))
  if (version === '2') break;
isCrmDown = false;
await broker.idle();

assert.deepEqual(received, [{ id: 4711, revision: 2, status: 'shipped' }]);
assert.match(await (await fetch(`${url}/lastword/`)).text(), /<title>Lastword/);
assert.equal((await fetch(`${url}/lastword/stats`)).status, 401);
console.log('Checked: the CRM came back to the newest state only, and the console is mounted.');

if (process.argv.includes('--serve')) {
  console.log(`Open ${url}/lastword/#token=${lastword.token} and end with Ctrl-C.`);
  await once(process, 'SIGINT');
}

await broker.close();
server.close();
crm.close();
await rm(path, { recursive: true });
