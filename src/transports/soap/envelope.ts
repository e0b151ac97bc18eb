import { applyEdits, type Edit, insertion, prepending, removal } from '../../xml/edit.js';
import { addressingHeader, isSapMessageId } from '../../xml/envelope-id.js';
import {
  ADDRESSING,
  type AddressingVersion,
  isAddressing,
  prefixOf,
  SAP_MESSAGE_ID,
  SOAP,
  type SoapVersion,
} from '../../xml/namespaces.js';
import { type Landmark, type Outline, outline } from '../../xml/outline.js';
import { escapeText } from '../../xml/write.js';
import type { Content } from '../http/endpoint.js';
import { keyInBody } from './message-header.js';
import type { Operation } from './operation.js';
import type { KeyPlacement, SoapSettings } from './options.js';
import { securityHeader, securitySecrets } from './security.js';

export interface Letter {
  /** A payload, or a whole envelope. */
  xml: string;
  to: string;
  key: string;
  /** Where the service is to call back. */
  replyTo?: string;
  relatesTo?: string;
  /** `undefined` when the receiver is not to be told that it may get repeats. */
  keyPlacement: KeyPlacement | undefined;
}

const ANONYMOUS: Record<AddressingVersion, string> = { '1.0': '/anonymous', '2004/08': '/role/anonymous' };

/** The request for one attempt. The user's XML is edited by offset, so all the rest of it leaves unchanged. */
export function composeRequest(letter: Letter, operation: Operation, settings: SoapSettings): Content {
  const { addressing, wsSecurity } = settings;
  const { xml, key, keyPlacement } = letter;
  const found = outline(xml);
  const version = operation.soapVersion ?? found.version ?? '1.1';
  const action = operation.action ?? addressingHeader(found, 'Action');

  const headers = [
    addressing ? addressingHeaders(addressing, letter, action) : '',
    keyPlacement === 'sap-header'
      ? `<sap:messageId xmlns:sap="${SAP_MESSAGE_ID}">uuid:${key}</sap:messageId>`
      : '',
    wsSecurity ? securityHeader(wsSecurity) : '',
  ].join('');
  const isReplaced = (header: Landmark): boolean =>
    (addressing &&
      isAddressing(header) &&
      (header.local === 'Action' || (header.local === 'RelatesTo' && letter.relatesTo !== undefined))) ||
    (keyPlacement === 'sap-header' && isSapMessageId(header));

  const edits = [
    { start: 0, end: found.root.start, text: '<?xml version="1.0" encoding="UTF-8"?>' },
    ...(found.version
      ? editEnvelope(xml, found, version, headers)
      : wrapPayload(xml, found, version, headers)),
    ...(found.header?.children.filter(isReplaced).map(removal) ?? []),
    ...(keyPlacement === 'sap-body' ? keyInBody(xml, found, key, operation.input?.messageHeader) : []),
  ];
  return {
    method: 'POST',
    headers: httpHeaders(version, operation.soapAction ?? action ?? ''),
    body: Buffer.from(applyEdits(xml, edits)),
    secrets: wsSecurity && securitySecrets(wsSecurity),
  };
}

function httpHeaders(version: SoapVersion, action: string): Record<string, string> {
  const quoted = `"${action.replace(/[^\x20-\x7e]|["\\]/gu, encodeURIComponent)}"`;
  if (version === '1.1') return { 'content-type': 'text/xml; charset=utf-8', soapaction: quoted };
  return { 'content-type': `application/soap+xml; charset=utf-8${action && `; action=${quoted}`}` };
}

/** None is marked `mustUnderstand`, on which services that know no addressing would fault. */
function addressingHeaders(
  version: AddressingVersion,
  { to, key, replyTo, relatesTo }: Letter,
  action: string | undefined,
): string {
  const namespace = ADDRESSING[version];
  const address = `<wsa:Address>${escapeText(replyTo ?? namespace + ANONYMOUS[version])}</wsa:Address>`;
  const header = (name: string, content: string): string =>
    `<wsa:${name} xmlns:wsa="${namespace}">${content}</wsa:${name}>`;
  return [
    action ? header('Action', escapeText(action)) : '',
    header('MessageID', `urn:uuid:${key}`),
    header('To', escapeText(to)),
    header('ReplyTo', address),
    replyTo ? header('FaultTo', address) : '',
    relatesTo
      ? header('RelatesTo', escapeText(relatesTo.includes(':') ? relatesTo : `urn:uuid:${relatesTo}`))
      : '',
  ].join('');
}

function wrapPayload(xml: string, { root }: Outline, version: SoapVersion, headers: string): Edit[] {
  const header = headers && `<soap:Header>${headers}</soap:Header>`;
  return [
    insertion(root.start, `<soap:Envelope xmlns:soap="${SOAP[version]}">${header}<soap:Body>`),
    insertion(xml.length, '</soap:Body></soap:Envelope>'),
  ];
}

function editEnvelope(
  xml: string,
  { root, header, body }: Outline,
  version: SoapVersion,
  headers: string,
): Edit[] {
  const edits: Edit[] = [];
  const name = `${prefixOf(root.name)}Header`;
  if (headers)
    edits.push(header ? prepending(header, headers) : prepending(root, `<${name}>${headers}</${name}>`));
  if (root.uri === SOAP[version]) return edits;
  // The Header and the Body may declare the namespace again.
  for (const { start, inside, selfClosing } of [root, header, body].filter((each) => each !== undefined)) {
    const end = inside - (selfClosing ? '/>' : '>').length;
    edits.push({ start, end, text: xml.slice(start, end).replaceAll(root.uri, SOAP[version]) });
  }
  return edits;
}
