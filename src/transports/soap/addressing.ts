import { ADDRESSING, type AddressingVersion, type QName } from '../../xml/namespaces.js';
import { escapeText } from '../../xml/write.js';

// WS-Addressing headers. None is marked `mustUnderstand`, which would make services without addressing fault.

const ANONYMOUS: Record<AddressingVersion, string> = {
  '1.0': `${ADDRESSING['1.0']}/anonymous`,
  '2004/08': `${ADDRESSING['2004/08']}/role/anonymous`,
};

const header = (version: AddressingVersion, name: string, content: string | undefined): string =>
  content ? `<wsa:${name} xmlns:wsa="${ADDRESSING[version]}">${content}</wsa:${name}>` : '';

export interface RequestAddressing {
  to: string;
  key: string;
  /** Where the service is to call back. */
  replyTo?: string;
  relatesTo?: string;
}

export function requestHeaders(
  version: AddressingVersion,
  action: string,
  { to, key, replyTo, relatesTo }: RequestAddressing,
): string {
  const address = `<wsa:Address>${escapeText(replyTo ?? ANONYMOUS[version])}</wsa:Address>`;
  const relation = relatesTo && (relatesTo.includes(':') ? relatesTo : `urn:uuid:${relatesTo}`);
  return [
    header(version, 'Action', escapeText(action)),
    header(version, 'MessageID', `urn:uuid:${key}`),
    header(version, 'To', escapeText(to)),
    header(version, 'ReplyTo', address),
    header(version, 'FaultTo', replyTo && address),
    header(version, 'RelatesTo', relation && escapeText(relation)),
  ].join('');
}

/** The headers of a synchronous reply, which goes back on the request's own connection. */
export function replyHeaders(
  version: AddressingVersion,
  action: string,
  relatesTo: string | undefined,
): string {
  return [
    header(version, 'Action', escapeText(action)),
    header(version, 'RelatesTo', relatesTo && escapeText(relatesTo)),
    header(version, 'To', ANONYMOUS[version]),
  ].join('');
}

/** Derives an action from the payload's namespace and name, for a message that needs an action and has none. */
export function actionAfter({ uri, local }: QName = { uri: '', local: 'message' }): string {
  const namespace = uri.replace(/[/:]$/, '') || 'urn:lastword';
  return [namespace, local].join(namespace.startsWith('urn:') ? ':' : '/');
}
