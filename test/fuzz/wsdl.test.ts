import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Reply } from '../../src/model/reply.js';
import { chooseOperation } from '../../src/transports/soap/wsdl/choose.js';
import { loadDocuments } from '../../src/transports/soap/wsdl/documents.js';
import { listOperations } from '../../src/transports/soap/wsdl/operations.js';
import { tempFolder } from '../support/broker.js';
import { XML_TOKENS } from './documents.js';
import { forAllAsync, mutated, REFUSED, refusal } from './fuzz.js';

const orders = readFileSync(new URL('../fixtures/wsdl/orders.wsdl', import.meta.url), 'utf8');
const url = new URL('http://127.0.0.1/orders?wsdl');

/** Every address serves the same text, so nothing is fetched. */
const operationsIn = async (text) =>
  listOperations(await loadDocuments(url, async () => new Reply(200, {}, Buffer.from(text))));
const adding = (xml) => orders.replace('<types>', `${xml}<types>`);
const times = (length, each) => Array.from({ length }, (_, index) => each(index)).join('');

/** Still well-formed, with references that dangle or go round, and elements out of place. */
const rewired = (() => {
  const pieces = orders.split(/((?<=\b(?:name|type|element|message|binding|URI|style)=)"[^"]*"|<[^<>]*\/>)/);
  const places = pieces.map((_, index) => index).filter((index) => index % 2);
  const swap = fc.tuple(fc.constantFrom(...places), fc.constantFrom(...places));
  return fc.array(swap, { minLength: 1, maxLength: 8 }).map((swaps) => {
    const result = [...pieces];
    for (const [to, from] of swaps) {
      const blank = pieces[to].startsWith('"') ? '""' : '';
      result[to] = pieces[to][0] === pieces[from][0] ? pieces[from] : blank;
    }
    return result.join('');
  });
})();

test('a mangled WSDL is refused, or describes the operation that was asked for', () =>
  forAllAsync(
    [
      fc.oneof(
        rewired,
        mutated(fc.constant(orders), XML_TOKENS).filter((text) => text.trim()),
      ),
    ],
    async (text) => {
      const operation = await operationsIn(text)
        .then((all) => chooseOperation(url, all, { operation: 'maintain' }))
        .catch(refusal(['invalid_wsdl']));
      if (operation !== REFUSED)
        expect(operation).toMatchObject({
          name: 'maintain',
          soapVersion: expect.stringMatching(/^1\.[12]$/),
          action: expect.any(String),
        });
    },
  ));

test.each([
  [
    'a chain of thousands of policies',
    adding(
      times(5000, (n) => `<wsp:Policy wsu:Id="p${n}"><wsp:PolicyReference URI="#p${n + 1}"/></wsp:Policy>`),
    ).replace('#repeatable', '#p0'),
  ],
  [
    'a million operations over its ports',
    adding(
      `<binding name="B" type="o:Orders"><s11:binding/>${'<operation/>'.repeat(1000)}</binding><service>${'<port binding="o:B"/>'.repeat(1000)}</service>`,
    ),
  ],
])('a WSDL with %s is refused', async (_, text) => {
  await expect(operationsIn(text)).rejects.toMatchObject({ code: 'invalid_wsdl' });
});

test('an import with a broken escape in its path is refused', async () => {
  const file = join(tempFolder(), 'orders.wsdl');
  writeFileSync(file, adding('<import location="100%.wsdl"/>'));
  await expect(loadDocuments(pathToFileURL(file), undefined)).rejects.toMatchObject({ code: 'invalid_wsdl' });
});
