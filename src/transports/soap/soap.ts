import { parseOptions } from '../../model/options.js';
import type { Reply } from '../../model/reply.js';
import { Destination, type SchemaInput } from '../destination.js';
import { networkOf } from '../http/route.js';
import { admitBody } from './admit.js';
import { type SoapOptions, soapOptions } from './options.js';
import { SAP_WINDOW_MS, SoapTransport } from './soap-transport.js';
import { replyReader } from './typed/reader.js';

export interface SoapDestination<Body = unknown, Result = unknown> extends Destination<Body> {
  /**
   * Reads a reply by the WSDL, as the type that `lastword wsdl --types` prints. What may repeat is always an array.
   * It needs no broker, so it reads a client's replies too.
   *
   * - `boolean` gives a boolean, and `int`, `short`, `byte`, `float` and `double` a number. An empty one is left out.
   * - `base64Binary` and `hexBinary` give bytes, also from an MTOM attachment. Other simple types stay strings.
   * - A list is an array, and a derived type has `'@xsi:type'`. What the schema leaves open is read as by
   *   `payload()`.
   *
   * It throws a `SyntaxError` for a SOAP fault, another operation's reply, text that is not of its declared type, and
   * an element that repeats where it may not. It does not check for missing elements or enumerations.
   */
  read(reply: Reply): Promise<Result>;
}

/**
 * A destination that calls one SOAP operation. A body is payload XML, a whole envelope or a plain object.
 *
 * XML leaves character for character, but in UTF-8 and without what stands before its root. Bytes are read by their
 * BOM, their content type's charset or their XML declaration, or else as UTF-8. Unless `addressing` is `false`, an
 * envelope's `wsa:MessageID`, `To`, `ReplyTo`, `FaultTo` and `Action` are replaced, as is a value in the chosen key
 * placement. Replies may be compressed or in another charset, and their control characters are kept.
 *
 * An object is written by the WSDL's schema:
 *
 * - With one body part, it is that element's content, or names the element as its only key. With rpc and
 *   `use="encoded"`, types are named and arrays are encoded.
 * - `undefined` writes nothing. For a list type, an array is one element, such as `<item>a b</item>`.
 * - In a repeating sequence, a field's entry for one repetition is a value, an array, or `[]` for none. `null` also
 *   means none, unless the element can be nil. Anywhere else, nested arrays are flattened.
 * - Members of a substitution group, keys for a wildcard, and `#text` in mixed content keep the order of the keys.
 * - The children of a wildcard's key share its namespace. If the wildcard takes only other schemas' elements, and the
 *   WSDL does not declare yours, write `{urn:extras}gift`. Keys may also use prefixes that the object declares.
 * - Numbers have no exponent, except as `float` or `double`, which also take `NaN` and `Infinity`. Of a `Date` or its
 *   ISO string, `date`, `time` and `gYear` take their part. Without a WSDL, dates are whole and bytes base64.
 * - A header part may have the envelope's attributes, such as `mustUnderstand`, under a prefix that it declares. One
 *   with a field named like `password`, `token` or `sessionId` is refused, since it would be stored. While the WSDL
 *   is unavailable, only a key such as `AuthHeader` is recognised as a header.
 *
 * `send` refuses two branches of one choice, and counts that leave open which repetition has which value.
 */
export function soap<Body = unknown, Result = unknown, Input = Body>(
  given: SoapOptions<Body> & SchemaInput<Input>,
): SoapDestination<NoInfer<Input>, Result> {
  const settings = parseOptions(soapOptions, given, 'soap()');
  const isSap = settings.keyPlacement !== undefined && settings.keyPlacement !== 'addressing';
  const asksForAddressing = given.addressing !== undefined || settings.keyPlacement === 'addressing';
  /** One transport for each open broker. `send` can use the WSDL that any of them has loaded. */
  const transports = new Set<SoapTransport>();
  /** Once it has been a group's member, the group's `network` applies too when `read` fetches the WSDL. */
  let confined = settings;
  const destination = new Destination<Input>(settings, {
    defaults: isSap ? { idempotent: true, dedupeWindowMs: SAP_WINDOW_MS } : { idempotent: 'auto' },
    requiresXml: true,
    *admit(payload, body) {
      const transport = [...transports].at(-1);
      const request = transport && payload.format === 'json' ? yield* transport.request() : undefined;
      return yield* admitBody(payload, body, settings, request, transport?.recent);
    },
    connect(group) {
      confined = { ...settings, network: networkOf(settings, group) };
      return new SoapTransport(confined, asksForAddressing, transports, group);
    },
  });
  return Object.assign(destination, { read: replyReader<Result>(() => confined) });
}
