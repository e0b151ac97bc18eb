// Redis and PostgreSQL, each in a temporary folder on a free loopback port, syncing before every acknowledgement.
// `withStore` lends a trial the URL of an empty store, and empties it afterwards so that no chores are left running.
import { randomUUID } from 'node:crypto';
import { Redis } from 'ioredis';
import { findProgram, freePort, HOST, serverFolder, versionOf } from '../../test/postgres/processes.js';
import { execute, startPostgres as startServer } from '../../test/postgres/servers.js';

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
};

export async function startRedis() {
  const program = findProgram('redis-server', 'redis-server');
  const [port, password, folder] = [await freePort(), randomUUID(), serverFolder('SIGINT')];
  const settings = { ...REDIS_SETTINGS, bind: HOST, port, requirepass: password, dir: folder.path };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  await folder.orRemove(() => folder.launch(program, args, 'Ready to accept connections'));
  const url = `redis://:${password}@${HOST}:${port}`;
  return {
    version: `Redis ${versionOf(program)}`,
    stop: folder.remove,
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
  const { adminUrl, version, stop } = await startServer({ settings: POSTGRES_SETTINGS });
  return {
    version: `PostgreSQL ${version}`,
    stop,
    async withStore(use) {
      await execute(adminUrl, 'create database trial');
      const result = await use(new URL('/trial', adminUrl).href);
      await execute(adminUrl, 'drop database trial with (force)');
      return result;
    },
  };
}
