// Follows docs/tutorial.md from top to bottom, in a real shell.
//
// - Each line of a ```sh block is a command that must succeed.
// - In a ```console block, a command follows `$ `, and its whole output follows it. `…` matches any part of a line.
// - A ```js block is saved under the name that the text before it gives.
import { execFile, spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../support/broker.js';
import { blocksOf, read, root } from './pages.js';

const { name, version, bin } = JSON.parse(read('package.json'));

/** How long a look is repeated while the broker has yet to get where the page shows it. */
const PATIENCE = { timeout: 120_000 };

function stepsOf({ language, code, before }) {
  if (language === 'js') return [{ file: /Save this as `(.+)`:\s*$/.exec(before)[1], code }];
  if (language === 'sh') return code.match(/.+/g).map((command) => ({ command }));
  return [...code.matchAll(/^\$ (.+)\n((?:[^$].*\n)*)/gm)].map(([, command, shown]) => ({ command, shown }));
}

/** The width of a column depends on what is in it, so any run of spaces matches any other. */
function patternOf(shown: string) {
  const source = shown
    .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    .replace(/ …$/gm, '…')
    .replaceAll('…', '.*')
    .replace(/ +/g, ' +');
  return new RegExp(`^${source}`);
}

/** A reader in an empty folder. npm is offline, and has a home of its own. */
class Reader {
  cwd = tempFolder();
  env = {
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: tempFolder(),
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
  };
  /** What has been pasted into the second terminal. */
  exports = '';
  log = '';

  /** Links what `npm install` would unpack. The package's own suite installs the real tarball. */
  install() {
    const modules = join(this.cwd, 'node_modules');
    mkdirSync(join(modules, '.bin'), { recursive: true });
    symlinkSync(root, join(modules, name));
    symlinkSync(join('..', name, bin.lastword), join(modules, '.bin/lastword'));
  }

  async run(command: string) {
    const { cwd, env } = this;
    return (await promisify(execFile)('sh', ['-c', `${this.exports}\n${command}`], { cwd, env })).stdout;
  }

  /** Starts the first terminal's command, and waits for as many lines as the page shows. */
  async serve(command: string, shown: string) {
    const { cwd, env } = this;
    const child = spawn('sh', ['-c', `${command} 2>&1`], { cwd, env, detached: true });
    let isRunning = true;
    const closed = once(child, 'close').then(() => {
      isRunning = false;
    });
    // As a terminal does, this signals the whole process group: the shell, npx and the broker.
    this.stop = (signal) => {
      if (isRunning) process.kill(-child.pid, signal);
      return closed;
    };
    onTestFinished(() => this.stop('SIGKILL'));
    child.stdout.setEncoding('utf8').on('data', (text) => {
      this.log += text;
    });
    for await (const _ of on(child.stdout, 'data', { close: ['end'] }))
      if (countLines(this.log) >= countLines(shown)) break;
    expect(this.log).toMatch(patternOf(shown));
    this.exports = /export .*/.exec(this.log)[0];
  }

  async follow({ file, code, command, shown }) {
    if (file) return writeFileSync(join(this.cwd, file), code);
    if (command === `npm install ./${name}-${version}.tgz`) return this.install();
    if (command.startsWith('npx lastword serve')) return this.serve(command, shown);
    if (shown === undefined) return this.run(command);
    const whole = new RegExp(`${patternOf(shown).source}$`);
    if (command.startsWith('npx lastword ls'))
      await expect.poll(() => this.run(command), PATIENCE).toMatch(whole);
    else expect(await this.run(command), command).toMatch(whole);
  }
}

const countLines = (text: string) => text.split('\n').length;

test.skipIf(process.platform === 'win32')(
  'a reader who follows the tutorial sees what it shows',
  async () => {
    const reader = new Reader();
    for (const step of blocksOf('docs/tutorial.md').flatMap(stepsOf)) await reader.follow(step);
    await reader.stop('SIGINT');

    const received = [...reader.log.matchAll(/The mock CRM got \{"id":4711,"revision":(\d)/g)];
    expect(received.map(([, revision]) => revision)).toEqual(['1', '3', '4']);
    expect(reader.log).toMatch(/Stopped\n/);
    expect(readFileSync(join(reader.cwd, 'message.svg'), 'utf8')).toMatch(/<svg.*superseded/s);
  },
  400_000,
);
