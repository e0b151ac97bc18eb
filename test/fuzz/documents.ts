import fc from 'fast-check';
import { SaxesParser } from 'saxes';
import { madeOf } from './fuzz.js';

// JSON and XML in every spelling that a parser might trip on.

export const JSON_TOKENS = [
  ...'{}[]",:\\-+.eE0 \n\t\v\0\u00a0\u2028\'',
  '//',
  '/**/',
  'null',
  '\\u12',
  '\ud800',
];

const space = fc.constantFrom('', '', ' ', '\r\n\t');
export const jsonNumber = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,5})?([eE][+-]?\d{1,3})?$/);
const jsonString = madeOf([
  'a',
  'é',
  '😀',
  '\\"',
  '\\\\',
  '\\n',
  '\\u0041',
  '\\/',
  ':1.0',
  ']',
  '}',
  ' ',
]).map((text) => `"${text}"`);

export const { json } = fc.letrec((tie) => ({
  json: fc
    .tuple(
      space,
      fc.oneof({ maxDepth: 4 }, tie('literal'), tie('object'), tie('object'), tie('array')),
      space,
    )
    .map((parts) => parts.join('')),
  literal: fc.oneof(jsonNumber, jsonString, fc.constantFrom('true', 'false', 'null')),
  array: fc.array(tie('json'), { maxLength: 3 }).map((items) => `[${items}]`),
  object: fc
    .uniqueArray(fc.tuple(fc.constantFrom('a', '\\u0062', '__proto__', ''), tie('json')), {
      selector: ([name]) => name,
    })
    .map((fields) => `{${fields.map(([name, value]) => `"${name}":${value}`)}}`),
}));

export const XML_TOKENS = [
  ...'<>/&;"\'=: \r\0\ud800',
  '<!--',
  '-->',
  '<![CDATA[',
  ']]>',
  '<?',
  '?>',
  '&#0;',
  '&#x110000;',
  '&x;',
  '<a>',
  '</a>',
  '<!DOCTYPE a>',
  ' xmlns=""',
  ' xmlns:p=""',
  'q:',
];

const PLAIN = [
  'x',
  '007',
  ' ',
  '\n',
  '\r\n',
  '\t',
  'é',
  '😀',
  '>',
  "'",
  '$&amp;',
  '&lt;',
  '&#38;lt;',
  '&#x1F600;',
  '&#13;',
  'y'.repeat(40),
];
const MARKUP = [
  '"',
  '<![CDATA[<a>&amp;]]]>',
  `<![CDATA[>${'&'.repeat(40)}<]]>`,
  '<![CDATA[]]>',
  '<!-- <a> " -->',
  '<?pi <a> ?>',
  "<?pi it's?>",
];
export const xmlText = madeOf([...PLAIN, ...MARKUP], 4);

const attributes = fc
  .uniqueArray(fc.tuple(fc.constantFrom('id', 'p:k', '__proto__'), madeOf(PLAIN, 3)), {
    selector: ([name]) => name,
  })
  .map((all) => all.map(([name, value]) => ` ${name}="${value}"`).join(''));

const { element } = fc.letrec((tie) => ({
  element: fc
    .tuple(
      fc.constantFrom('a', 'b', 'p:a', 'constructor', '__proto__'),
      attributes,
      fc.array(fc.oneof({ maxDepth: 3 }, xmlText, tie('element')), { maxLength: 3 }),
    )
    .map(([name, attributes, content]) =>
      content.length > 0
        ? `<${name}${attributes}>${content.join('')}</${name}\n>`
        : `<${name}${attributes}/>`,
    ),
}));

export const xmlContent = fc
  .array(fc.oneof(xmlText, element), { maxLength: 3 })
  .map((parts) => parts.join(''));
export const xml = xmlContent.map((content) => `<root xmlns:p="urn:p">${content}</root>`);

/** The oracle: a tree straight from a conforming parser. It throws unless the text is well-formed. */
export function treeOf(text) {
  const parser = new SaxesParser({ xmlns: true });
  const open = [{ children: [], text: '' }];
  const addText = (content) => {
    open.at(-1).text += content;
  };
  parser.on('opentag', ({ uri, local, attributes }) => {
    const own = Object.values(attributes).filter(({ name }) => !/^xmlns(:|$)/.test(name));
    const node = {
      uri,
      local,
      attributes: own.map(({ name, value }) => [name, value]),
      children: [],
      text: '',
    };
    open.at(-1).children.push(node);
    open.push(node);
  });
  parser.on('closetag', () => open.pop());
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.write(text).close();
  return open[0].children[0];
}

/** One of our own trees, in the oracle's form. */
export const plain = ({ uri, local, attributes, children, text }) => ({
  uri,
  local,
  attributes: [...attributes],
  children: children.map(plain),
  text,
});
