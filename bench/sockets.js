// What a group's member costs below the engine: its definition, its transport, and a request on shared sockets.
import { group, http } from 'lastword';
import {
  bytesInUse,
  compare,
  inParallel,
  order,
  printRates,
  scaled,
  startReceiver,
  whole,
} from './harness.js';

const MEMBERS = 10_000;
const REQUESTS = scaled(20_000);

const receiver = await startReceiver();
const limits = group({ resolve() {}, network: 'any' }).openLimits();
const connectMembers = () =>
  Array.from({ length: MEMBERS }, (_, index) => http({ url: `${receiver.url}/${index}` }).connect(limits));

connectMembers();
const [bytesBefore, start] = [await bytesInUse(), performance.now()];
const members = connectMembers();
const microseconds = (1000 * (performance.now() - start)) / MEMBERS;
const bytes = ((await bytesInUse()) - bytesBefore) / MEMBERS;
console.log(`\nA member's http() and transport: ${microseconds.toFixed(1)} µs, ${whole(bytes)} bytes`);

const deliveries = Array.from({ length: REQUESTS }, (_, index) => ({
  headers: {},
  payload: { bytes: Buffer.from(JSON.stringify(order(index))), contentType: 'application/json' },
}));
const control = { aborted: false, onAbort() {}, leaving() {} };
const through = (transports) => () =>
  receiver.rate(REQUESTS, () =>
    inParallel(64, REQUESTS, (index) =>
      transports[index % transports.length].attempt(deliveries[index], control),
    ),
  );

const single = http({ url: receiver.url }).connect();
printRates(
  'Requests of 1 KB, 64 at a time',
  await compare({ 'one destination': through([single]), [`${whole(MEMBERS)} members`]: through(members) }),
);
await Promise.all([single.close(), limits.sockets.close()]);
receiver.stop();
