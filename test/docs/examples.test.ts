import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { errorCodes } from '../../src/model/errors.js';
import { anchorsOf, examplesOf, linksOf, pages, read, root } from './pages.js';
import { testExamples } from './run-examples.js';

describe('examples', () => {
  // The tutorial's steps depend on each other, so it has a test of its own.
  const examples = pages
    .filter((page) => page !== 'docs/tutorial.md')
    .flatMap(examplesOf)
    .filter(({ needsPostgres }) => !needsPostgres);

  test('the scan finds programs and fragments', () => {
    expect(new Set(examples.map(({ isProgram }) => isProgram))).toEqual(new Set([true, false]));
  });

  testExamples(examples);
});

test('errors.md lists exactly the error codes', () => {
  const listed = [...read('docs/errors.md').matchAll(/^\| `(\w+)` +\|/gm)].map(([, code]) => code);
  expect(listed.toSorted()).toEqual(errorCodes.toSorted());
});

test.each(pages)('the relative links of %s lead to a file and a heading', (page) => {
  const broken = linksOf(page).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(root, target))) return true;
    return anchor !== undefined && target.endsWith('.md') && !anchorsOf(target).includes(anchor);
  });
  expect(broken).toEqual([]);
});
