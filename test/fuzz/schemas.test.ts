import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadDocuments } from '../../src/transports/soap/wsdl/documents.js';
import { listOperations } from '../../src/transports/soap/wsdl/operations.js';
import { validatorOf, written } from '../soap/libxml2.js';
import { elementsOf } from '../soap/service.js';
import { wsdlText } from '../soap/shop-wsdl.js';
import { forAllAsync } from './fuzz.js';
import { randomCase } from './schemas.js';

const WSDL = wsdlText({
  types: '<x:schema><x:import namespace="urn:a" schemaLocation="a.xsd"/></x:schema>',
  parts: '<part name="p" element="a:root" xmlns:a="urn:a"/>',
});

/** Among a list's values, which are all objects here, `null` is a turn without one. */
function itemsOf(value) {
  const items = [value].flat(Number.POSITIVE_INFINITY);
  return items.some((item) => item?.constructor === Object) ? items.filter((item) => item !== null) : items;
}

/** The names of the elements that a value stands for. */
function namesIn(value) {
  if (value?.constructor !== Object) return [];
  return Object.entries(value)
    .filter(([key]) => !/^[@#]/.test(key))
    .flatMap(([key, each]) => itemsOf(each).flatMap((item) => [key, ...namesIn(item)]));
}

test(
  'whatever the schema, an object becomes a document that is valid and lacks nothing',
  { timeout: 120_000 },
  () =>
    forAllAsync([fc.noShrink(fc.noBias(fc.infiniteStream(fc.nat())))], async (numbers) => {
      const { schemas, object } = randomCase((limit) => numbers.next().value % limit);
      const fetch = async ({ pathname }) => ({ status: 200, text: () => schemas[pathname.slice(1)] ?? WSDL });
      const [operation] = listOperations(await loadDocuments(new URL('http://shop.test/wsdl'), fetch));
      const xml = written(object, operation.request());
      const validator = validatorOf(schemas);
      expect(validator.errorsIn(xml), `${Object.values(schemas).join('\n')}\n${xml}`).toEqual([]);
      validator.dispose();
      expect(
        elementsOf(xml)
          .map(({ local }) => local)
          .sort(),
      ).toEqual(namesIn({ root: object }).sort());
    }),
);
