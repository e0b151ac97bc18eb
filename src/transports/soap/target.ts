import { LastwordError } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import { addressing, type Locate, messageAddress, toAddress } from '../http/address.js';
import type { Endpoint } from '../http/endpoint.js';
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
  locate: Locate;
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
    locate: url === undefined ? () => messageAddress(described.address as string) : addressing(url),
    keyPlacement: keyPlacement ?? (described.idempotent ? 'sap-body' : 'addressing'),
  };
}

/**
 * Fetches one WSDL and its imports. Credentials go to the WSDL's own origin, and not to others that it imports from.
 * An untrusted server could fill the memory with hundreds of imports, so its documents share one limit.
 */
export function wsdlFetcher(endpoint: Endpoint, { wsdl, network }: SoapSettings): Fetch {
  let room: number = limits.replyBytes;
  return async (url) => {
    const isOwn = url.origin === locate(wsdl as string | URL).origin;
    const reply = await endpoint.get(toAddress(url.href), isOwn, room);
    if (network === 'public') room -= reply.bytes.length;
    return reply;
  };
}

async function describe(wsdl: URL, settings: SoapSettings, fetch: Fetch): Promise<Operation> {
  // Text may be a customer's, while a `URL` object can only come from code.
  if (settings.network === 'public' && wsdl.protocol === 'file:' && typeof settings.wsdl === 'string')
    throw new LastwordError(
      'invalid_wsdl',
      "With network: 'public', a wsdl given as text must start with http:// or https://. Give a file of your own as a URL object, as from pathToFileURL().",
    );
  const operation = chooseOperation(wsdl, listOperations(await loadDocuments(wsdl, fetch)), settings);
  if (settings.url === undefined && !/^https?:\/\/./i.test(operation.address ?? ''))
    throw invalidWsdl(wsdl, 'gives the operation no HTTP address. Set url');
  return operation;
}
