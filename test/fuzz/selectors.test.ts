import fc from 'fast-check';
import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { checkJson, selectInJson, selectInValue } from '../../src/input/json.js';
import { NOT_A_VALUE } from '../../src/input/path.js';
import { submit } from '../../src/input/submission.js';
import { selectInXml } from '../../src/input/xml.js';
import { RawBody } from '../../src/model/payload.js';
import { finishNow } from '../../src/model/work.js';
import { SOAP } from '../../src/xml/namespaces.js';
import { JSON_TOKENS, json, jsonNumber, treeOf, XML_TOKENS, xml } from './documents.js';
import { forAll, mutated, orRefused, REFUSED } from './fuzz.js';

const path = fc.array(fc.constantFrom('a', 'b', '__proto__'), { minLength: 1, maxLength: 2 });

function succeeds(run) {
  try {
    run();
    return true;
  } catch {
    return false;
  }
}

test('JSON text is accepted exactly when JSON.parse accepts it', () =>
  forAll([fc.oneof(json, mutated(json, JSON_TOKENS), mutated(json, JSON_TOKENS))], (text) =>
    expect(orRefused(['invalid_body'], () => finishNow(checkJson(text))) !== REFUSED).toBe(
      succeeds(() => JSON.parse(text)),
    ),
  ));

test('a path finds in JSON text what it finds in the parsed value', () =>
  forAll([json, path], (text, path) => {
    const expected = selectInValue(JSON.parse(text), path);
    const [found] = finishNow(selectInJson(text, [path]));
    expect(found.map((each, index) => (typeof expected[index] === 'number' ? Number(each) : each))).toEqual(
      expected,
    );
  }));

test('a JSON number is selected digit for digit', () =>
  forAll([jsonNumber, json], (number, other) =>
    expect(finishNow(selectInJson(`{"x":${other},"id":${number}}`, [['id']]))).toEqual([[number]]),
  ));

test('a path finds in XML what a walk of its tree finds, inside an envelope too', () =>
  forAll([xml, path, fc.boolean()], (text, names, isAttribute) => {
    const elements = names.reduce(
      (found, name) => found.flatMap(({ children }) => children.filter(({ local }) => local === name)),
      [treeOf(text)],
    );
    const expected = isAttribute
      ? elements.flatMap(({ attributes }) =>
          attributes.filter(([name]) => name === 'p:k').map(([, value]) => value.trim()),
        )
      : elements.map(({ children, text }) => (children.length > 0 ? NOT_A_VALUE : text.trim()));
    const envelope = `<s:Envelope xmlns:s="${SOAP['1.1']}"><s:Header><a><a>0</a></a></s:Header><s:Body>${text}</s:Body></s:Envelope>`;
    for (const body of [text, envelope])
      expect(finishNow(selectInXml(body, [isAttribute ? [...names, '@k'] : names], 'declared'))).toEqual([
        expected,
      ]);
  }));

test('mangled XML is accepted exactly when it is well-formed and has no DOCTYPE', () =>
  forAll([mutated(xml, XML_TOKENS), path], (text, path) =>
    expect(
      orRefused(['invalid_body'], () => finishNow(selectInXml(text, [path], 'declared'))) !== REFUSED,
    ).toBe(text.isWellFormed() && succeeds(() => treeOf(text)) && !text.startsWith('<!DOCTYPE')),
  ));

test('any bytes under any content type give an entity, or a coded refusal', () => {
  const destination = handler(() => {}, { entity: 'a' });
  const bytes = fc.oneof(
    fc.uint8Array(),
    fc
      .tuple(
        fc.oneof(json, xml, mutated(json, JSON_TOKENS), mutated(xml, XML_TOKENS)),
        fc.constantFrom('utf8', 'utf8', 'utf16le', 'latin1'),
      )
      .map(([text, encoding]) => Buffer.from(text, encoding)),
  );
  const type = fc.tuple(
    fc.constantFrom('', 'application/json', 'text/xml'),
    fc.constantFrom('', '; charset=utf-16', ';charset=iso-2022-kr', ';charset=x', '\r\nx: y'),
  );
  forAll([bytes, type], (bytes, type) => {
    const sent = orRefused(['invalid_body', 'invalid_entity', 'invalid_header', 'selector_failed'], () =>
      submit('crm', destination, new RawBody(bytes, type.join('')), {}, 0),
    );
    if (sent !== REFUSED)
      expect(sent).toMatchObject({
        entity: expect.stringMatching(/[\s\S]/),
        payload: { bytes, contentType: expect.not.stringContaining('\n') },
      });
  });
});

test('a value that is too deep to select from, or writes as nothing, gets a coded refusal', () => {
  const send = (body) => () =>
    submit(
      'crm',
      handler(() => {}, { entity: 'a' }),
      body,
      {},
      0,
    );
  expect(orRefused(['limit_exceeded'], send(JSON.parse('['.repeat(2500) + ']'.repeat(2500))))).toBe(REFUSED);
  expect(orRefused(['invalid_body'], send({ toJSON() {} }))).toBe(REFUSED);
});
