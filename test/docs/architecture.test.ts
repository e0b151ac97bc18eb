import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

test('every file that the architecture names exists', () => {
  const named = readFileSync('docs/architecture.md', 'utf8').match(/(?<=`)[\w/-]+\.ts(?=`)/g);
  const exists = (file) => ['', 'src/', 'src/engine/'].some((folder) => existsSync(folder + file));
  expect(named.length).toBeGreaterThan(40);
  expect(named.filter((file) => !exists(file))).toEqual([]);
});
