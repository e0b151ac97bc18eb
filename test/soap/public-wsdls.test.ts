// Real services' WSDLs. They are not ours to copy, so these tests skip unless they lie beside the repository.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { sampleOf } from '../../src/transports/soap/typed/sample.js';
import { loadDocuments } from '../../src/transports/soap/wsdl/documents.js';
import { listOperations } from '../../src/transports/soap/wsdl/operations.js';
import { validatorOfWsdl, written } from './libxml2.js';
import { namesIn, service } from './service.js';

const FOLDER = fileURLToPath(new URL('../../../shared/samples/public/wsdl', import.meta.url));
const isPresent = existsSync(FOLDER);
const requests = isPresent ? JSON.parse(readFileSync(join(FOLDER, 'requests.json'), 'utf8')) : [];
/** NetSuite's is an excerpt, which no validator can compile. */
const whole = [...new Set(requests.map(({ wsdl }) => wsdl))].filter((wsdl) => !wsdl.startsWith('netsuite'));

describe.skipIf(!isPresent)("other projects' WSDLs, which are not in this repository", () => {
  test.each(requests)(
    '$wsdl: $operation has the names that its schema demands',
    async ({ wsdl, operation, body, expected }) => {
      const { requestFor } = await service({ wsdl: join(FOLDER, wsdl), operation });
      expect(namesIn(await requestFor(body), 'Body')).toEqual(expected);
    },
  );

  test.each(whole)("%s: each operation's sample is valid", async (wsdl) => {
    const documents = await loadDocuments(pathToFileURL(join(FOLDER, wsdl)), () => expect.unreachable());
    const validator = validatorOfWsdl(documents);
    const errors = listOperations(documents)
      .filter(({ input }) => input)
      .flatMap(({ name, request }) =>
        validator.errorsIn(written(sampleOf(request()), request())).map((error) => `${name}: ${error}`),
      );
    validator.dispose();
    // Facets are the service's to judge, and a sample does not know them.
    expect(errors.filter((error) => !error.includes('[facet'))).toEqual([]);
  });
});
