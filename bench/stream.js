// Replaying the stream from disk, and what live subscribers cost delivery.
import { handler, http } from 'lastword';
import { connect } from 'lastword/client';
import {
  ask,
  compare,
  inParallel,
  order,
  printRates,
  rate,
  startChild,
  startReceiver,
  summarise,
  withBroker,
} from './harness.js';

const TRANSITIONS_PER_MESSAGE = 3;

async function produce(broker, count, producers = 256) {
  await inParallel(producers, count, (index) =>
    broker.send('crm', order(index), { entity: `order-${index}`, version: 1 }),
  );
  await broker.idle();
}

await withBroker({ destinations: { crm: handler(() => {}, { concurrency: 64 }) } }, async (broker) => {
  const lastSeq = 100_000 * TRANSITIONS_PER_MESSAGE;
  await produce(broker, lastSeq / TRANSITIONS_PER_MESSAGE);
  const replay = (source) => () =>
    rate(lastSeq, async () => {
      for await (const { seq } of source.transitions({ after: 0 })) if (seq === lastSeq) return;
    });
  const client = connect(await broker.listen({ port: 0 }));
  printRates(
    `Replay of ${lastSeq} transitions from disk`,
    await compare({ 'in the process': replay(broker), 'WebSocket, lastword/client': replay(client) }),
  );
});

const receiver = await startReceiver();
const subscribers = startChild('subscribers.js');

for (const [producers, messages] of [
  [256, 20_000],
  [8, 8000],
]) {
  const cpuUs = { 0: [], 1: [], 100: [] };
  const deliverWith = (count) => () =>
    withBroker({ destinations: { crm: http({ url: receiver.url, concurrency: 64 }) } }, async (broker) => {
      const { url, token } = await broker.listen({ port: 0 });
      await ask(subscribers, { url, token, count, lastSeq: messages * TRANSITIONS_PER_MESSAGE });
      const start = process.cpuUsage();
      const result = await receiver.rate(messages, () => produce(broker, messages, producers));
      cpuUs[count].push({ subscribers: await ask(subscribers, {}), broker: process.cpuUsage(start) });
      return result;
    });

  printRates(
    `Send to delivery of ${messages} messages from ${producers} producers, with live subscribers to every transition`,
    await compare(
      { none: deliverWith(0), '1 subscriber': deliverWith(1), '100 subscribers': deliverWith(100) },
      3,
    ),
  );
  for (const [count, [_warmUp, ...runs]] of Object.entries(cpuUs)) {
    const of = (side) =>
      Math.round(summarise(runs.map(({ [side]: { user, system } }) => user + system)).median / messages);
    console.log(
      `  CPU for each message with ${count}: the broker ${of('broker')} µs, the subscribers ${of('subscribers')} µs`,
    );
  }
}
receiver.stop();
subscribers.disconnect();
