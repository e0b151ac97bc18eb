import { z } from 'zod';
import { callable, options } from '../../model/options.js';
import type { AddressingVersion, SoapVersion } from '../../xml/namespaces.js';
import { type DestinationOptions, destinationShape } from '../destination.js';
import { type UrlOption, urlOption } from '../http/address.js';
import type { Classify } from '../http/classify.js';
import { type EndpointOptions, endpointShape } from '../http/endpoint.js';
import { type Fragment, readOption } from './fragment.js';
import { readSoapHeaders, type SoapHeaderFunction } from './soap-headers.js';

/** Where the wire key goes beside `wsa:MessageID`: SAP's `MessageHeader/UUID`, or its `messageId` header. */
export type KeyPlacement = 'addressing' | 'sap-body' | 'sap-header';

export interface UsernameToken {
  username: string;
  password: string;
  /** Default `'text'`. */
  passwordType?: 'text' | 'digest';
  /** Whether to send a nonce and the time. Some servers need them and some refuse them. A digest always has both. */
  nonce?: boolean;
  /** Adds a `wsu:Timestamp` that is good for this long. */
  timestampMs?: number;
}

export interface SoapOptions<Body = unknown> extends DestinationOptions<Body>, EndpointOptions<Body> {
  /** Needed without `wsdl`. With it, it replaces the WSDL's address. */
  url?: UrlOption<Body>;
  /**
   * For `wsa:Action`, and for `SOAPAction` (1.1) or the content type (1.2). By default the WSDL's, or the envelope's
   * `wsa:Action`. With none, addressing headers are sent only if `callback`, `relatesTo`, `idempotent: true`,
   * `addressing`, `keyPlacement: 'addressing'` or addressing headers of your own need them.
   */
  action?: string;
  /** By default the WSDL's, or that of a body that is an envelope, or `'1.1'`. */
  soapVersion?: SoapVersion;
  /** The operation has no reply, so an empty 200 is success. */
  oneWay?: boolean;
  /** The path or URL of a WSDL 1.1 document. A relative path starts from the working directory. */
  wsdl?: string | URL;
  /** Needed if the WSDL has more than one. */
  operation?: string;
  /** Which of the WSDL's ports to use. By default the first that has the operation, SOAP 1.1 before 1.2. */
  port?: string;
  /** The version of WS-Addressing. Default `'1.0'`. */
  addressing?: AddressingVersion | false;
  /**
   * Default `'sap-body'` if the WSDL marks the operation idempotent and has a message header, or else `'addressing'`.
   * For a marked operation without a message header, set this or `idempotent` if you know that a repeat is safe.
   * `'sap-body'` adds a missing header under the name that the WSDL gives it, or else `MessageHeader`.
   */
  keyPlacement?: KeyPlacement;
  wsSecurity?: UsernameToken;
  /**
   * For the envelope's Header. Never stored, so they may hold credentials. A function is called for each attempt. It
   * may be async, and if it throws, the attempt is `transient`. An object has a key for each header, and follows the
   * schema where the WSDL declares that element.
   *
   * Values under names such as `password`, `token` or `sessionId` are masked in replies and errors. Other values
   * inside a header such as `Auth` are masked only in faults and errors.
   */
  soapHeaders?: Fragment | SoapHeaderFunction<Body>;
  /** Overrules the reading of a reply, for services that report failure in a normal one. */
  classify?: Classify;
}

const actionOption = z.string().regex(/^[\x20-\x21\x23-\x5b\x5d-\x7e]*$/, 'expected a URI, without quotes');

const shape = {
  url: urlOption.optional(),
  action: actionOption.optional(),
  soapVersion: z.enum(['1.1', '1.2']).optional(),
  oneWay: z.boolean().optional(),
  wsdl: z.union([z.string().min(1), z.instanceof(URL)], { error: 'expected a path or a URL' }).optional(),
  operation: z.string().optional(),
  port: z.string().optional(),
  addressing: z.literal(['1.0', '2004/08', false]).default('1.0'),
  keyPlacement: z.enum(['addressing', 'sap-body', 'sap-header']).optional(),
  wsSecurity: options({
    username: z.string().min(1),
    password: z.string(),
    passwordType: z.enum(['text', 'digest']).optional(),
    nonce: z.boolean().optional(),
    timestampMs: z.number().min(1).max(86_400_000).optional(),
  }).optional(),
  soapHeaders: z.custom<Fragment | SoapHeaderFunction<never>>().optional(),
  classify: callable<Classify>().optional(),
  ...endpointShape,
  ...destinationShape,
};

export const soapOptions = options(shape, '{ url, action }')
  .refine(
    ({ callback, addressing }) => !callback || addressing,
    'callback needs addressing, which carries its address',
  )
  .refine(({ url, wsdl }) => url !== undefined || wsdl !== undefined, 'give url, or wsdl')
  .refine(
    ({ wsdl, operation, port }) => wsdl !== undefined || (operation ?? port) === undefined,
    'operation and port need a wsdl',
  )
  .superRefine(({ soapHeaders, ...rules }, context) => {
    // An object is written by the WSDL, so it is checked once that has been read.
    if (typeof soapHeaders !== 'function' && (typeof soapHeaders !== 'object' || rules.wsdl === undefined))
      readOption(context, () => readSoapHeaders(soapHeaders, rules), ['soapHeaders']);
  });

export type SoapSettings = z.output<typeof soapOptions>;
