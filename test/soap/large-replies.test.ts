import { expect, test } from 'vitest';
import { Reply } from '../../src/model/reply.js';
import { finishNow, STEP_LENGTH } from '../../src/model/work.js';
import { readCallback } from '../../src/transports/callback.js';
import { read } from '../../src/transports/soap/reading.js';
import { replaceStrays } from '../../src/xml/stray-characters.js';
import { stepsOf } from '../support/slices.js';
import { envelope } from './service.js';

const STEPS = 40;
const ITEMS = '<a/>'.repeat((STEPS * STEP_LENGTH) / 4);
const replyOf = (text, type = 'text/xml') => new Reply(200, { 'content-type': type }, Buffer.from(text));

test('a large reply is read in steps, and a small one at once', () => {
  expect(stepsOf(read(replyOf(envelope(`<result>${ITEMS}</result>`))))).toBeGreaterThan(STEPS);
  expect(stepsOf(read(replyOf(envelope('<result/>'))))).toBe(0);
});

test.each([
  [
    'a fault',
    envelope(
      `<e:Fault><faultcode>X</faultcode><faultstring>No.</faultstring><detail>${ITEMS}</detail></e:Fault>`,
    ),
  ],
  [
    'a problem',
    JSON.stringify({ items: ITEMS.split('/'), code: 'X', detail: 'No.' }),
    'application/problem+json',
  ],
])('a large callback with %s is read in steps, and keeps its code and reason', (_, text, type) => {
  const reading = () =>
    readCallback({ reply: replyOf(text, type), rejected: false }, 'key', { requiresXml: false });
  expect(stepsOf(reading())).toBeGreaterThan(STEPS);
  expect(finishNow(reading())).toMatchObject({ kind: 'rejected', code: 'X', reason: 'No.' });
});

test('stray characters are replaced for the relay, however many, and nothing else is', () => {
  const many = (piece) => `<a>${piece.repeat(100)}</a>`;
  const sound = 'x&#10;&#xE4;x<![CDATA[&#1;]]>';
  expect(finishNow(replaceStrays(`${many(`${sound}\x01&#2;&#xD83D;&#xDE00;`)}\0`))).toBe(
    many(`${sound}\uFFFD\uFFFD&#128512;`),
  );
});
