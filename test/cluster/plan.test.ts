import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plan } from '../../src/cluster/plan.js';
import { encodeProfile } from '../../src/cluster/profile.js';
import { View } from '../../src/cluster/view.js';

/** `counts` are the destinations' partitions, and `replicas` says which destinations each delivers to. */
function viewOf(counts: number[], replicas: number[][], owners = new Map()) {
  const partitions = counts
    .flatMap((count, name) =>
      Array.from({ length: count }, (_, index) => ({ destination: `d${name}`, index, count })),
    )
    .map((share, id) => ({ ...share, id, owner: owners.get(id) }));
  const profileOf = (names) =>
    encodeProfile({ delivers: names.map((name) => [`d${name}`, counts[name]]), pins: [], tuned: [] });
  return new View({
    revision: 1,
    partitions,
    replicas: replicas.map((names, id) => ({ id: `r${id}`, profile: profileOf(names) })),
  });
}

const sharesOf = (owners: string[], replicas: number) =>
  Array.from({ length: replicas }, (_, id) => owners.filter((owner) => owner === `r${id}`).length);
const spreadOf = (shares: number[]) => Math.max(...shares) - Math.min(...shares);
const counts = fc.array(fc.oneof(fc.constant(1), fc.integer({ min: 1, max: 12 })), {
  minLength: 1,
  maxLength: 12,
});

test('shares are even within each destination and over all, wherever the partitions were', () => {
  const property = fc.property(
    counts,
    fc.integer({ min: 1, max: 6 }),
    fc.array(fc.nat(7)),
    (sizes, size, before) => {
      const replicas = Array(size).fill([...sizes.keys()]);
      const view = viewOf(sizes, replicas, new Map(before.map((owner, id) => [id, `r${owner}`])));
      const owners = plan(view);
      expect(owners.size).toBe(sizes.reduce((sum, each) => sum + each));
      expect(spreadOf(sharesOf([...owners.values()], size))).toBeLessThanOrEqual(1);
      for (const { partitions } of view.destinations.values())
        expect(
          spreadOf(
            sharesOf(
              partitions.map(({ id }) => owners.get(id)),
              size,
            ),
          ),
        ).toBeLessThanOrEqual(1);
      expect(plan(viewOf(sizes, replicas, owners))).toEqual(owners);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a replica gets only what it delivers to, and nobody gets the rest', () => {
  expect([...plan(viewOf([2, 1, 1], [[0], [1], []]))]).toEqual([
    [0, 'r0'],
    [1, 'r0'],
    [2, 'r1'],
  ]);
});

test('a newcomer takes its share of 1,000 destinations, and nothing else moves', () => {
  const sizes = Array(1000).fill(1);
  const all = [...sizes.keys()];
  const before = plan(viewOf(sizes, [all, all, all]));
  const moved = [...plan(viewOf(sizes, [all, all, all, all], before))].filter(
    ([id, owner]) => before.get(id) !== owner,
  );
  expect(moved.map(([, owner]) => owner)).toEqual(Array(250).fill('r3'));
});
