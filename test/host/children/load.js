// Sends until it is killed, and prints each acknowledgement.
import { http, openBroker } from 'lastword';
import { input, print } from './io.js';

const { path, destinations, firstNumber } = input;
const broker = await openBroker({
  path,
  destinations: Object.fromEntries(
    Object.entries(destinations).map(([name, options]) => [name, http(options)]),
  ),
});

// The receiver fails on purpose, and anything on stderr fails the test.
broker.on('warning', () => {});

let next = firstNumber;

async function produce() {
  for (let sent = 1; ; sent++) {
    const number = next++;
    const destination = number % 3 === 0 ? 'events' : 'orders';
    // Reversing each run of 64 numbers makes many versions arrive late.
    const body = { entity: `e${number % 8}`, number: destination === 'orders' ? number ^ 63 : number };
    const { id } = await broker.send(destination, body);
    print({ id, destination, ...body });
    // Or the backlog, and with it the time to open, would grow with every life.
    if (sent % 4 === 0) await broker.settled(id);
  }
}

/** Keeps many more entities waiting than there are slots, so that the next in line have notes that they may leave. */
async function stock() {
  for (;;) {
    const bodies = Array.from({ length: 32 }, () => ({ entity: `item${next % 256}`, number: next++ }));
    const receipts = await broker.sendMany(bodies.map((body) => ({ destination: 'stock', body })));
    for (const [index, { id }] of receipts.entries()) print({ id, destination: 'stock', ...bodies[index] });
    await broker.settled(receipts.at(-1).id);
  }
}

await Promise.all([...Array.from({ length: 16 }, produce), stock(), stock()]);
