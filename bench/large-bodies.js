// The longest that one body of 15 MB keeps the host's event loop waiting, by its shape and by the way it takes.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { handler, soap } from 'lastword';
import { openInbox } from 'lastword/inbox';
import { scaled, withBroker, withFolder } from './harness.js';

const BYTES = scaled(15_000_000);
/** `ONLY=deep` or `ONLY=reply` runs the shapes or the ways that match. */
const ONLY = new RegExp(process.env.ONLY ?? '');

const TOKEN = crypto.randomUUID();

const fill = (piece, bytes = BYTES) => piece.repeat(bytes / Buffer.byteLength(piece));
const many = (count, piece) => Array.from({ length: count }, (_, index) => piece(index)).join('');
const envelope = (payload) =>
  `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>${payload}</s:Body></s:Envelope>`;

const XML = {
  items: () => fill('<item no="10"><sku>A-1234</sku><count>5</count></item>'),
  'tiny elements': () => fill('<a/>'),
  'nested 100 deep': () => '<a>'.repeat(94) + fill('<a/>') + '</a>'.repeat(94),
  namespaces: () => fill(`<a${many(90_000, (n) => ` xmlns:p${n}="urn:${n}"`)}/>`),
  attributes: () => fill(`<a xmlns:p="urn:p"${many(90_000, (n) => ` p:a${n}=""`)}/>`),
  'long text': () => fill('QUJD'),
  'text beyond ASCII': () => fill('Größe 大 '),
  entities: () => fill('&lt;'),
  'numeric references': () => fill('&#10;&#228;'),
  'line ends': () => fill('\r'),
  'UTF-16': () => fill('<a>Größe</a>', BYTES / 2),
};
const JSON_TEXT = {
  'JSON items': () => `[${fill('{"sku":"A-1234","count":5},')}0]`,
  'JSON nested 900 deep': () => `${'{"a":'.repeat(900)}[${fill('0,')}0]${'}'.repeat(900)}`,
  'JSON escapes': () => `"${fill('\\n')}"`,
};

const SCHEDULER_STATS = '/proc/thread-self/schedstat';

/** On Linux, this thread's CPU time, which other processes do not add to. Elsewhere, the time on the clock. */
const busyMs = existsSync(SCHEDULER_STATS)
  ? () => Number.parseInt(readFileSync(SCHEDULER_STATS, 'utf8'), 10) / 1e6
  : () => performance.now();

async function longestTurn(work) {
  globalThis.gc();
  let [longest, last] = [0, busyMs()];
  const turn = () => {
    const now = busyMs();
    [longest, last] = [Math.max(longest, now - last), now];
  };
  const timer = setInterval(turn, 1);
  await work();
  turn();
  clearInterval(timer);
  return longest;
}

async function listening(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

async function post(url, body, headers = { 'content-type': 'text/xml', soapaction: '""' }) {
  const [response] = await once(
    request(url, { method: 'POST', headers, auth: `:${TOKEN}` }).end(body),
    'response',
  );
  if (response.statusCode >= 300) throw new Error(await readText(response));
  await once(response.resume(), 'end');
}

const SMALL = envelope('<order><id>1</id></order>');
let answer = SMALL;
const service = await listening((incoming, response) =>
  incoming.resume().on('end', () => response.writeHead(200, { 'content-type': 'text/xml' }).end(answer)),
);
let heard;
const destinations = {
  erp: soap({ url: service.url, entity: 'id' }),
  crm: handler(() => {}, { entity: 'id' }),
  later: handler(({ callbackUrl }) => heard(callbackUrl), { callback: { timeoutMs: 60_000 } }),
};

async function measure(shape, ways) {
  const cells = [];
  for (const [way, run] of Object.entries(ways)) {
    answer = SMALL;
    if (ONLY.test(`${shape} ${way}`)) cells.push(`${way} ${(await longestTurn(run)).toFixed(0).padStart(4)}`);
  }
  if (cells.length > 0) console.log(`  ${shape.padEnd(22)}${cells.join('   ')}`);
}

console.log(`\nThe longest turn of the event loop in ms, with one body of ${BYTES / 1e6} MB`);
await withFolder(async (path) => {
  const inbox = await openInbox({ path });
  const guarded = await listening(inbox.node((_, response) => response.end()));
  let api;
  await withBroker({ destinations, callbackUrl: () => api.url }, async (broker) => {
    // These faults are on purpose, and need no warning.
    broker.on('warning', () => {});
    api = await broker.listen({ port: 0, token: TOKEN });
    const messages = `${api.url}/destinations/erp/messages`;
    // The first request of a process compiles the HTTP parser, whatever its size.
    await post(`${messages}?wait=true`, SMALL);
    for (const [shape, content] of Object.entries(XML)) {
      const encode = (xml) =>
        shape === 'UTF-16' ? Buffer.from(`\uFEFF${xml}`, 'utf16le') : Buffer.from(xml);
      const body = encode(envelope(`<order>${content()}<id>1</id></order>`));
      const fault = encode(
        envelope(`<s:Fault><faultstring>No</faultstring><detail>${content()}</detail></s:Fault>`),
      );
      const given = shape === 'UTF-16' ? body : body.toString();
      const answered = (bytes, work) => () => {
        answer = bytes;
        return work();
      };
      await measure(shape, {
        call: () => broker.call('erp', given),
        sender: () => post(messages, body).then(() => broker.idle()),
        reply: answered(body, () => broker.call('erp', SMALL)),
        relay: answered(body, () => post(`${messages}?wait=true`, SMALL)),
        fault: answered(fault, async () =>
          broker.settled((await broker.send('erp', SMALL, { entity: shape })).id),
        ),
        async callback() {
          const address = new Promise((resolve) => {
            heard = resolve;
          });
          await broker.send('later', '');
          await post(await address, body);
        },
        inbox: () => post(guarded.url, body, { 'content-type': 'text/xml', 'idempotency-key': shape }),
      });
    }
    const object = {
      order: { id: 1, item: Array.from({ length: BYTES / 60 }, (_, no) => ({ '@no': no, sku: 'A-1234' })) },
    };
    await measure('an object of items', { call: () => broker.call('erp', object, { entity: 1 }) });
    for (const [shape, content] of Object.entries(JSON_TEXT)) {
      const body = Buffer.from(`{"content":${content()},"id":1}`);
      const batch = Buffer.from(`[{"destination":"crm","body":${body}}]`);
      const headers = { 'content-type': 'application/json' };
      await broker.destination('crm').pause();
      await measure(shape, {
        send: () => broker.send('crm', body),
        sender: () => post(`${api.url}/destinations/crm/messages`, body, headers),
        batch: () => post(`${api.url}/messages`, batch, headers),
      });
    }
  });
  guarded.close();
  await inbox.close();
});
service.close();
