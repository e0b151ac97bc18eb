// Redis and PostgreSQL, each in a temporary folder on a free loopback port, syncing before every acknowledgement.
// `withStore` lends a trial the URL of an empty store, and empties it afterwards so that no chores are left running.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { Redis } from 'ioredis';
import pg from 'pg';

const HOST = '127.0.0.1';
const START_TIMEOUT_MS = 30_000;
/** Debian keeps the server's programs off the PATH, in a folder for each version. */
const DEBIAN_POSTGRES = '/usr/lib/postgresql';

const REDIS_SETTINGS = {
  appendonly: 'yes',
  appendfsync: 'always',
  'maxmemory-policy': 'noeviction',
  // Snapshots and rewrites of the log add no durability, so Redis is spared them.
  save: '',
  'auto-aof-rewrite-percentage': '0',
};

const POSTGRES_SETTINGS = {
  fsync: 'on',
  synchronous_commit: 'on',
  // Enough that a trial neither leaves the cache nor meets a checkpoint.
  shared_buffers: '512MB',
  max_wal_size: '4GB',
  unix_socket_directories: '',
};

export async function startRedis() {
  const program = findProgram('redis-server', 'redis-server');
  const [port, password, folder] = [await freePort(), randomUUID(), newFolder()];
  const settings = { ...REDIS_SETTINGS, bind: HOST, port, requirepass: password, dir: folder };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const stop = await launch(program, args, { cwd: folder }, 'Ready to accept connections');
  const url = `redis://:${password}@${HOST}:${port}`;
  return {
    version: `Redis ${versionOf(program)}`,
    stop,
    async withStore(use) {
      const result = await use(url);
      const redis = new Redis(url);
      await redis.flushall();
      await redis.quit();
      return result;
    },
  };
}

export async function startPostgres() {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a) : [];
  const folders = versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin'));
  const [initdb, program] = ['initdb', 'postgres'].map((name) => findProgram(name, 'postgresql', folders));
  const [port, password, folder] = [await freePort(), randomUUID(), newFolder()];
  const options = { cwd: folder, ...unprivilegedUser() };
  if (options.uid) chownSync(folder, options.uid, options.gid);
  writeFileSync(join(folder, 'password'), password);
  const cluster = [
    '--username=bench',
    '--pwfile=password',
    '--auth=scram-sha-256',
    '--encoding=UTF8',
    '--no-locale',
  ];
  try {
    execFileSync(initdb, ['-D', 'data', ...cluster], { ...options, stdio: 'pipe' });
  } catch (error) {
    rmSync(folder, { recursive: true });
    throw error;
  }

  const settings = { ...POSTGRES_SETTINGS, listen_addresses: HOST, port };
  const args = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const stop = await launch(program, ['-D', 'data', ...args], options, 'ready to accept connections');
  const urlOf = (database) => `postgres://bench:${password}@${HOST}:${port}/${database}`;
  async function execute(statement) {
    const client = new pg.Client(urlOf('postgres'));
    await client.connect();
    await client.query(statement).finally(() => client.end());
  }
  return {
    version: `PostgreSQL ${versionOf(program)}`,
    stop,
    async withStore(use) {
      await execute('create database trial');
      const result = await use(urlOf('trial'));
      await execute('drop database trial with (force)');
      return result;
    },
  };
}

/** Resolves, once the server logs `readyText`, with a function that stops it and removes its working folder. */
async function launch(program, args, options, readyText) {
  const server = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(server, 'close').finally(() => rmSync(options.cwd, { recursive: true }));
  const stop = () => {
    server.kill('SIGINT');
    return closed;
  };
  const timer = setTimeout(stop, START_TIMEOUT_MS);
  let log = '';
  await new Promise((resolve, reject) => {
    for (const output of [server.stdout, server.stderr]) {
      output.on('data', (chunk) => {
        log += chunk;
        if (log.includes(readyText)) resolve();
      });
    }
    closed.then(() => reject(new Error(`${program} did not start:\n${log}`)), reject);
  }).finally(() => clearTimeout(timer));
  // The dynamic linker only warns, and the server would then be measured on a faster disk than the others.
  if (log.includes('cannot be preloaded')) {
    await stop();
    throw new Error(`${program} did not load LD_PRELOAD:\n${log}`);
  }
  return stop;
}

function findProgram(name, debianPackage, otherFolders = []) {
  const folders = [...otherFolders, ...process.env.PATH.split(delimiter)];
  const program = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!program) throw new Error(`${name} is not installed (apt-get install ${debianPackage})`);
  return program;
}

/** PostgreSQL refuses to run as root. */
function unprivilegedUser() {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

async function freePort() {
  const probe = createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

const newFolder = () => mkdtempSync(join(tmpdir(), 'lastword-bench-'));
const versionOf = (program) => String(execFileSync(program, ['--version'])).match(/\d+(\.\d+)+/)[0];
