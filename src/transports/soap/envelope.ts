import { encodeInSteps } from '../../model/text.js';
import type { Work } from '../../model/work.js';
import { applyEdits, type Edit, insertion, prepending, removal } from '../../xml/edit.js';
import { addressingHeader, isSapMessageId } from '../../xml/envelope-id.js';
import { isAddressing, prefixOf, SAP_MESSAGE_ID, SOAP, type SoapVersion } from '../../xml/namespaces.js';
import { type Landmark, type Outline, outlineInSteps } from '../../xml/outline.js';
import type { Content } from '../http/endpoint.js';
import { xmlSpellings } from '../masking.js';
import { actionAfter, type RequestAddressing, requestHeaders } from './addressing.js';
import { convertEnvelope } from './convert.js';
import { keyInBody } from './message-header.js';
import type { Operation } from './operation.js';
import type { KeyPlacement, SoapSettings } from './options.js';
import { securityHeader } from './security.js';
import type { SoapHeaders } from './soap-headers.js';

export interface RequestParts extends RequestAddressing {
  /** A payload, or a whole envelope. */
  xml: string;
  /** `undefined` when the receiver is not to be told that it may get repeats. */
  keyPlacement: KeyPlacement | undefined;
  /** The destination's options ask for addressing, or rely on its `MessageID`. */
  wantsAddressing: boolean;
  soapHeaders: SoapHeaders | undefined;
}

/** The request for one attempt. The user's XML is edited by offset, so all the rest of it leaves unchanged. */
export function* composeRequest(
  parts: RequestParts,
  operation: Operation,
  settings: SoapSettings,
): Work<Content> {
  const { addressing, wsSecurity } = settings;
  const { xml, key, keyPlacement, soapHeaders } = parts;
  const found = yield* outlineInSteps(xml);
  const version = operation.soapVersion ?? found.version ?? '1.1';
  if (found.version && found.version !== version)
    return yield* composeRequest(
      { ...parts, xml: convertEnvelope(xml, found, version) },
      operation,
      settings,
    );

  const action = operation.action ?? addressingHeader(found, 'Action');
  // A service that knows addressing faults on its headers if `Action` is not among them.
  const wsaAction = action || (needsAddressing(parts, found) ? actionAfter(found.payload) : undefined);
  const headers = [
    addressing && wsaAction ? requestHeaders(addressing, wsaAction, parts) : '',
    keyPlacement === 'sap-header'
      ? `<sap:messageId xmlns:sap="${SAP_MESSAGE_ID}">uuid:${key}</sap:messageId>`
      : '',
    wsSecurity ? securityHeader(wsSecurity) : '',
    soapHeaders?.xml ?? '',
  ].join('');
  const isReplaced = (header: Landmark): boolean =>
    (addressing &&
      isAddressing(header) &&
      (header.local === 'Action' || (header.local === 'RelatesTo' && parts.relatesTo !== undefined))) ||
    (keyPlacement === 'sap-header' && isSapMessageId(header)) ||
    soapHeaders?.names.some(({ uri, local }) => uri === header.uri && local === header.local) === true;

  const edits = [
    { start: 0, end: found.root.start, text: '<?xml version="1.0" encoding="UTF-8"?>' },
    ...(found.version ? addingHeaders(found, headers) : wrapPayload(xml, found, version, headers)),
    ...(found.header?.children.filter(isReplaced).map(removal) ?? []),
    ...(keyPlacement === 'sap-body' ? keyInBody(xml, found, key, operation.input?.messageHeader) : []),
  ];
  return {
    method: 'POST',
    headers: httpHeaders(version, soapActionOf(operation, action, Boolean(addressing))),
    body: yield* encodeInSteps(applyEdits(xml, edits)),
    secrets: [...(wsSecurity ? xmlSpellings(wsSecurity.password) : []), ...(soapHeaders?.secrets ?? [])],
  };
}

/**
 * Whether addressing headers must be sent: the options or the message need them, or the user's own would lack
 * `Action`.
 */
function needsAddressing(
  { wantsAddressing, replyTo, relatesTo, soapHeaders }: RequestParts,
  { header }: Outline,
): boolean {
  if (wantsAddressing || replyTo !== undefined || relatesTo !== undefined) return true;
  return [...(header?.children ?? []), ...(soapHeaders?.names ?? [])].some(isAddressing);
}

/** When `wsa:Action` is sent, `SOAPAction` must be equal to it or empty. */
function soapActionOf({ soapAction }: Operation, action: string | undefined, isAddressed: boolean): string {
  return (isAddressed && soapAction ? action : (soapAction ?? action)) ?? '';
}

function httpHeaders(version: SoapVersion, action: string): Record<string, string> {
  const quoted = `"${action.replace(/[^\x20-\x7e]|["\\]/gu, encodeURIComponent)}"`;
  if (version === '1.1') return { 'content-type': 'text/xml; charset=utf-8', SOAPAction: quoted };
  return { 'content-type': `application/soap+xml; charset=utf-8${action && `; action=${quoted}`}` };
}

function wrapPayload(xml: string, { root }: Outline, version: SoapVersion, headers: string): Edit[] {
  const header = headers && `<soap:Header>${headers}</soap:Header>`;
  return [
    insertion(root.start, `<soap:Envelope xmlns:soap="${SOAP[version]}">${header}<soap:Body>`),
    insertion(xml.length, '</soap:Body></soap:Envelope>'),
  ];
}

/** Puts headers first in an envelope's Header, which is made if there is none. */
export function addingHeaders({ root, header }: Outline, headers: string): Edit[] {
  if (!headers) return [];
  const name = `${prefixOf(root.name)}Header`;
  return [header ? prepending(header, headers) : prepending(root, `<${name}>${headers}</${name}>`)];
}
