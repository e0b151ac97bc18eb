import { describe, expect, test } from 'vitest';
import { checkJson } from '../../src/input/json.js';
import { decodeText, decodeTextInSteps, encodeInSteps } from '../../src/model/text.js';
import { finishNow, STEP_LENGTH } from '../../src/model/work.js';
import { scanXml, scanXmlInSteps } from '../../src/xml/scan.js';
import { toValue } from '../../src/xml/to-object.js';
import { parseTree } from '../../src/xml/tree.js';
import { stepsOf } from '../support/slices.js';

const STEPS = 20;
const fill = (piece) => piece.repeat((STEPS * STEP_LENGTH) / piece.length);
const many = (piece) =>
  Array.from({ length: (STEPS * STEP_LENGTH) / 16 }, (_, n) => piece(10_000 + n)).join('');

describe('a long document is read in steps:', () => {
  test.each(
    Object.entries({
      elements: `<a>${fill('<b/>')}</a>`,
      text: `<a>${fill('x')}</a>`,
      entities: `<a>${fill('&lt;')}</a>`,
      'a value': `<a b="${fill('\n')}"/>`,
      attributes: `<a${many((n) => ` attrib${n}=""`)}/>`,
      namespaces: `<a${many((n) => ` xmlns:p${n}="u"`)}/>`,
      CDATA: `<a><![CDATA[${fill(']')}]]></a>`,
      'a comment': `<a/><!--${fill('-x')}-->`,
    }),
  )('XML of %s', (_, xml) => expect(stepsOf(scanXmlInSteps(xml, 'declared', {}))).toBeGreaterThan(STEPS - 5));

  test.each(
    Object.entries({
      items: `[${fill('1,')}1]`,
      escapes: `"${fill('\\n')}"`,
      'a name': `{"${fill('\\n')}":1}`,
    }),
  )('JSON of %s', (_, json) => expect(stepsOf(checkJson(json))).toBeGreaterThan(STEPS - 5));
});

test('a short document takes one step', () => {
  expect(stepsOf(scanXmlInSteps('<a b="c">d<!-- e --></a>', 'declared', {}))).toBe(0);
});

test('text is decoded and encoded alike wherever a step ends', () => {
  for (const lead of ['', 'x', 'xx', 'xxx']) {
    const text = lead + fill('😀');
    expect(finishNow(encodeInSteps(text)).equals(Buffer.from(text))).toBe(true);
    for (const encoding of ['utf8', 'utf16le'])
      expect(finishNow(decodeTextInSteps(Buffer.from(`\uFEFF${text}`, encoding))) === text).toBe(true);
  }
  const bytes = Buffer.from(`x${fill('\x91\xe5')}`, 'latin1');
  const type = 'text/xml; charset=shift_jis';
  expect(finishNow(decodeTextInSteps(bytes, type)) === decodeText(bytes, type)).toBe(true);
});

test.each([
  ['<a>\n<b></a>', 'line 2, column 7: unexpected close tag </a>, in <b>'],
  ['<a>Smith & Sons</a>', 'line 1, column 10: undefined entity, or a bare "&"'],
  ['<a>\x1b</a>', 'line 1, column 4: the character U+001B is not allowed here'],
  ['<a b="1"', 'line 1, column 8: unexpected end'],
  ['<a><b xmlns:p="u"/><p:c/></a>', 'unbound namespace prefix: "p"'],
  ['<a xmlns:p="u" xmlns:q="u" p:x="" q:x=""/>', 'duplicate attribute: q:x'],
  [`<a xmlns="${'u'.repeat(8193)}"/>`, 'a namespace of more than 8192 characters'],
])('a refusal names its cause (%#)', (xml, words) => {
  expect(() => scanXml(xml, 'declared', {})).toThrow(words);
});

test('a tree is read despite a DOCTYPE, an unknown entity and a stray character, but not if it is cut short', () => {
  const xml = '<!DOCTYPE a [<!ELEMENT a ANY>]><a><p:b>&nbsp;\x1b&#1;&lt;</p:b></a>';
  expect(toValue(parseTree(xml))).toEqual({ b: '&nbsp;\x1b\x01<' });
  expect(() => parseTree(xml.slice(0, -4))).toThrow(SyntaxError);
});
