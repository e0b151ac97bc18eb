import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openBroker } from 'lastword';

/** `SCALE=0.1` makes a benchmark that heeds it a tenth as long, to try it out. */
export const SCALE = Number(process.env.SCALE ?? 1);
if (!(SCALE > 0 && Number.isFinite(SCALE))) throw new Error('SCALE must be a number above 0.');
export const scaled = (amount) => Math.ceil(amount * SCALE);

export const ROUNDS = Number(process.env.ROUNDS ?? 3);

/** The names of the rows that `ROWS=main,latency` chooses, or else all of them. */
export function chosenRows(rows) {
  const all = Object.keys(rows);
  const chosen = process.env.ROWS?.split(',') ?? all;
  const unknown = chosen.find((row) => !all.includes(row));
  if (unknown !== undefined) throw new Error(`There is no row "${unknown}". There are: ${all.join(', ')}.`);
  return chosen;
}

export const startChild = (file) => fork(new URL(file, import.meta.url), { execArgv: [] });

export async function ask(child, question) {
  child.send(question);
  const [answer] = await once(child, 'message');
  return answer;
}

export async function startReceiver() {
  const child = startChild('receiver.js');
  const [{ port }] = await once(child, 'message');
  return {
    url: `http://127.0.0.1:${port}`,
    /** Runs `work`, and returns the rate at which `count` different orders arrived. */
    async rate(count, work) {
      await ask(child, { expect: count });
      return rate(count, () => Promise.all([once(child, 'message'), work()]));
    },
    /** What it has taken and refused at `/limited`. */
    report: () => ask(child, { report: true }),
    stop: () => child.disconnect(),
  };
}

export async function rate(count, work) {
  const start = performance.now();
  await work();
  return count / ((performance.now() - start) / 1000);
}

/** Calls `task` for 0 to `count - 1`, from `workers` loops that each await their call. */
export async function inParallel(workers, count, task) {
  let next = 0;
  const loop = async () => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: workers }, loop));
}

export async function withFolder(use) {
  const path = await mkdtemp(join(tmpdir(), 'lastword-bench-'));
  try {
    return await use(path);
  } finally {
    await rm(path, { recursive: true });
  }
}

export function withBroker(options, use) {
  return withFolder(async (path) => {
    const broker = await openBroker({ path, ...options });
    try {
      return await use(broker);
    } finally {
      await broker.close();
    }
  });
}

export async function bytesInUse() {
  for (let pass = 0; pass < 3; pass++) {
    await new Promise(setImmediate);
    globalThis.gc();
  }
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

// Random text, so that LevelDB's compression has no easy time.
const noise = Array.from({ length: 200_000 }, () => Math.random().toString(36).slice(2, 10)).join('');

export function text(length) {
  const start = Math.floor(Math.random() * (noise.length - length));
  return noise.slice(start, start + length);
}

/** About `bytes` long as JSON. */
export function order(index, bytes = 1024) {
  return { order: { id: `order-${index}`, revision: 1, note: text(Math.max(0, bytes - 55)) } };
}

/** Runs the contestants in turn, a warm-up and then `rounds` times, so that noise falls on all alike. */
export async function compare(contestants, rounds = 5) {
  const samples = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, run] of Object.entries(contestants)) {
      const result = await run();
      if (round > 0) samples[name].push(result);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, summarise(values)]));
}

export function summarise(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];
  return { median: at(0.5), p99: at(0.99), min: sorted[0], max: sorted.at(-1) };
}

export const whole = (number) => Math.round(number).toLocaleString('en');

/** Prints rates, each as a share of the first. */
export function printRates(title, results) {
  console.log(`\n${title}`);
  const [base] = Object.values(results);
  for (const [name, { median, min, max }] of Object.entries(results)) {
    const share = `${Math.round((100 * median) / base.median)}%`;
    console.log(
      `  ${name.padEnd(30)}${whole(median).padStart(9)}/s ${share.padStart(6)}   (${whole(min)} to ${whole(max)})`,
    );
  }
}

/** Resolves once `count` transitions into a state have happened, counting from now. */
export function untilSeen(broker, state, count) {
  let seen = 0;
  return new Promise((resolve) =>
    broker.on('transition', ({ to }) => to === state && ++seen === count && resolve()),
  );
}
