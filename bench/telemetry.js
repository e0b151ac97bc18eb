// What traces and the log cost, in CPU time for each message.
// ROWS=none,sampled,unsampled,faults chooses the rows. Each has a process to itself, since an SDK's
// AsyncLocalStorage goes on slowing promises down.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { group, handler, reject } from 'lastword';
import { chosenRows, compare, inParallel, order, scaled, withBroker } from './harness.js';

async function cpuPerMessage(options, count, destinationOf) {
  return withBroker(options, async (broker) => {
    broker.on('warning', () => {});
    const before = process.cpuUsage();
    await inParallel(256, count, (index) =>
      broker.send(destinationOf(index), order(index), { entity: index }),
    );
    await broker.idle();
    const { user, system } = process.cpuUsage(before);
    return (user + system) / count;
  });
}

async function report(contestants, rounds) {
  for (const [name, { median, min, max }] of Object.entries(await compare(contestants, rounds)))
    console.log(
      `  ${name.padEnd(44)}${median.toFixed(1).padStart(7)} µs   (${min.toFixed(1)} to ${max.toFixed(1)})`,
    );
}

const deliver = () =>
  cpuPerMessage({ destinations: { crm: handler(() => {}) } }, scaled(20_000), () => 'crm');

async function withSdk(title, samplerName) {
  const sdk = await import('@opentelemetry/sdk-trace-node');
  new sdk.NodeTracerProvider({ sampler: new sdk[samplerName]() }).register();
  await report({ [title]: deliver });
}

async function faults() {
  const { default: pino } = await import('pino');
  const [count, refusing] = [scaled(100_000), handler(() => reject('No.'))];
  const destinations = { hooks: group({ resolve: () => refusing }) };
  const fault = (logger) => cpuPerMessage({ destinations, logger }, count, (index) => `hooks/${index}`);
  let lines = 0;
  const withPino = () => {
    lines = 0;
    return fault(pino({}, { write: () => lines++ }));
  };
  await report({ 'A fault for each member, no logger': () => fault(), 'The same with pino': withPino }, 1);
  console.log(`  ${count} faults made ${lines} lines`);
}

const rows = {
  none: () => report({ 'To a handler, no SDK': deliver }),
  sampled: () => withSdk('With an SDK, all sampled, not exported', 'AlwaysOnSampler'),
  unsampled: () => withSdk('With an SDK, none sampled', 'AlwaysOffSampler'),
  faults,
};

const chosen = chosenRows(rows);
if (chosen.length === 1) await rows[chosen[0]]();
else {
  console.log('\nCPU time for each message');
  for (const row of chosen) {
    const env = { ...process.env, ROWS: row };
    execFileSync(process.execPath, [fileURLToPath(import.meta.url)], { env, stdio: 'inherit' });
  }
}
