import type { QName, SoapVersion } from '../../xml/namespaces.js';

/** What is known of the operation that a destination calls, from its options and its WSDL. */
export interface Operation {
  address?: string;
  soapVersion?: SoapVersion;
  /** For the `SOAPAction` header, or the content type's parameter. */
  soapAction?: string;
  /** For `wsa:Action`. It differs only where `soapAction` is empty. */
  action?: string;
  /** Absent if nothing says. */
  oneWay?: boolean;
  /** Its WSDL has SAP's idempotency assertion, and the message header without which SAP runs a repeat again. */
  idempotent?: boolean;
  /** The element that a request's Body holds. */
  input?: InputElement;
}

export interface InputElement extends QName {
  /** Whether its children are in its namespace too. */
  qualified: boolean;
  /** The name of its first child, if that is one of SAP's message headers. */
  messageHeader?: string;
}
