import fc from 'fast-check';
import { expect, test } from 'vitest';
import { finishNow } from '../../src/model/work.js';
import { parseBatch } from '../../src/server/batch.js';
import { JSON_TOKENS, json, jsonNumber } from './documents.js';
import { forAll, mutated, orRefused, REFUSED } from './fuzz.js';

const items = fc.array(fc.record({ body: json, version: jsonNumber }), { maxLength: 3 });
const textOf = (items) =>
  `[${items.map(({ body, version }) => ` {"body":${body},"destination":"crm","version":${version},"at":null}`)}]`;
const sourceOf = (body) => (typeof body === 'string' ? body : String(body.bytes));

test("a batch's bodies and versions keep their text", () =>
  forAll([items], (items) =>
    expect(
      finishNow(parseBatch(textOf(items))).map(({ body, version }) => [sourceOf(body), version]),
    ).toEqual(
      items.map(({ body, version }) => [
        body.trim().startsWith('"') ? JSON.parse(body) : body.trim(),
        version,
      ]),
    ),
  ));

test('a mangled batch is refused, or holds the bodies that JSON.parse sees', () =>
  // A batch is decoded from UTF-8, so it holds no half of a surrogate pair.
  forAll([mutated(items.map(textOf), JSON_TOKENS).map((text) => text.toWellFormed())], (text) => {
    const batch = orRefused(['invalid_request', 'invalid_option'], () => finishNow(parseBatch(text)));
    if (batch === REFUSED) return;
    expect(batch.map(({ body }) => (typeof body === 'string' ? body : JSON.parse(sourceOf(body))))).toEqual(
      JSON.parse(text).map(({ body }) => body),
    );
  }));
