import { CONFIG_NAMES } from './config-file.js';

// What `lastword init` writes. The extension .mjs makes them ES modules whatever package.json says.

export const DATA_FOLDER = 'lastword-data';
const MOCK_NAME = 'mock-crm.mjs';

const CONFIG = `// "npx lastword serve" runs this file. node_modules/lastword/docs/reference.md lists every option.
// To make it yours, put in your own url and delete the lines that are marked "mock".
import { defineConfig, http } from 'lastword';
import { mockUrl, sendFirstOrder } from './${MOCK_NAME}'; // mock

export default defineConfig({
  // Messages are kept in this folder. "serve --database <url>" keeps them in PostgreSQL instead.
  path: '${DATA_FOLDER}',
  destinations: {
    crm: http({
      url: mockUrl, // your receiver's goes here, as in 'https://crm.example/orders'
      // These fields of a body say which record it is about, and how new it is. The newest wins.
      entity: 'id',
      version: 'revision',
      retry: { maxDelayMs: 3000 }, // mock: by default the backoff grows to 10 minutes
    }),
  },
  onStart: sendFirstOrder, // mock
});
`;

const MOCK = `// A stand-in for your receiver. It runs inside "lastword serve", on any free port.
// While a file named crm.down lies beside this one, it answers 503.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const server = createServer(async (request, response) => {
  const body = await text(request).catch(() => undefined);
  if (body === undefined || existsSync(new URL('crm.down', import.meta.url))) {
    response.writeHead(503).end('Down for maintenance');
  } else {
    console.log(\`The mock CRM got \${body.trim()}\`);
    response.end('Saved');
  }
});
await once(server.listen(0, '127.0.0.1').unref(), 'listening');

const host = \`127.0.0.1:\${server.address().port}\`;
export const mockUrl = \`http://\${host}/orders\`;
// A proxy that HTTP_PROXY names could not reach this address.
process.env.no_proxy = [process.env.no_proxy ?? process.env.NO_PROXY, host].join();

export async function sendFirstOrder(broker) {
  // The idempotency key keeps a restart from sending it again.
  const { id, duplicate } = await broker.send('crm', { id: 1, revision: 1 }, { idempotencyKey: 'first' });
  const { state } = await broker.settled(id);
  console.log(\`The first message\${duplicate ? ', from an earlier run,' : ''} is \${state}. Ctrl-C stops the broker.\`);
}
`;

/** The config comes last, so that it never exists without the file that it imports. */
export const FILES = [
  { name: MOCK_NAME, purpose: 'a mock receiver', content: MOCK },
  { name: CONFIG_NAMES[0], purpose: 'a broker that delivers to it', content: CONFIG },
];
