// Finds out which contestants can run here, starts their servers, and says which are left out and why.
import { readFileSync } from 'node:fs';
import { satisfies } from 'semver';
import { startPostgres, startRedis } from './servers.js';
import { buildSqliteBinding } from './sqlite-binding.js';

const CONTESTANTS = {
  lastword: {},
  'lastword-postgres': { packageName: 'lastword', startServer: startPostgres },
  bullmq: { startServer: startRedis },
  'graphile-worker': { startServer: startPostgres },
  'graphile-named-queues': { packageName: 'graphile-worker', startServer: startPostgres },
  'pg-boss': { startServer: startPostgres },
  plainjob: { prepare: buildSqliteBinding },
};

const manifestOf = (name) =>
  JSON.parse(readFileSync(new URL(`../node_modules/${name}/package.json`, import.meta.url)));

export async function lineUp(names) {
  for (const name of names) {
    if (!CONTESTANTS[name])
      throw new Error(`There is no contestant "${name}". There are: ${Object.keys(CONTESTANTS).join(', ')}.`);
  }
  const contestants = [];
  const servers = new Map();
  console.log('\nContestants');
  for (const name of names) {
    const { packageName = name, startServer, prepare } = CONTESTANTS[name];
    const { version, engines } = manifestOf(packageName);
    try {
      if (!satisfies(process.version, engines?.node ?? '*')) throw new Error(`it needs Node ${engines.node}`);
      prepare?.();
      if (startServer && !servers.has(startServer)) servers.set(startServer, await startServer());
      const server = servers.get(startServer);
      contestants.push({ name, server });
      console.log(`  ${name} ${version}${server ? `, on ${server.version}` : ''}`);
    } catch (error) {
      console.log(`  ${name} ${version} is left out: ${error.message}`);
    }
  }
  return { contestants, stopServers: () => Promise.all([...servers.values()].map(({ stop }) => stop())) };
}
