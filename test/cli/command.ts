import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';

const MAIN = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

/** Starts the built command. It inherits no variables, so a developer's own LASTWORD_URL is out of reach. */
export function start(args, { env = {}, cwd } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { env, cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  // A command that refuses does not read the rest of its input.
  child.stdin.on('error', () => {});
  const output = { stdout: '', stderr: '' };
  const events = new EventEmitter();
  let closed = false;
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
      events.emit('change');
    });
  }
  const ended = once(child, 'close').then(([code, signal]) => {
    closed = true;
    events.emit('change');
    return { code, signal, ...output };
  });

  return {
    child,
    ended,
    /** Resolves with the match, once the command has printed it. */
    async printed(pattern, name = 'stdout') {
      while (!pattern.test(output[name])) {
        if (closed) throw new Error(`It ended without printing ${pattern}: ${JSON.stringify(output)}`);
        await once(events, 'change');
      }
      return pattern.exec(output[name]);
    },
  };
}

export function run(args, { input, ...options } = {}) {
  const { child, ended } = start(args, options);
  child.stdin.end(input);
  return ended;
}

/** A folder that holds these files. */
export function folderOf(files) {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const answer = ({ entity }) =>
  entity?.startsWith('bad') ? reject('No such customer.', { code: 'E42' }) : { ok: true };

/** `crm` takes entity and version from the body. Both reject an entity that starts with "bad". */
export const destinations = {
  crm: handler(answer, { entity: 'order/id', version: 'order/rev' }),
  plain: handler(answer),
};

export const order = (id, rev = 1) => JSON.stringify({ order: { id, rev } });

/** A broker that listens, and the command pointed at it from a folder that holds `files`. */
export async function served(files = {}, given = destinations, settings = {}) {
  const broker = await open(given, settings);
  const { url, token } = await broker.listen({ port: 0 });
  const options = { env: { LASTWORD_URL: url, LASTWORD_TOKEN: token }, cwd: folderOf(files) };
  return {
    broker,
    lastword: (args, input) => run(args, { ...options, input }),
    start: (args) => start(args, options),
    /** The entity and version of every message, in the order of arrival. */
    async keys() {
      const { items } = await broker.list({ order: 'oldest', limit: 1000 });
      return items.map(({ entity, version }) => `${entity} ${version}`);
    },
  };
}

export const lines = (text) => text.split('\n').slice(0, -1);
export const values = (text) => lines(text).map((line) => JSON.parse(line));
export const cells = (text) => lines(text).map((line) => line.trim().split(/ {2,}/));
