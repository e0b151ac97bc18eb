// The receiver, in a process of its own. It reads each order, and tells its parent once every one has come.
import { createServer } from 'node:http';

const received = new Set();
let expected = 0;
/** What `/limited` has taken and refused. It allows ten requests in any second. */
const limited = { taken: [], refusals: 0 };

function isAllowed(count) {
  const at = performance.now();
  const isOver = at - limited.taken.at(-10)?.at < 1000;
  if (isOver) limited.refusals++;
  else limited.taken.push({ at, count });
  return !isOver;
}

const server = createServer((request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const body = JSON.parse(Buffer.concat(chunks));
    const batch = Array.isArray(body) ? body : [body];
    if (request.url === '/limited' && !isAllowed(batch.length)) return response.writeHead(429).end();
    response.end('ok');
    for (const { order } of batch) received.add(order.id);
    if (received.size === expected) process.send({ done: true });
  });
});

server.listen(0, '127.0.0.1', () => process.send({ port: server.address().port }));
process.on('message', (message) => {
  if (message.report) return process.send(limited);
  received.clear();
  expected = message.expect;
  process.send({ ready: true });
});
process.on('disconnect', () => process.exit());
