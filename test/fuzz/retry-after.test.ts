import fc from 'fast-check';
import { expect, test } from 'vitest';
import { retryAfterMs } from '../../src/engine/message/retry-after.js';
import { DAY } from '../support/steps.js';
import { forAll, mutated } from './fuzz.js';

const NOW = Date.UTC(2027, 0, 1);
const seconds = fc.integer({ min: -1e5, max: 2e5 });
const expected = (wait) => (wait > 0 ? Math.min(wait * 1000, DAY) : undefined);

/** The three forms of an HTTP date. */
function datesAfter(wait) {
  const date = new Date(NOW + wait * 1000);
  const [weekday, day, month, year, time] = date.toUTCString().split(/,? /);
  const longDay = ['Sun', 'Mon', 'Tues', 'Wednes', 'Thurs', 'Fri', 'Satur'][date.getUTCDay()];
  return [
    date.toUTCString(),
    `${longDay}day, ${day}-${month}-${year.slice(2)} ${time} GMT`,
    `${weekday} ${month} ${day.replace(/^0/, ' ')} ${time} ${year}`,
  ];
}

test('seconds and each form of date ask for the same wait', () =>
  forAll([seconds], (wait) => {
    for (const header of [String(wait), ...datesAfter(wait)])
      expect(retryAfterMs(header, NOW)).toBe(expected(wait));
  }));

test('a mangled header asks for nothing, or for a whole wait within the cap', () => {
  const valid = fc.tuple(seconds, fc.nat(3)).map(([wait, form]) => datesAfter(wait)[form] ?? String(wait));
  forAll([mutated(valid, [...'09-+:,.e( \n', 'GMT'])], (header) => {
    const wait = retryAfterMs(header, NOW) ?? 1;
    expect(Number.isInteger(wait) && wait > 0 && wait <= DAY).toBe(true);
  });
});
