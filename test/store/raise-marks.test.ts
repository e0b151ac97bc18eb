import { expect, test } from 'vitest';
import { newId } from '../../src/model/id.js';
import { raisedBy } from '../../src/store/level/check/raise-marks.js';

function raises(version, arrival, markVersion) {
  const record = { id: newId(), arrival, version, state: 'delivered' };
  return raisedBy(record, { sent: { id: newId(), arrival: 5, version: markVersion } }) !== undefined;
}

test.each([
  [undefined, 'v1'],
  ['9', '10'],
  ['1.9.7', '1.9.8'],
  ['1.9.7', '1.10.0'],
  ['1775206800.25', '1775206800.5'],
  ['01ARZ3NDEKTSV4RRFFQ69G5FAV', '01ARZ3NDEKTSV4RRFFQ69G5FAW'],
  ['F/FFFFFFFF', '10/0'],
])('salvage raises a mark from %s to %s, and never lowers it', (older, newer) => {
  expect([raises(newer, 6, older), raises(older, 4, newer)]).toEqual([true, false]);
});

test.each([
  ['9', '10'],
  ['1.9.7', '1.9.8'],
])('a patch %s that came late does not lower the mark %s', (older, newer) => {
  expect([raises(newer, 4, older), raises(older, 6, newer)]).toEqual([true, false]);
});

test('where the formats disagree, the later message is the newer', () => {
  expect([raises('1.10', 6, '1.9'), raises('1.9', 6, '1.10'), raises('1.9', 4, '1.10')]).toEqual([
    true,
    true,
    false,
  ]);
});
