import { expect, test } from 'vitest';
import { table } from '../../src/cli/table.js';

const linesOf = (names) =>
  table(
    ['NAME', 'COUNT'],
    names.map((name) => [name, 1]),
  ).split('\n');

test('a long cell is printed whole, and widens no other row', () => {
  const long = 'x'.repeat(192);
  expect(linesOf(['crm', long, long])).toEqual([
    'NAME  COUNT',
    'crm       1',
    `${long}      1`,
    `${long}      1`,
  ]);
});

test('cells that are all long still line up', () => {
  expect(new Set(linesOf(['x'.repeat(100), 'x'.repeat(120)]).map(({ length }) => length)).size).toBe(1);
});

test('cells are padded by the columns that they take in a terminal', () => {
  expect(linesOf(['株式会社', 'e\u0301', '👨‍👩‍👧'])).toEqual([
    'NAME      COUNT',
    '株式会社      1',
    'e\u0301             1',
    '👨‍👩‍👧            1',
  ]);
});
