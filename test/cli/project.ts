import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect } from '../../src/client/index.js';
import { folderOf, start } from './command.js';

export const token = 'given-token';
export const env = { LASTWORD_TOKEN: token };
export const SERVE = ['serve', '--port', '0'];

/** A folder in which the package is installed. */
export function project(files) {
  const folder = folderOf({ 'package.json': '{"type":"module"}', ...files });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(
    fileURLToPath(new URL('../..', import.meta.url)),
    join(folder, 'node_modules/lastword'),
    'junction',
  );
  return folder;
}

/** The timer stands for a pool that a config file opens, which must not keep the process alive. */
export const config = (fields) => `import { handler, http, reject } from 'lastword';
  setInterval(() => {}, 1000);
  export default { path: 'data', destinations: {}, ${fields} };`;

export const projectWith = (fields, files = {}) =>
  project({ 'lastword.config.js': config(fields), ...files });

export async function serve(cwd, args = [], options = { env }) {
  const server = start([...SERVE, ...args], { cwd, ...options });
  const [, url] = await server.printed(/(http:\/\/127\.0\.0\.1:\d+)\D/);
  const stop = (signal = 'SIGTERM') => server.child.kill(signal) && server.ended;
  return { ...server, url, stop, client: connect({ url, token }) };
}
