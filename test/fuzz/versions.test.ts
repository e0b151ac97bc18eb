import fc from 'fast-check';
import { expect, test } from 'vitest';
import { entityText } from '../../src/model/entity.js';
import {
  compareVersions,
  storedVersionKey,
  versionFormats,
  versionKey,
  versionText,
} from '../../src/model/version.js';
import { forAll, mutated, orRefused, REFUSED } from './fuzz.js';

const order = (a, b) => Number(a > b) - Number(a < b);

const decimal = fc.stringMatching(/^[+-]?[019]{1,25}(\.[019]{1,25})?(e[+-]?\d{1,2})?$/);

/** Exactly, in units of 10^-200. */
function scaled(text) {
  const [, whole, fraction = '', exponent = 0] = /^([+-]?\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(text);
  return BigInt(whole + fraction) * 10n ** BigInt(200 - fraction.length + Number(exponent));
}

const ms = fc.integer({ min: Date.parse('0001-01-02T00:00Z'), max: Date.parse('9999-12-30T00:00Z') });
const two = (number) => String(number).padStart(2, '0');

/** One of the ways to write an instant, as a function of it. */
const spelling = fc.tuple(fc.integer({ min: -1439, max: 1439 }), fc.nat(4)).map(([minutes, form]) => (at) => {
  const local = new Date(at + minutes * 60_000).toISOString().slice(0, -1);
  const offset = `${minutes < 0 ? '-' : '+'}${two(Math.floor(Math.abs(minutes) / 60))}:${two(Math.abs(minutes) % 60)}`;
  return [
    local + offset,
    `${local.replace('T', ' ').replace('.', ',')}000 ${offset}`,
    local.replace(/[-:]/g, '') + offset.replace(':', ''),
    `/Date(${at})/`,
    versionText(new Date(at)),
  ][form];
});

test('numbers of any length and spelling sort as their exact values do', () =>
  forAll([decimal, decimal], (a, b) =>
    expect(compareVersions(versionKey(a, 'decimal'), versionKey(b, 'decimal'))).toBe(
      order(scaled(a), scaled(b)),
    ),
  ));

test('instants sort by time, whatever their offsets and forms', () =>
  forAll(
    [
      ms,
      fc.oneof(fc.integer({ min: -2, max: 2 }), fc.integer({ min: -1e5, max: 1e5 })),
      ms,
      spelling,
      spelling,
    ],
    (at, gap, far, a, b) => {
      fc.pre(at + gap < Date.parse('9999-12-30T00:00Z'));
      for (const other of [at + gap, far])
        expect(order(versionKey(a(at)), versionKey(b(other)))).toBe(order(at, other));
    },
  ));

test('a stamp reads as the time that it spells', () =>
  forAll([ms], (at) => {
    const local = new Date(at).toISOString().slice(0, -1);
    expect(versionKey(local.replace(/\D/g, ''), 'timestamp')).toBe(versionKey(local));
  }));

test('a date is accepted only if the calendar has it', () =>
  forAll([fc.integer({ min: 1896, max: 2104 }), fc.nat(14), fc.nat(33)], (year, month, day) => {
    const text = `${year}-${two(month)}-${two(day)}`;
    const exists = new Date(Date.UTC(year, month - 1, day)).toISOString().startsWith(text);
    expect(orRefused(['invalid_version'], () => versionKey(text)) !== REFUSED).toBe(exists);
  }));

test('a mangled version is refused, or has the same key after a restart', () => {
  const valid = fc.oneof(
    decimal,
    fc.tuple(ms, spelling).map(([at, spell]) => spell(at)),
  );
  forAll(
    [mutated(valid, [...'09-+:.,TZe/ ٣']), fc.constantFrom(undefined, ...versionFormats)],
    (text, format) => {
      const key = orRefused(['invalid_version'], () => versionKey(text, format));
      if (key === REFUSED) return;
      expect(key).toMatch(/^(n[012]\d*~?|[il][\da-z]{8}\d*|[dht].*)( |$)/s);
      expect(storedVersionKey(text, format)).toBe(key);
    },
  );
});

test('any value given as a version or an entity is read as text, or refused', () => {
  const unprintable = fc.constantFrom({ toString: 1 }, [Object.create(null)], Symbol('x'));
  forAll([fc.oneof(fc.anything({ withBigInt: true, withDate: true }), unprintable)], (value) => {
    for (const read of [versionText, entityText]) {
      const text = orRefused(['invalid_version', 'invalid_entity'], () => read(value));
      expect(text === REFUSED || typeof text === 'string').toBe(true);
    }
  });
});
