import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { entityText } from '../../src/model/entity.js';
import { versionText } from '../../src/model/version.js';
import { forAll, forAllAsync, orRefused, REFUSED, refusal } from '../fuzz/fuzz.js';
import { handlerStage } from '../support/ordering.js';
import { expectRefusal, paused, submit } from './submit.js';

const send = (broker, version, options = {}) =>
  broker.send('crm', 'body', { entity: 'x', version, ...options });
const order = (a, b) => Number(a > b) - Number(a < b);

test.each([
  ['1.9', '1.10', /'dotted'.*'decimal'/],
  ['1.1', '1.10', /'dotted'.*'decimal'/],
  [1.5, 1.25, /'dotted'.*'decimal'/],
  ['0.9', '0.11', /'dotted'/],
  ['20260403.9', '20260403.10', /'dotted'/],
  ['12E3', '1300', /'hex'.*'decimal'/],
  ['1e10', '2000', /'hex'.*'decimal'/],
  ['1e3', '1000', /'hex'/],
  [1775206800123, 1775206801, /one unit.*'decimal'/],
  [1775206800123, 1775206800.5, /one unit/],
  [1775206800000, 1775206800, /one unit/],
  [1775206800123456, 1775206800124, /one unit/],
  [1775206800123456789n, 1775206800123457, /one unit/],
  ['20260403090000', 1775206801000, /one unit/],
  ['20260403090000', '20260404', /'text'.*'decimal'/],
  ['20260403090000', '202604031000', /'text'/],
  ['202604030900001', '20260403100000', /'timestamp'/],
  ['/Date(1775206800000+0120)/', '/Date(1775205000000+0060)/', /UTC or in local time.*'timestamp'/],
])('%s and %s are refused, whichever comes first', async (a, b, words) => {
  const broker = await paused();
  for (const [entity, first, second] of [
    ['x', a, b],
    ['y', b, a],
  ]) {
    await send(broker, first, { entity });
    await expectRefusal(send(broker, second, { entity }), 'version_mismatch', words);
  }
});

test.each([
  [1.5, '2.0'],
  ['1.9', 2],
  ['1.10', '1.11'],
  ['1.9', '2.10'],
  ['1.0', '1.1'],
  [9, 10],
  [0, 1775206800123],
  [-1.5, -1.25],
  ['1e3', '2e3'],
  [1.5e-7, 2e-7],
  [1775206800.25, 1775206800.5],
  ['1775206800.10', '1775206800.9'],
  [1775206800.123456, 1775206800.2],
  [1775206800123, 1775206800124],
  [1775206800, 1775206800123],
  [999999999, 1000000000],
  [9999999999, 10000000000],
  [3000000000, 12000000000],
  [999999999999999999n, 1000000000000000000n],
  ['20260403', '20260403090000'],
  ['/Date(1775206800000+0120)/', '/Date(1775206800001+0120)/'],
])('%s is clearly older than %s', async (older, newer) => {
  const broker = await paused();
  await send(broker, older);
  expect((await send(broker, newer)).state).toBe('pending');
  expect((await send(broker, older)).state).toBe('superseded');
});

describe('a version is checked against', () => {
  const expectMismatch = (sending) => expectRefusal(sending, 'version_mismatch', /"1\.9"/);

  test('the complete mark, behind a newer patch', async () => {
    const s = await handlerStage();
    await s.complete('1.9');
    await s.succeed('v1.9');
    await s.patch('2.0');
    await s.succeed('p2.0');
    await s.restart();
    await expectMismatch(s.complete('1.10'));
  });

  test('the mark that returns if the attempt under way is turned down', async () => {
    const s = await handlerStage();
    await s.complete('1.9');
    await s.succeed('v1.9');
    await s.complete('2.0');
    await expectMismatch(s.complete('1.10'));
  });

  test('nothing from before forget', async () => {
    const s = await handlerStage();
    await s.pause();
    await s.patch('1.9');
    await s.patch('2.0');
    await s.forget();
    expect((await s.patch('1.10')).state).toBe('pending');
  });

  // Each version has its value under the default, and under the other reading.
  const releases = fc
    .tuple(fc.nat(2), fc.constantFrom(0, 1, 2, 9, 10, 11, 20, 95, 100))
    .map(([major, minor]) => ({
      text: `${major}.${minor}`,
      plain: BigInt(major + String(minor).padEnd(3, '0')),
      other: BigInt(major * 1000 + minor),
    }));
  const epochs = fc
    .tuple(fc.bigInt(0n, 6n), fc.constantFrom(1n, 1000n, 10n ** 6n, 10n ** 9n))
    .map(([step, unit]) => {
      const plain = (1775206800n + step) * unit;
      return { text: String(plain), plain, other: step };
    });
  const hex = fc.stringMatching(/^[12][012e]?[012]$/).map((text) => ({
    text,
    plain: BigInt(Number(text)),
    other: BigInt(`0x${text}`),
  }));
  const inDoubt = (a, b) => order(a.plain, b.plain) !== order(a.other, b.other);

  test.each([
    ['release numbers', releases],
    ['epoch times', epochs],
    ['hex', hex],
  ])('every waiting message, and all the rest of its batch: %s', { timeout: 60_000 }, async (_, versions) => {
    const broker = await paused();
    let entity = 0;
    await forAllAsync(
      [fc.array(fc.tuple(versions, fc.boolean()), { maxLength: 7, size: 'max' })],
      async (all) => {
        const items = (key) =>
          all.map(([{ text }, isDelayed]) => ({
            destination: 'crm',
            body: 'body',
            entity: key,
            version: text,
            partial: true,
            delayMs: isDelayed ? 1000 : 0,
          }));
        const isRefused = async (batch) =>
          (await broker.sendMany(batch).catch(refusal(['version_mismatch']))) === REFUSED;
        const accepted = [];
        const expected = all.map(([version]) => {
          const clashes = accepted.some((earlier) => inDoubt(version, earlier));
          if (!clashes) accepted.push(version);
          return clashes;
        });
        const batches = [items(entity++), ...items(entity++).map((item) => [item])];
        expect(await Promise.all(batches.map(isRefused))).toEqual([expected.includes(true), ...expected]);
      },
    );
  });
});

describe('a number that may have lost digits', () => {
  const rounded = ['20260304101500.1234567', '20260304101500.1004567', '9007199254740993'];

  test.each(rounded)(
    '%s is refused as a number, wherever it is taken from, and exact as text',
    async (digits) => {
      const json = `{"n":${digits}}`;
      for (const [field, other] of [
        ['version', { entity: 'x' }],
        ['entity', {}],
      ] as const) {
        const expectRefused = (...given: Parameters<typeof submit>) =>
          expectRefusal(submit(...given), `invalid_${field}`, /Give it as text/);
        await expectRefused({}, 'body', { ...other, [field]: Number(digits) });
        await expectRefused({ [field]: 'n' }, JSON.parse(json), other);
        await expectRefused({ [field]: (body) => JSON.parse(body).n }, json, other);
        expect((await submit({ [field]: 'n' }, json, other))[field]).toBe(digits);
      }
    },
  );

  test.each(['1.23457E+11', '1.2345678901234568e+21', '1.2345678901234568E18'])(
    '%s is no entity, since many became that',
    (digits) => expectRefusal(submit({ entity: 'id' }, `{"id":${digits}}`), 'invalid_entity', /rounded/),
  );

  test('is none that is written with 15 digits and thousandths, or as epoch microseconds', () => {
    const short = fc.stringMatching(/^(?:[1-9]\d{0,11}\.\d{0,2}|0\.[1-9]\d{0,13}|1\d{9}\.\d{0,5})[1-9]$/);
    forAll([short], (text) => expect(versionText(Number(text))).toBe(text));
  });

  test("is no clock's reading in seconds or milliseconds, which was a double from the start", () => {
    forAll([fc.double({ min: 1.7e9, max: 2e9, noNaN: true }), fc.constantFrom(1, 1000)], (seconds, unit) => {
      expect(versionText(seconds * unit)).toBe(String(seconds * unit));
    });
  });

  test("is none under versionFormat 'decimal', which the refusal names", () => {
    expect(() => versionText(20260304101500.125)).toThrow(/versionFormat: 'decimal'/);
    expect(versionText(20260304101500.125, 'decimal')).toBe('20260304101500.125');
  });

  test('is, as an entity, any that shares its double with the next decimal of its length', () => {
    forAll([fc.double({ min: 1, max: 1e15, noNaN: true, noInteger: true })], (value) => {
      const text = orRefused(['invalid_entity'], () => entityText(value));
      const [whole, fraction] = String(value).split('.');
      const next = [-1n, 1n].map((step) => Number(`${BigInt(whole + fraction) + step}e-${fraction.length}`));
      expect(text === REFUSED || !next.includes(value)).toBe(true);
    });
  });
});
