import type { QName, SoapVersion } from '../../xml/namespaces.js';
import type { ComplexType, ElementDeclaration, Type } from './schema/model.js';
import type { Schema } from './schema/schema.js';

/** What is known of the operation that a destination calls, from its options and its WSDL. */
export interface Operation {
  address?: string;
  soapVersion?: SoapVersion;
  /** The binding's, for the `SOAPAction` header or the content type's parameter. */
  soapAction?: string;
  /** For `wsa:Action`. */
  action?: string;
  /** Absent if neither the options nor the WSDL say. */
  oneWay?: boolean;
  /** The WSDL has SAP's idempotency assertion, and the message header that SAP needs to recognise a repeat. */
  idempotent?: boolean;
  /** Its WSDL has SAP's namespaces or policies. */
  isSap?: boolean;
  /** The element that a request's Body holds. */
  input?: InputElement;
  /** With a WSDL, describes the request. The result is not cached. */
  request?: () => Message;
  /** With a WSDL, describes the reply. Absent if the operation is one-way. */
  reply?: () => Message;
}

/** A request or a reply, as the WSDL describes it. */
export interface Message {
  schema: Schema;
  /** The Body's elements: one for each part, or in the rpc style the one that wraps the parts. */
  body: ElementDeclaration[];
  /** The Body's element, if it has just one. */
  element?: ElementDeclaration;
  /** What an object stands for: the type of `element`, or else one with a field for each of the Body's elements. */
  type: Type;
  /** Has an optional field for each header part. */
  headers: ComplexType;
  /** It uses SOAP's encoding, in which values name their types. */
  encoded: boolean;
}

export interface InputElement extends QName {
  /** Its first child, if that is one of SAP's message headers. */
  messageHeader?: MessageHeader;
}

export interface MessageHeader extends QName {
  /** The namespace of its `UUID`. */
  keyUri: string;
  /** The local names of the children that come before `UUID`. */
  before: string[];
}
