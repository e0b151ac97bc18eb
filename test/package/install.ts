import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import manifest from '../../package.json' with { type: 'json' };

export const root = fileURLToPath(new URL('../..', import.meta.url));

// `npm run` points these at the checkout, whose tools a user would not have.
export const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(npm_(package|lifecycle|config_local_prefix)|NODE_PATH$|GIT_(DIR|INDEX_FILE)$)/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.startsWith(root))
    .join(delimiter),
  NEXT_TELEMETRY_DISABLED: '1',
  // Otherwise Next.js may ask a registry for the compilers of other platforms.
  NEXT_IGNORE_INCORRECT_LOCKFILE: '1',
};

export function run(cwd, command, ...args) {
  return promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    // tsc explains itself on standard output, which the message leaves out.
    error.message += error.stdout;
    throw error;
  });
}

/** What a commit of the working tree would hold. Building there leaves the checkout's dist/ alone. */
async function copySource(scratch) {
  const source = join(scratch, 'source');
  const { stdout } = await run(root, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of stdout.split('\0')) {
    if (file && existsSync(join(root, file))) await cp(join(root, file), join(source, file));
  }
  return source;
}

/** Returns the path of a tarball, packed where an earlier build has left `dist/stale.js`. */
export async function tarball(scratch) {
  const source = await copySource(scratch);
  await symlink(join(root, 'node_modules'), join(source, 'node_modules'), 'junction');
  await mkdir(join(source, 'dist'));
  await writeFile(join(source, 'dist', 'stale.js'), '');
  await run(source, 'npm', 'pack', '--pack-destination', scratch);
  return join(scratch, `lastword-${manifest.version}.tgz`);
}

/** Returns the URL of a repository that has no dist/. */
export async function gitUrl(scratch) {
  const source = await copySource(scratch);
  const settings = ['user.name=Test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  await run(source, 'git', 'init');
  await run(source, 'git', 'add', '.');
  await run(source, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '-m', 'Source');
  return `git+${pathToFileURL(source)}`;
}

/** Returns the folder of an app that has installed `spec`, and holds the files of consumer/. */
export async function installApp(scratch, spec) {
  const app = join(scratch, 'app');
  await cp(join(root, 'test', 'package', 'consumer'), app, { recursive: true });
  await writeFile(join(app, 'package.json'), '{ "private": true }');
  const nodeTypes = `@types/node@${manifest.devDependencies['@types/node']}`;
  await npmInstall(app, spec, nodeTypes);
  return app;
}

export function npmInstall(app, ...args) {
  return run(app, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...args);
}
