import { expect, test } from 'vitest';
import { sealBytes, sealText, unsealBytes, unsealText } from '../../src/store/level/checksum.js';

test.each(['', '{"name":"Zoë 🙂"}'])('%j comes back from its seal, as text and as bytes', (text) => {
  expect(unsealText('key', sealText('key', text))).toBe(text);
  expect(unsealBytes('key', sealBytes('key', [Buffer.from(text)]))).toEqual(Buffer.from(text));
});

test('every flipped bit is noticed', () => {
  const sealed = sealBytes('key', [Buffer.from('{"name":"Zoë"}')]);
  for (let bit = 0; bit < sealed.length * 8; bit++) {
    const flipped = Buffer.from(sealed);
    flipped[bit >> 3] ^= 1 << (bit & 7);
    expect(unsealBytes('key', flipped)).toBeUndefined();
    expect(unsealText('key', flipped.toString())).toBeUndefined();
  }
});

test('a value that is cut short is noticed', () => {
  const sealed = sealText('key', 'some text');
  for (let length = 0; length < sealed.length; length++) {
    expect(unsealText('key', sealed.slice(0, length))).toBeUndefined();
    expect(unsealBytes('key', Buffer.from(sealed.slice(0, length)))).toBeUndefined();
  }
});

test('a value under another key is noticed', () => {
  expect(unsealText('b', sealText('a', 'text'))).toBeUndefined();
  expect(unsealBytes('b', sealBytes('a', [Buffer.from('bytes')]))).toBeUndefined();
});
