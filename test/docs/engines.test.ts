import { minVersion, subset } from 'semver';
import { expect, test } from 'vitest';
import { read } from './pages.js';

const { engines } = JSON.parse(read('package.json'));
const { packages } = JSON.parse(read('package-lock.json'));

test('every Node version that the package admits is admitted by all its runtime dependencies', () => {
  const ranges = Object.entries(packages).filter(([, each]) => !each.dev && each.engines?.node);
  const stricter = ranges.filter(([, each]) => !subset(engines.node, each.engines.node));
  expect(ranges.length).toBeGreaterThan(1);
  expect(stricter.map(([path, each]) => `${path} needs ${each.engines.node}`)).toEqual([]);
  expect(packages[''].engines).toEqual(engines);
});

test.each(['README.md', 'CONTRIBUTING.md'])('%s names those versions', (page) => {
  const versions = engines.node.split('||').map((range) => minVersion(range).version.replace(/(\.0)*$/, '+'));
  expect(read(page)).toContain(`Node ${versions.slice(0, -1).join(', ')} or ${versions.at(-1)}`);
});
