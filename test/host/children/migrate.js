// Opens a store and closes it. It is killed before its `killAt`th change to the file system, and prints each one.
import { writeSync } from 'node:fs';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { relative } from 'node:path';
import { input } from './io.js';

let count = 0;

function step(name, ...paths) {
  if (++count === input.killAt) process.kill(process.pid, 'SIGKILL');
  writeSync(
    1,
    `${JSON.stringify([name, ...paths.map((path) => relative(input.path, path))].join(' ').trim())}\n`,
  );
}

const pathCounts = { link: 2, copyFile: 2, rename: 2, mkdir: 1, mkdtemp: 1, writeFile: 1, rm: 1, rmdir: 1 };
for (const [name, pathCount] of Object.entries(pathCounts)) {
  const original = fs[name];
  fs[name] = async (...args) => {
    step(name, ...args.slice(0, pathCount));
    if (name === input.failing) throw Object.assign(new Error(`${name} failed`), { code: 'EPERM' });
    return original(...args);
  };
}

const { open } = fs;
fs.open = async (path, ...rest) => {
  const handle = await open(path, ...rest);
  const sync = handle.sync.bind(handle);
  handle.sync = () => {
    step('sync', path);
    return sync();
  };
  return handle;
};
syncBuiltinESMExports();

const { LevelDatabase } = await import('../../../dist/src/store/level/level-database.js');
await (await LevelDatabase.open(input.path)).close();
