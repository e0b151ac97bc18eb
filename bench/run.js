// `npm run bench` runs the quick benchmarks, and `npm run bench -- soak` any one. Each has a process to itself.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';

const quick = [
  'delivery',
  'batches',
  'memory',
  'api',
  'stream',
  'soap',
  'inbox',
  'callbacks',
  'selectors',
  'sockets',
  'event-loop',
  'startup',
  'isolation',
];
const long = [
  'peers',
  'postgres',
  'replicas',
  'topics',
  'groups',
  'telemetry',
  'large-bodies',
  'in-flight',
  'backlog',
  'faults',
  'outage',
  'history',
  'console',
  'members',
  'soak',
];
const all = [...quick, ...long];
const files = { peers: 'peers/main.js', postgres: 'peers/postgres.js', replicas: 'replicas/main.js' };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : quick;

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));
const changedAt = (file) => statSync(pathOf(file), { throwIfNoEntry: false })?.mtimeMs ?? 0;

// This also links `lastword`. Without scripts, only the comparison with peers has to wait for SQLite to compile.
if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  execFileSync('npm', ['ci', '--ignore-scripts', '--loglevel=error'], { cwd: pathOf('.'), stdio: 'inherit' });
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of chosen) {
  if (!all.includes(name)) throw new Error(`There is no benchmark "${name}". There are: ${all.join(', ')}.`);
  const file = pathOf(files[name] ?? `${name}.js`);
  execFileSync(process.execPath, ['--expose-gc', file], { stdio: 'inherit' });
}
