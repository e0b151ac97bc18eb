import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareVersions, storedVersionKey, versionKey, versionText } from '../../src/model/version.js';

// Each arbitrary gives a version with its exact value, as a BigInt of some small unit.

const compare = (a, b) => Number(a > b) - Number(a < b);
const keyOf = (version, format = undefined) => versionKey(versionText(version), format);
const scaled = (whole, fraction, places) => BigInt(whole + fraction.padEnd(places, '0'));

/** Mostly 0 and 9, so that ties, carries and shared prefixes are common. */
const digits = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...'0000999123456'), minLength, maxLength, size: 'max' });

function expectExactOrder(pairs, format = undefined) {
  fc.assert(
    fc.property(pairs, ([a, b]) => {
      expect(compareVersions(keyOf(a.version, format), keyOf(b.version, format))).toBe(
        compare(a.value, b.value),
      );
      expect(storedVersionKey(versionText(a.version), format)).toBe(keyOf(a.version, format));
    }),
    { seed: 4, numRuns: 2000 },
  );
}

const decimal = (wholes) =>
  fc
    .tuple(fc.constantFrom('', '+', '-'), wholes, fc.oneof(digits(0, 2), digits(0, 40)))
    .map(([sign, whole, fraction]) => ({
      version: sign + whole + (fraction && `.${fraction}`),
      value: scaled(sign + whole, fraction, 40),
    }));

test('decimals of any length and sign order exactly', () => {
  const any = decimal(fc.oneof(digits(1, 2), digits(1, 60), digits(900, 901)));
  expectExactOrder(fc.tuple(any, any));
});

test('decimals that differ only past the precision of a double order exactly', () => {
  expectExactOrder(
    digits(20, 60).chain((start) => {
      const near = decimal(digits(1, 1).map((end) => start + end));
      return fc.tuple(near, near);
    }),
  );
});

test('a number, a bigint, text and an exponent are one scale', () => {
  const integer = fc
    .tuple(fc.oneof(fc.integer({ min: -12, max: 12 }), fc.maxSafeInteger()), fc.nat(4))
    .map(([n, form]) => ({
      version: [n, BigInt(n), ` ${n} `, `${n}.000`, `${BigInt(n) * 1000n}e-3`][form],
      value: BigInt(n),
    }));
  expectExactOrder(fc.tuple(integer, integer));
});

test('numbers with a fraction keep their order, however JavaScript prints them', () => {
  const double = fc
    .double({ min: -1e15, max: 1e15, noNaN: true })
    .map((n) => ({ version: String(n), value: n }));
  expectExactOrder(fc.tuple(double, double));
});

const moments = fc.date({
  min: new Date('0001-01-03T00:00:00Z'),
  max: new Date('9999-12-29T00:00:00Z'),
  noInvalidDate: true,
});
const clockAt = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19);
const pad = (n) => String(n).padStart(2, '0');

/** Two times, in any forms, that are the same second, neighbours, hours apart or years apart. */
function timePairs(formsAt) {
  const apart = fc.constantFrom(0, 0, 0, 1, -1, 3600, -86_400);
  return fc.tuple(moments, moments, apart, fc.boolean()).chain(([one, other, gap, far]) => {
    const [a, b] = [one, far ? other : one].map((date) => Math.floor(date.getTime() / 1000));
    return fc.tuple(formsAt(a), formsAt(b + gap));
  });
}

const fractions = fc.oneof(digits(0, 3), digits(0, 30));
const exactTime = (seconds, fraction) => BigInt(seconds) * 10n ** 30n + scaled('0', fraction, 30);

function instantsAt(seconds) {
  const iso = fc
    .tuple(fractions, fc.integer({ min: -14 * 60, max: 14 * 60 }), fc.constantFrom('T', ' '), fc.nat(2))
    .map(([fraction, offset, separator, form]) => {
      const minutes = form === 0 ? 0 : offset;
      const [hh, mm] = [Math.floor(Math.abs(minutes) / 60), Math.abs(minutes) % 60].map(pad);
      const zone = form === 0 ? 'Z' : `${minutes < 0 ? '-' : '+'}${hh}${form === 1 ? ':' : ''}${mm}`;
      return {
        version:
          clockAt(seconds + minutes * 60).replace('T', separator) + (fraction && `.${fraction}`) + zone,
        value: exactTime(seconds, fraction),
      };
    });
  const milliseconds = fc.tuple(digits(3, 3), fc.boolean()).map(([fraction, isDate]) => {
    const ms = seconds * 1000 + Number(fraction);
    return { version: isDate ? new Date(ms) : `/Date(${ms})/`, value: exactTime(seconds, fraction) };
  });
  return fc.oneof(iso, milliseconds);
}

test('instants order exactly, as a Date, as ISO 8601 with any offset and fraction, or as OData', () => {
  expectExactOrder(timePairs(instantsAt));
});

test('times without an offset order by the clock face', () => {
  expectExactOrder(
    timePairs((seconds) =>
      fc.tuple(fractions, fc.constantFrom('T', ' ')).map(([fraction, separator]) => ({
        version: clockAt(seconds).replace('T', separator) + (fraction && `.${fraction}`),
        value: exactTime(seconds, fraction),
      })),
    ),
  );
});

test('stamps order as times under versionFormat timestamp, whatever the length of their fraction', () => {
  expectExactOrder(
    timePairs((seconds) =>
      fc.tuple(fractions, fc.constantFrom('', '.')).map(([fraction, point]) => ({
        version: clockAt(seconds).replace(/\D/g, '') + (fraction && point + fraction),
        value: exactTime(seconds, fraction),
      })),
    ),
    'timestamp',
  );
});

test.each([
  ['2026-04-03T09:00:00Z', '2026-04-03T11:00+02'],
  ['2026-04-03T09:00:00.5Z', '2026-04-03T09:00:00,500Z'],
  ['2026-04-03T09:00:00Z', '20260403T110000+0200'],
  ['2026-04-03T09:00:00Z', '2026-04-03 09:00:00 UTC'],
  ['2026-04-03T00:00:00', '2026-04-03'],
  // OData's offset only says how to show the time: the milliseconds are UTC already.
  ['/Date(1775206800000)/', '/Date(1775206800000+0120)/'],
  ['/Date(1775206800000)/', '\\/Date(1775206800000)\\/'],
  ['000123', 123],
  ['-0.0', 0],
])('%s and %s are the same version', (a, b) => {
  expect(compareVersions(keyOf(a), keyOf(b))).toBe(0);
});
