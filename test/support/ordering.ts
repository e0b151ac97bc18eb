import { handler, http, reject, retryAfter } from '../../src/index.js';
import { open, tempFolder } from './broker.js';
import { FakeClock } from './clock.js';
import { mortalStore } from './mortal-store.js';
import { quiet } from './quiet.js';
import { receiver } from './receiver.js';

export const BACKOFF_MS = 1000;
export const TIMEOUT_MS = 5000;
export const SETTLE_MS = 20_000;

const timing = { timeoutMs: TIMEOUT_MS, settleMs: SETTLE_MS, retry: { delayMs: BACKOFF_MS, factor: 1 } };

/**
 * A broker on a fake clock, driven one step at a time: each step returns when the broker has nothing left to
 * do, so a test can also tell what did not happen. A message is known by its body, and is for entity `x` of
 * `crm` unless its options say otherwise.
 */
async function stage(destinations, brokerOptions) {
  const path = tempFolder();
  const ids = new Map();
  let openStore: ReturnType<typeof mortalStore>;
  const clock = new FakeClock();
  function reopen() {
    openStore = mortalStore();
    return open(destinations, { path, clock, openStore, ...brokerOptions });
  }

  const s = {
    clock,
    broker: await reopen(),
    id: (body) => ids.get(body),
    get: (body) => s.broker.get(ids.get(body)),
    state: async (body) => (await s.get(body))?.state,
    entity: () => s.broker.entity('crm', 'x'),
    async step(work = undefined) {
      const result = await work;
      await quiet(s.broker);
      return result;
    },
    async send(body, { destination = 'crm', ...options } = {}) {
      const receipt = await s.broker.send(destination, body, { entity: 'x', ...options });
      ids.set(body, receipt.id);
      return s.step(receipt);
    },
    /** Sends the whole state at this version, as `v1`. */
    complete: (version, options = {}) => s.send(`v${version}`, { version, ...options }),
    /** Sends a patch at this version, as `p1`. */
    patch: (version, options = {}) => s.send(`p${version}`, { version, partial: true, ...options }),
    cancel: (body) => s.step(s.broker.cancel(ids.get(body))),
    redrive: (body) => s.step(s.broker.redrive(ids.get(body))),
    forget: () => s.step(s.broker.forget('crm', 'x')),
    pause: () => s.step(s.broker.destination('crm').pause()),
    resume: () => s.step(s.broker.destination('crm').resume()),
    advance: (ms) => s.step(clock.advance(ms)),
    async restart() {
      await s.broker.close({ graceMs: 0 });
      s.broker = await reopen();
      await s.step();
    },
    async crash() {
      s.broker.on('error', () => {});
      openStore.die(false);
      await s.restart();
    },
  };
  return s;
}

/** A stage whose handlers wait for the test to end them. `seen` is the bodies that they were called with. */
export async function handlerStage(settings = {}, { names = ['crm'], ...brokerOptions } = {}) {
  const seen = [];
  const calls = new Map();
  const run = (message, { signal }) =>
    new Promise((resolve, fail) => {
      seen.push(message.body);
      calls.set(message.body, { message, signal, resolve, fail });
    });
  const destinations = names.map((name) => [name, handler(run, { ...timing, ...settings })]);
  const s = await stage(Object.fromEntries(destinations), brokerOptions);

  return Object.assign(s, {
    seen,
    call: (body) => calls.get(body),
    succeed: (body) => s.step(calls.get(body).resolve()),
    reject: (body) => s.step(calls.get(body).resolve(reject('No.'))),
    /** A failure that was certainly not applied. */
    defer: (body) => s.step(calls.get(body).resolve(retryAfter(BACKOFF_MS))),
    /** A failure that may have been applied. */
    fail: (body) => s.step(calls.get(body).fail(new Error('It broke half-way.'))),
  });
}

/** A stage with a real HTTP receiver, which leaves each request for the test to answer. */
export async function httpStage(settings = {}) {
  const server = await receiver(() => undefined);
  const s = await stage({ crm: http({ url: server.url, ...timing, ...settings }) }, {});

  return Object.assign(s, {
    server,
    /** Ends the `count`th request with a status, or by cutting the connection, and waits until that is stored. */
    async answer(count, status, headers = {}) {
      const { response, body } = await server.request(count);
      const ends = s.broker.transitions({ id: s.id(body) });
      if (status === 'cut') response.destroy();
      else response.writeHead(status, headers).end();
      for await (const { from } of ends) if (from === 'sending') break;
      await s.step();
    },
  });
}
