import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { project } from '../cli/project.js';
import { blocksOf, linksOf, pages } from './pages.js';

test('the first example prints what the README shows and nothing else, on a second run too', async () => {
  const blocks = blocksOf('README.md');
  const index = blocks.findIndex(({ language }) => language === 'js');
  const [example, output] = blocks.slice(index);
  const cwd = project({ 'first.mjs': example.code });
  const node = () => promisify(execFile)(process.execPath, ['first.mjs'], { cwd, env: {} });
  expect(await node()).toEqual({ stdout: output.code, stderr: '' });
  expect(await node()).toEqual({ stdout: output.code, stderr: '' });
}, 120_000);

test('the README links to every page of the manual', () => {
  const linked = ['README.md', ...linksOf('README.md')];
  expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
});
