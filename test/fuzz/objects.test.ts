import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonText, toPayload } from '../../src/model/payload.js';
import { finishNow } from '../../src/model/work.js';
import { admitBody } from '../../src/transports/soap/admit.js';
import { xmlOf } from '../../src/transports/soap/body.js';
import { toValue } from '../../src/xml/to-object.js';
import { parseTree } from '../../src/xml/tree.js';
import { jsonNumber, plain, treeOf, XML_TOKENS, xml } from './documents.js';
import { forAll, madeOf, mutated, orRefused, REFUSED } from './fuzz.js';

const text = madeOf([...'<>&"\' \r\n\t0é😀', ']]>', '&amp;', '$&', 'x'.repeat(40)]);

const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, text, fc.constant(null), tie('object')),
  object: fc
    .array(
      fc.oneof(
        fc.tuple(
          fc.constantFrom('a', 'Größe', 'ชื่อ', '__proto__', 'constructor'),
          fc.oneof(tie('value'), fc.array(tie('value'), { minLength: 2, maxLength: 3 })),
        ),
        fc.tuple(fc.constantFrom('@id', '@__proto__'), text),
      ),
      { minLength: 1, maxLength: 3 },
    )
    .map(Object.fromEntries),
}));

test('an object comes back from XML as it went in', () =>
  forAll([value], (value) => {
    const written = finishNow(xmlOf(toPayload({ root: value }), undefined));
    expect(treeOf(written).local).toBe('root');
    expect(toValue(parseTree(written))).toEqual(value);
  }));

test('a JSON number becomes XML digit for digit, and loses its exponent', () =>
  forAll([jsonNumber, text], (number, text) => {
    const body = new JsonText(Buffer.from(`{"a":{"text":${JSON.stringify(text)},"n":${number}}}`));
    const { n, ...rest } = toValue(parseTree(finishNow(xmlOf(toPayload(body), undefined))));
    expect(rest).toEqual({ text });
    const [, exponent] = number.split(/e/i);
    if (exponent === undefined || Math.abs(exponent) > 400) expect(n).toBe(number);
    else expect([Number(n), /^-?(0|[1-9]\d*)(\.\d+)?$/.test(n)]).toEqual([Number(number), true]);
  }));

test('any object is refused at send, or becomes well-formed XML', () => {
  const key = fc.oneof(
    madeOf([...'a1:@ <-µ×é', 'xml', 'xmlns'], 3),
    fc.constantFrom('#text', '@xmlns', '@xmlns:a', 'a', 'a:a', '@a:a'),
  );
  const values = [text, fc.constantFrom(null, 1, '\0', '\uFFFF', 'http://www.w3.org/2000/xmlns/')];
  forAll([fc.object({ key, values, maxKeys: 2, maxDepth: 2 })], (content) => {
    const body = { root: content };
    const payload = orRefused(['invalid_body'], () =>
      finishNow(admitBody(toPayload(body), body, { addressing: '1.0' })),
    );
    if (payload !== REFUSED) expect(treeOf(finishNow(xmlOf(payload, undefined))).local).toBe('root');
  });
});

test('the tree of a well-formed document is the one that a conforming parser sees', () =>
  forAll(
    [
      fc.oneof(
        xml,
        mutated(
          xml,
          XML_TOKENS.filter((token) => !token.includes('DOCTYPE')),
        ),
      ),
    ],
    (text) => {
      let expected: unknown;
      try {
        expected = treeOf(text.toWellFormed());
      } catch {
        return;
      }
      expect(plain(parseTree(text.toWellFormed()))).toEqual(expected);
    },
  ));
