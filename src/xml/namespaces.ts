export type SoapVersion = '1.1' | '1.2';
export type AddressingVersion = '1.0' | '2004/08';

export const SOAP: Record<SoapVersion, string> = {
  '1.1': 'http://schemas.xmlsoap.org/soap/envelope/',
  '1.2': 'http://www.w3.org/2003/05/soap-envelope',
};

export const ADDRESSING: Record<AddressingVersion, string> = {
  '1.0': 'http://www.w3.org/2005/08/addressing',
  '2004/08': 'http://schemas.xmlsoap.org/ws/2004/08/addressing',
};

export const WSS = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-';
export const SAP_MESSAGE_ID = 'http://www.sap.com/webas/640/soap/features/messageId/';
export const XML = 'http://www.w3.org/XML/1998/namespace';
const XMLNS = 'http://www.w3.org/2000/xmlns/';
export const XOP = 'http://www.w3.org/2004/08/xop/include';
export const XSI = 'http://www.w3.org/2001/XMLSchema-instance';

export interface QName {
  uri: string;
  local: string;
}

/** The version of SOAP whose envelope this element is, if it is one. */
export function soapVersionOf({ uri, local }: QName): SoapVersion | undefined {
  if (local !== 'Envelope') return undefined;
  return uri === SOAP['1.1'] ? '1.1' : uri === SOAP['1.2'] ? '1.2' : undefined;
}

export const isAddressing = ({ uri }: QName): boolean =>
  uri === ADDRESSING['1.0'] || uri === ADDRESSING['2004/08'];

/** Such as `http://sap.com/xi/A1S/Global` or `urn:sap-com:document:sap:rfc:functions`. */
export const isSapNamespace = (uri = ''): boolean =>
  /^(https?:\/\/([\w-]+\.)*sap\.com\/|urn:sap-com:)/.test(uri);

export const localOf = (name: string): string => name.slice(name.indexOf(':') + 1);

/** A name's prefix with its colon, or the empty string. */
export const prefixOf = (name: string): string => name.slice(0, name.indexOf(':') + 1);

/** Whether a declaration misuses `xml` or `xmlns`, or their namespaces, which XML reserves. `prefix` has its colon. */
export function isReserved(prefix: string, uri: string): boolean {
  return prefix === 'xmlns:' || uri === XMLNS || (prefix === 'xml:') !== (uri === XML);
}
