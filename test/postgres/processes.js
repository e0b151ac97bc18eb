// Throwaway server processes on loopback, for the tests and the benchmarks.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

export const HOST = '127.0.0.1';
const START_TIMEOUT_MS = 60_000;

/**
 * Reads the id of the running server, and cleans up when its input ends. The input ends with this process,
 * so nothing is left after Ctrl-C or even SIGKILL.
 */
const JANITOR = `
  while read -r line; do pid=$line; done
  if [ -n "$pid" ]; then kill -s "$2" "$pid"; kill -s CONT "$pid"; sleep 1; fi
  rm -rf "$1"`;

/** A temporary folder in which one server runs at a time. `killSignal` is the one that ends that server at once. */
export function serverFolder(killSignal) {
  const path = mkdtempSync(join(tmpdir(), 'lastword-server-'));
  const janitor = spawn('sh', ['-c', JANITOR, 'sh', path, killSignal.replace('SIG', '')], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const removed = once(janitor, 'close');
  const spawnOptions = { cwd: path, ...unprivilegedUser() };
  if (spawnOptions.uid) chownSync(path, spawnOptions.uid, spawnOptions.gid);
  let server;
  let exited;

  async function halt(signal = killSignal) {
    server?.kill(signal);
    await exited;
  }

  async function remove() {
    await halt();
    janitor.stdin.end();
    await removed;
  }

  /** Runs `step`, and leaves nothing behind if it fails. */
  async function orRemove(step) {
    try {
      await step();
    } catch (error) {
      await remove();
      throw error;
    }
  }

  /** Resolves once the server logs `readyText`. */
  async function launch(program, args, readyText) {
    server = spawn(program, args, { ...spawnOptions, stdio: ['ignore', 'pipe', 'pipe'] });
    janitor.stdin.write(`${server.pid ?? ''}\n`);
    exited = once(server, 'close').finally(() => janitor.stdin.write('\n'));
    const timer = setTimeout(halt, START_TIMEOUT_MS);
    let log = '';
    await new Promise((resolve, reject) => {
      const read = (chunk) => {
        if (!log.includes(readyText)) log += chunk;
        if (log.includes(readyText)) resolve();
      };
      server.stdout.on('data', read);
      server.stderr.on('data', read);
      exited.then(() => reject(new Error(`${program} did not start:\n${log}`)), reject);
    }).finally(() => clearTimeout(timer));
    // The dynamic linker only warns, and a benchmark would then measure this server on a faster disk than the others.
    if (log.includes('cannot be preloaded')) throw new Error(`${program} did not load LD_PRELOAD:\n${log}`);
  }

  return {
    path,
    run: (program, args) => execFileSync(program, args, { ...spawnOptions, stdio: 'pipe' }),
    launch,
    halt,
    remove,
    orRemove,
  };
}

export function findProgram(name, debianPackage, otherFolders = []) {
  const folders = [...otherFolders, ...process.env.PATH.split(delimiter)];
  const program = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!program) throw new Error(`${name} is not installed (apt-get install ${debianPackage})`);
  return program;
}

export async function freePort() {
  const probe = createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

export const versionOf = (program) => String(execFileSync(program, ['--version'])).match(/\d+(\.\d+)+/)[0];

/** PostgreSQL and PgBouncer refuse to run as root. */
function unprivilegedUser() {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}
