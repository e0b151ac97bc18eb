// A throwaway PostgreSQL and PgBouncer, each in a temporary folder on a free loopback port.
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { findProgram, freePort, HOST, serverFolder, versionOf } from './processes.js';

/** Debian keeps the server's programs off the PATH, in a folder for each version. */
const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const SHUTDOWN_SIGNALS = { fast: 'SIGINT', immediate: 'SIGQUIT' };
const CLUSTER = ['--auth=scram-sha-256', '--encoding=UTF8', '--no-locale', '--no-sync'];

/**
 * `url` is that of an ordinary role, which owns its database, and `adminUrl` is the superuser's.
 * `pause` shuts the server down until `resume` starts it on the same port, and `restart` does both.
 * Their `mode` is pg_ctl's: "fast" is orderly, and "immediate" is a crash from which the server has to recover.
 */
export async function startPostgres({ settings = {} } = {}) {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a) : [];
  const folders = versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin'));
  const [initdb, program] = ['initdb', 'postgres'].map((name) => findProgram(name, 'postgresql', folders));
  const [port, password, adminPassword] = [await freePort(), randomUUID(), randomUUID()];
  const adminUrl = `postgres://admin:${adminPassword}@${HOST}:${port}/postgres`;
  const args = Object.entries({ ...settings, listen_addresses: HOST, port, unix_socket_directories: '' }).map(
    ([name, value]) => `--${name}=${value}`,
  );

  const folder = serverFolder(SHUTDOWN_SIGNALS.immediate);
  const resume = () => folder.launch(program, ['-D', 'data', ...args], 'ready to accept connections');
  async function pause(mode = 'fast') {
    if (!SHUTDOWN_SIGNALS[mode]) throw new Error(`The mode is "fast" or "immediate", not "${mode}"`);
    await folder.halt(SHUTDOWN_SIGNALS[mode]);
  }
  await folder.orRemove(async () => {
    writeFileSync(join(folder.path, 'password'), adminPassword);
    folder.run(initdb, ['-D', 'data', '--username=admin', '--pwfile=password', ...CLUSTER]);
    await resume();
    await execute(adminUrl, `create role app login password '${password}'`);
    await execute(adminUrl, 'create database app owner app');
  });
  return {
    url: `postgres://app:${password}@${HOST}:${port}/app`,
    adminUrl,
    version: versionOf(program),
    stop: folder.remove,
    pause,
    resume,
    restart: (mode) => pause(mode).then(resume),
  };
}

/** PgBouncer in transaction mode, in front of the database at `url`. */
export async function startPgBouncer(url, { settings = {} } = {}) {
  const program = findProgram('pgbouncer', 'pgbouncer', ['/usr/sbin']);
  const { host, port, database, user, password } = new pg.Client(url);
  const target = Object.entries({ host, port, dbname: database, user, password })
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}='${String(value).replaceAll("'", "''")}'`);
  const [ownPort, ownPassword] = [await freePort(), randomUUID()];
  const ownSettings = Object.entries({
    pool_mode: 'transaction',
    // Each transaction gets another connection, so whatever relies on a session fails at once.
    server_round_robin: 1,
    server_tls_sslmode: 'prefer',
    max_client_conn: 1000,
    default_pool_size: 40,
    auth_type: 'scram-sha-256',
    auth_file: 'users',
    ...settings,
    listen_addr: HOST,
    listen_port: ownPort,
    unix_socket_dir: '',
  }).map(([name, value]) => `${name} = ${value}`);

  const folder = serverFolder('SIGTERM');
  await folder.orRemove(async () => {
    const config = ['[databases]', `app = ${target.join(' ')}`, '[pgbouncer]', ...ownSettings, ''];
    writeFileSync(join(folder.path, 'pgbouncer.ini'), config.join('\n'));
    writeFileSync(join(folder.path, 'users'), `"app" "${ownPassword}"\n`);
    await folder.launch(program, ['pgbouncer.ini'], 'process up');
  });
  return { url: `postgres://app:${ownPassword}@${HOST}:${ownPort}/app`, stop: folder.remove };
}

/** Runs one statement on a connection of its own, and returns the rows. */
export async function execute(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client.query(text, values).finally(() => client.end());
  return rows;
}
