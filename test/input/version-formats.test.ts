import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compareVersions, mismatch, storedVersionKey, versionKey } from '../../src/model/version.js';
import { forAll } from '../fuzz/fuzz.js';
import { expectRefusal, paused } from './submit.js';

const send = (broker, version) => broker.send('crm', 'body', { entity: 'x', version });

/** The order of two lists of values, where the shorter is filled up with `missing`. */
function listOrder(a, b, missing) {
  for (let at = 0; at < Math.max(a.length, b.length); at++) {
    const [ours = missing, theirs = missing] = [a[at], b[at]];
    if (ours !== theirs) return ours < theirs ? -1 : 1;
  }
  return 0;
}

function expectOrder(format, versions, missing) {
  forAll([fc.array(versions, { minLength: 8, maxLength: 8 })], (all) => {
    for (const a of all) {
      expect(storedVersionKey(a.text, format)).toBe(versionKey(a.text, format));
      const orders = all.map((b) => compareVersions(versionKey(a.text, format), versionKey(b.text, format)));
      expect(orders).toEqual(all.map((b) => listOrder(a.values, b.values, missing)));
    }
  });
}

const run = fc.oneof(fc.bigInt(0n, 2n), fc.bigInt(8n, 17n), fc.bigInt(0n, 2n ** 700n));
const runs = fc.array(run, { minLength: 1, maxLength: 4 });

test('dotted versions order as their runs of digits', () => {
  const wrappers = fc.constantFrom(['', ''], ['v', ''], ['W/"', '"'], ['rev ', '-final']);
  const versions = fc
    .tuple(runs, wrappers, fc.constantFrom('.', '-', '_', 'r'), fc.nat(3))
    .map(([values, [before, after], separator, width]) => ({
      text: before + values.map((value) => String(value).padStart(width, '0')).join(separator) + after,
      values,
    }));
  expectOrder('dotted', versions, 0n);
});

test('hex versions order as their runs of hex digits', () => {
  const versions = fc
    .tuple(runs, fc.constantFrom('', '0x'), fc.constantFrom('/', ':', '-'), fc.nat(8), fc.boolean())
    .map(([values, prefix, separator, width, isUpper]) => {
      const text = prefix + values.map((value) => value.toString(16).padStart(width, '0')).join(separator);
      return { text: isUpper ? text.toUpperCase() : text, values };
    });
  expectOrder('hex', versions, 0n);
});

test('text orders by code points, also where UTF-16 does not', () => {
  const edges = fc.constantFrom(0, 0x20, 0x30, 0x7e, 0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff);
  const point = fc.oneof(edges, edges, fc.integer({ min: 0xe000, max: 0x10ffff }), fc.nat(0xd7ff));
  const versions = fc
    .array(point, { minLength: 1, maxLength: 3 })
    .map((values) => ({ text: String.fromCodePoint(...values), values }));
  expectOrder('text', versions, -1);
});

test.each([
  ['decimal', '1.10', '1.9'],
  ['decimal', 1775206801, 1775206800123],
  ['decimal', '1300', '12E3'],
  ['decimal', '20260403100000', '20260403090000123'],
  ['decimal', '1.7752068001234568e18', '1775206800123456801'],
  ['dotted', '1.9', '1.10'],
  ['dotted', '1.1', '1.10'],
  ['dotted', '1.9.7', '1.10.0'],
  ['dotted', '1.2', '1.2.1'],
  ['dotted', 9, 'v10'],
  ['dotted', 'W/"9"', '"17"'],
  ['dotted', '1700000000000-9', '1700000000000-10'],
  ['dotted', '1.0.0-rc9', '1.0.0-RC10'],
  ['dotted', '1.0.0-rc1', '1.0.1'],
  ['dotted', '0.9', '1.0.0-rc1'],
  ['dotted', '9-f00d', '10-1abc'],
  ['hex', '12E3', '1300'],
  ['hex', '0x7D1', '7d2'],
  ['hex', 'F/FFFFFFFF', '10/0'],
  ['hex', '00000027:00000758:0005', '00000027:0000075a:0001'],
  ['text', '01ARZ3NDEKTSV4RRFFQ69G5FAV', '01ARZ3NDEKTSV4RRFFQ69G5FAW'],
  ['text', '20260403090000', '20260404'],
  ['timestamp', '/Date(1775205000000+0060)/', '/Date(1775206800000+0120)/'],
])('under %s, %s is older than %s', async (versionFormat, older, newer) => {
  const broker = await paused({ versionFormat });
  const { id } = await send(broker, older);
  const successor = await send(broker, newer);
  expect((await broker.get(id)).supersededBy).toBe(successor.id);
  expect((await send(broker, older)).state).toBe('superseded');
});

describe('words in a dotted version', () => {
  test.each([
    ['1.0.0-rc1', '1.0.0'],
    ['1.0-rc1', '1'],
    ['1.0.0-1', '1.0.0'],
    ['1.0.0-SNAPSHOT', '1.0.0'],
    ['1.0.0-alpha.2', '1.0.0-beta.1'],
    ['1.0.2a', '1.0.2b'],
    ['A9', 'B1'],
  ])('%s and %s are not put in order', async (...pair) => {
    for (const [first, second] of [pair, pair.toReversed()]) {
      const broker = await paused({ versionFormat: 'dotted' });
      await send(broker, first);
      await expectRefusal(send(broker, second), 'version_mismatch', /more than digits.*version function/);
    }
  });

  test('never give an order that Semantic Versioning would not', () => {
    const STAGES = ['alpha', 'beta', 'rc', undefined];
    const release = fc.tuple(fc.nat(1), fc.nat(1), fc.nat(1), fc.nat(3), fc.constantFrom(0, 9, 10));
    const read = ([major, minor, patch, stage, number]) => ({
      key: versionKey(
        `${major}.${minor}.${patch}${STAGES[stage] ? `-${STAGES[stage]}.${number}` : ''}`,
        'dotted',
      ),
      values: [major, minor, patch, stage, STAGES[stage] ? number : 0],
    });
    forAll([release.map(read), release.map(read)], (a, b) => {
      const inDoubt =
        listOrder(a.values.slice(0, 3), b.values.slice(0, 3), 0) === 0 && a.values[3] !== b.values[3];
      const order = mismatch(a.key, b.key, 'dotted') ? 'refused' : compareVersions(a.key, b.key);
      expect(order).toBe(inDoubt ? 'refused' : listOrder(a.values, b.values, 0));
    });
  });
});

test.each([
  ['01ARZ3NDEKTSV4RRFFQ69G5FAV', 'text'],
  ['017f22e2-79b0-7cc3-98c4-dc0c0c07398f', 'text'],
  ['v3', 'dotted'],
  ['W/"17"', 'dotted'],
  ['1.2.3', 'dotted'],
  ['1.10.12', 'dotted'],
  ['2026.04.3', 'dotted'],
  ['1.0.0-rc1', 'dotted'],
  ['1700000000000-9', 'dotted'],
  ['0x7D1', 'hex'],
  ['12EA', 'hex'],
  ['16/B374D848', 'hex'],
  ['00000027:00000758:0005', 'hex'],
  ['20260403090000,123', 'timestamp'],
  ['1.77521E+12', 'decimal'],
  ['1.7752068001234568e+18', 'decimal'],
])('%s is refused by default, and the refusal names %s, which reads it', async (version, versionFormat) => {
  await expectRefusal(send(await paused(), version), 'invalid_version', RegExp(`Format: '${versionFormat}'`));
  expect((await send(await paused({ versionFormat }), version)).state).toBe('pending');
});

test.each([
  '1,5',
  '2026-02-30',
  '03/04/2026',
  '09:00:00',
  'Fri, 03 Apr 2026 09:00:00 GMT',
  '3f2504e0-4f89-41d3-9a0c-0305e82c3301',
  'latest',
])('no format is recommended for %s, since none would order it', async (version) => {
  const { message } = await expectRefusal(send(await paused(), version), 'invalid_version');
  expect(message).not.toContain('versionFormat');
});

test.each([
  ['decimal', '2026-04-03', /not a decimal/],
  ['dotted', 'latest', /no digits/],
  ['dotted', 1.1, /1\.10 from 1\.1/],
  ['hex', 'v3', /not hexadecimal/],
  ['hex', 255, /Give it as text/],
  ['text', 10n, /Give it as text/],
  ['text', ' ', /empty/],
  ['text', 'a\ud800', /surrogate/],
])('under %s, %o is refused', async (versionFormat, version, words) => {
  await expectRefusal(send(await paused({ versionFormat }), version), 'invalid_version', words);
});
