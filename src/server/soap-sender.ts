import type { IncomingHttpHeaders } from 'node:http';
import { actionAfter, replyHeaders } from '../transports/soap/addressing.js';
import { addressingHeader, isSecurity } from '../xml/envelope-id.js';
import { ADDRESSING, type AddressingVersion, isAddressing, type SoapVersion } from '../xml/namespaces.js';
import type { Outline } from '../xml/outline.js';

/** What a SOAP sender's request says of the answer that it expects. */
export interface SoapSender {
  version: SoapVersion;
  addressing?: { version: AddressingVersion; action: string; messageId: string | undefined };
  usesSecurity?: boolean;
}

/** The version of SOAP that a request's headers announce, if they announce one. */
export function soapVersionIn(headers: IncomingHttpHeaders): SoapVersion | undefined {
  if (/^application\/soap\+xml/i.test(headers['content-type'] ?? '')) return '1.2';
  return headers.soapaction === undefined ? undefined : '1.1';
}

/** Nothing for a request that is not SOAP. Without its `envelope`, only the version is known. */
export function soapSenderOf(headers: IncomingHttpHeaders, envelope?: Outline): SoapSender | undefined {
  const announced = soapVersionIn(headers);
  if (!announced || !envelope) return announced && { version: announced };
  const soapHeaders = envelope.header?.children ?? [];
  const namespace = soapHeaders.find(isAddressing)?.uri;
  return {
    version: envelope.version ?? announced,
    addressing:
      namespace === undefined
        ? undefined
        : {
            version: namespace === ADDRESSING['1.0'] ? '1.0' : '2004/08',
            action: addressingHeader(envelope, 'Action') || actionAfter(envelope.payload),
            messageId: addressingHeader(envelope, 'MessageID'),
          },
    usesSecurity: soapHeaders.some(isSecurity),
  };
}

const STANDARD_FAULT_ACTION = /\/addressing(\/soap)?\/fault$/;

/** The addressing headers of an answer, for a sender that used them. `action` is the receiver's, if it gave one. */
export function addressedTo({ addressing }: SoapSender, kind: 'result' | 'fault', action?: string): string {
  if (!addressing) return '';
  const { version, messageId } = addressing;
  const usual =
    kind === 'fault'
      ? `${ADDRESSING[version]}${version === '1.0' ? '/soap' : ''}/fault`
      : addressing.action.replace(/(Request)?$/, 'Response');
  return replyHeaders(version, action && !STANDARD_FAULT_ACTION.test(action) ? action : usual, messageId);
}
