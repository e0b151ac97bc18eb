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

await Promise.all(Array.from({ length: 16 }, produce));
