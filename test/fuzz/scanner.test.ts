import fc from 'fast-check';
import { expect, test } from 'vitest';
import { finishNow, STEP_LENGTH } from '../../src/model/work.js';
import { parseTreeInSteps } from '../../src/xml/tree.js';
import { plain, treeOf, XML_TOKENS, xml } from './documents.js';
import { forAll, madeOf, mutated, orRefused, REFUSED } from './fuzz.js';

const TOKENS = [
  ...XML_TOKENS.filter((token) => !token.includes('DOCTYPE')),
  ...'<>/&;:="\' \t\r\n-?!]\x01\uFFFE×·😀',
  ...[
    '<!--',
    '-->',
    '<![CDATA[',
    ']]>',
    '<?p ',
    '?>',
    '<?xml version="1.0"?>',
    '&#0;',
    '&#xD800;',
    '&#x1F600;',
  ],
  ...[' xmlns:q="urn:p"', ' q:x="1"', ' p:x="1"', ' xmlns:p=""', ' xmlns=""', ' xmlns:xml="u"', ' xml:x=""'],
];

/** Where saxes takes what the specifications forbid: a local name that cannot begin a name, and `<?p?x?>`. */
const SAXES_IS_LAX = /:[\d.·-]|<\?[^\s?]+\?(?!>)/;
/** Where we take what they forbid. */
const LATE_DECLARATION = /^\s+<\?xml\s/;

function expectAgreement(text) {
  let expected: unknown = REFUSED;
  try {
    expected = treeOf(text);
  } catch {}
  const found = orRefused(['invalid_body'], () => plain(finishNow(parseTreeInSteps(text, 'declared'))));
  if (found === REFUSED ? !SAXES_IS_LAX.test(text) : !LATE_DECLARATION.test(text))
    expect(found).toEqual(expected);
}

test('a document is refused or read exactly as a conforming parser does it', () =>
  forAll([fc.oneof(xml, mutated(xml, TOKENS))], (text) => expectAgreement(text.toWellFormed())));

test('a document that is cut short anywhere is refused', () =>
  forAll([xml, fc.nat()], (text, cut) => {
    const read = () => finishNow(parseTreeInSteps(text.slice(0, cut % text.length), 'any'));
    expect(orRefused(['invalid_body'], read)).toBe(REFUSED);
  }));

test('long data reads the same wherever a step ends in it', () =>
  forAll(
    [
      fc.constantFrom(['<a>', '</a>'], ['<a b="', '"/>'], ['<a><![CDATA[', ']]></a>']),
      fc.nat(12),
      madeOf(['&amp;', '&#x1F600;', '&', '\r\n', '\r', ']', ']]>', '>', '😀'], 6),
    ],
    ([before, after], short, data) =>
      expectAgreement(before + 'x'.repeat(STEP_LENGTH - short) + data + after),
  ));
