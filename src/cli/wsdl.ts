import { printable } from '../model/words.js';
import { toAddress } from '../transports/http/address.js';
import { Endpoint } from '../transports/http/endpoint.js';
import { sampleOf } from '../transports/soap/typed/sample.js';
import { typescriptOf } from '../transports/soap/typed/typescript.js';
import { chooseOperation } from '../transports/soap/wsdl/choose.js';
import { invalidWsdl, loadDocuments, locate } from '../transports/soap/wsdl/documents.js';
import { listOperations, type WsdlOperation } from '../transports/soap/wsdl/operations.js';
import { table } from './table.js';
import { jsonLine, print } from './terminal.js';

interface Flags {
  json?: boolean;
  types?: boolean;
  port?: string;
}

export async function wsdl(
  source: string,
  operation: string | undefined,
  { json, types, port }: Flags,
): Promise<void> {
  const url = locate(source);
  const endpoint = new Endpoint({});
  const documents = await loadDocuments(url, ({ href }) => endpoint.get(toAddress(href), false)).finally(() =>
    endpoint.close(),
  );
  const operations = listOperations(documents);
  if (operations.length === 0) throw invalidWsdl(url, 'has no SOAP operations');

  if (operation !== undefined || types) {
    const chosen = chooseOperation(url, operations, { operation, port });
    const text = types
      ? typescriptOf(chosen)
      : JSON.stringify(sampleOf(chosen.request()), undefined, json ? 0 : 2);
    // The escapes that `printable` writes are valid in both JSON and TypeScript.
    await print(text.split('\n').map(printable).join('\n'));
    return;
  }

  const rows = operations.map((each) => [
    each.name,
    each.port,
    each.soapVersion,
    notes(each),
    each.action,
    each.address,
  ]);
  const heads = ['OPERATION', 'PORT', 'SOAP', 'KIND', 'ACTION', 'ADDRESS'];
  await print(json ? operations.map(jsonLine).join('\n') : table(heads, rows));
}

function notes({ oneWay, idempotent, reliableMessaging }: WsdlOperation): string {
  const all = [
    oneWay ? 'one-way' : 'request-response',
    idempotent && 'idempotent',
    reliableMessaging && 'needs WS-RM (refused)',
  ];
  return all.filter(Boolean).join(', ');
}
