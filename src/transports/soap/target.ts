import { type Address, addressing, toAddress } from '../http/address.js';
import type { Endpoint } from '../http/endpoint.js';
import type { Delivery } from '../transport.js';
import type { Message, Operation } from './operation.js';
import type { KeyPlacement, SoapSettings } from './options.js';
import { chooseOperation } from './wsdl/choose.js';
import { type Fetch, invalidWsdl, loadDocuments, locate } from './wsdl/documents.js';
import { listOperations } from './wsdl/operations.js';

/** What a destination calls, and how. */
export interface Target {
  operation: Operation;
  /** With a WSDL, the schema by which objects are written as XML. */
  request: Message | undefined;
  locate(delivery: Delivery): Address;
  keyPlacement: KeyPlacement;
}

/** Builds the target from the options, and takes from the WSDL whatever they leave unset. */
export async function findTarget(settings: SoapSettings, fetch: Fetch): Promise<Target> {
  const { wsdl, url, action, soapVersion, oneWay, keyPlacement } = settings;
  const described = wsdl === undefined ? {} : await describe(locate(wsdl), settings, fetch);
  return {
    operation: {
      ...described,
      action: action ?? described.action,
      soapAction: action ?? described.soapAction,
      soapVersion: soapVersion ?? described.soapVersion,
      oneWay: oneWay ?? described.oneWay,
    },
    request: described.request?.(),
    locate: url === undefined ? () => toAddress(described.address as string) : addressing(url),
    keyPlacement: keyPlacement ?? (described.idempotent ? 'sap-body' : 'addressing'),
  };
}

/** Credentials go to the WSDL's own origin, and not to others that it imports from. */
export function wsdlFetcher(endpoint: Endpoint, { wsdl }: SoapSettings): Fetch {
  return (url) => endpoint.get(toAddress(url.href), url.origin === locate(wsdl as string | URL).origin);
}

async function describe(wsdl: URL, settings: SoapSettings, fetch: Fetch): Promise<Operation> {
  const operation = chooseOperation(wsdl, listOperations(await loadDocuments(wsdl, fetch)), settings);
  if (settings.url === undefined && !/^https?:\/\/./i.test(operation.address ?? ''))
    throw invalidWsdl(wsdl, 'gives the operation no HTTP address. Set url');
  return operation;
}
