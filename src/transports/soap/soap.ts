import { setTimeout } from 'node:timers/promises';
import { invalidOption, LastwordError, reasonOf } from '../../model/errors.js';
import { parseOptions } from '../../model/options.js';
import type { Reply } from '../../model/reply.js';
import { finishInSlices, type Work } from '../../model/work.js';
import { Cached } from '../cached.js';
import { Destination, type SchemaInput } from '../destination.js';
import { applyClassify } from '../http/classify.js';
import { Endpoint } from '../http/endpoint.js';
import { type Answer, isAnswer } from '../http/exchange.js';
import { networkOf } from '../http/route.js';
import { SideRequestError } from '../http/side-request-error.js';
import { Unsendable } from '../http/unsendable.js';
import { redactOutcome } from '../redact.js';
import { afterCut } from '../reply-limit.js';
import {
  type AttemptControl,
  type Delivery,
  type GroupLimits,
  type Outcome,
  outgoing,
  type Transport,
} from '../transport.js';
import { admitBody } from './admit.js';
import { xmlOf } from './body.js';
import { composeRequest } from './envelope.js';
import { fragmentProblem } from './fragment.js';
import type { Message, Operation } from './operation.js';
import { type SoapOptions, type SoapSettings, soapOptions } from './options.js';
import { outcomeOf, read } from './reading.js';
import { RecentXml } from './recent-xml.js';
import { sapVerdict } from './sap-log.js';
import { readSoapHeaders, type SoapHeaders } from './soap-headers.js';
import { findTarget, type Target, wsdlFetcher } from './target.js';
import { replyReader } from './typed/reader.js';
import type { Fetch } from './wsdl/documents.js';

/** How long SAP keeps the response to a request that it has seen. */
const SAP_WINDOW_MS = 6 * 60 * 60 * 1000;

/** How long `send` waits for a WSDL, to check an object against it. Later sends to the destination wait behind it. */
const WSDL_WAIT_MS = 3000;

const NOT_TO_BE_REPEATED: Outcome = {
  kind: 'transient',
  code: 'wsdl_loaded',
  reason: 'An earlier attempt may have been applied.',
  retryInMs: 0,
};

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
  /** The settings within the group's limits, if it has been a member. They hold when `read` fetches the WSDL too. */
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

class SoapTransport implements Transport {
  readonly recent = new RecentXml();
  readonly #settings: SoapSettings;
  readonly #endpoint: Endpoint;
  readonly #target = new Cached<Target>();
  readonly #open: Set<SoapTransport>;
  readonly #asksForAddressing: boolean;
  #firstFetch: Promise<void> | 'over' | undefined;

  constructor(
    settings: SoapSettings,
    asksForAddressing: boolean,
    open: Set<SoapTransport>,
    group: GroupLimits | undefined,
  ) {
    this.#asksForAddressing = asksForAddressing;
    this.#open = open.add(this);
    this.#settings = settings;
    this.#endpoint = new Endpoint(settings, group);
  }

  get maxReplyBytes(): number {
    return this.#endpoint.maxReplyBytes;
  }

  /**
   * A mistake in a WSDL file stops the broker from opening. A WSDL on the network is not fetched until a message
   * needs it.
   */
  async open(): Promise<void> {
    await this.#findTarget(() => Promise.reject(new Error('not now'))).catch((error) => {
      if (error instanceof LastwordError) throw error;
    });
    const { soapHeaders } = this.#settings;
    const request = this.#target.known?.request;
    if (typeof soapHeaders !== 'object' || !request) return;
    try {
      readSoapHeaders(soapHeaders, this.#settings, request);
    } catch (error) {
      throw invalidOption('soap()', `soapHeaders: ${fragmentProblem(error)}`);
    }
  }

  /**
   * The schema to validate objects against. Only the first WSDL fetch is awaited, so an outage does not delay every
   * `send`.
   */
  *request(): Work<Message | undefined> {
    if (!this.#target.known && this.#firstFetch !== 'over') {
      const end = (): void => {
        this.#firstFetch = 'over';
      };
      const timeout = () => setTimeout(WSDL_WAIT_MS, undefined, { ref: false });
      const fetch = wsdlFetcher(this.#endpoint, this.#settings);
      this.#firstFetch ??= Promise.race([this.#findTarget(fetch), timeout()]).then(end, end);
      yield this.#firstFetch;
    }
    return this.#target.known?.request;
  }

  repeatWindowMs({ entity, partial }: Pick<Delivery, 'entity' | 'partial'>): number {
    const target = this.#target.known;
    // Repeating an entity's whole state is harmless. While the WSDL is unknown, `attempt` makes the decision.
    if ((entity !== undefined && !partial) || !target) return Number.POSITIVE_INFINITY;
    // SAP recognises a repeat by its own keys only, whatever the WSDL marks.
    return target.keyPlacement === 'addressing' ? 0 : SAP_WINDOW_MS;
  }

  attempt(delivery: Delivery, control: AttemptControl): Promise<Outcome> {
    const target = this.#target.known;
    if (target) return this.#call(target, delivery, control);
    // The attempt was allowed before the operation was known, so the retry policy is asked again once the WSDL has
    // loaded.
    return this.#findTarget(wsdlFetcher(this.#endpoint, this.#settings)).then(
      (found) =>
        control.mayRepeat?.() === false ? NOT_TO_BE_REPEATED : this.#call(found, delivery, control),
      wsdlFailure,
    );
  }

  /**
   * After a restart, a callback can come before the WSDL is loaded. Anything shaped like SAP's log is then read as
   * such.
   */
  readsSapLog(): boolean {
    const target = this.#target.known;
    return !target || isSapService(target);
  }

  close(): Promise<void> {
    this.#open.delete(this);
    return this.#endpoint.close();
  }

  #findTarget(fetch: Fetch): Promise<Target> {
    return this.#target.get(() => findTarget(this.#settings, fetch));
  }

  async #call(
    { operation, locate, keyPlacement, request }: Target,
    delivery: Delivery,
    control: AttemptControl,
  ): Promise<Outcome> {
    let xml: string;
    try {
      const { payload } = delivery;
      const kept = payload.format === 'json' ? this.recent.take(payload.bytes) : undefined;
      const written = kept ?? finishInSlices(xmlOf(payload, request));
      xml = typeof written === 'string' ? written : await written;
    } catch (error) {
      return { kind: 'rejected', code: 'invalid_body', reason: reasonOf(error) };
    }

    const placement = delivery.idempotent ? keyPlacement : undefined;
    const wantsAddressing =
      this.#asksForAddressing || (delivery.reliesOnKey && keyPlacement === 'addressing');
    const possibleSecrets: string[] = [];
    const result = await this.#endpoint.send({
      delivery,
      control,
      locate,
      compose: async ({ key, callbackUrl: replyTo, relatesTo }, { origin, path }) => {
        const soapHeaders = await this.#soapHeaders(delivery, request);
        possibleSecrets.push(...(soapHeaders?.possibleSecrets ?? []));
        return finishInSlices(
          composeRequest(
            {
              xml,
              to: origin + path,
              key,
              replyTo,
              relatesTo,
              keyPlacement: placement,
              wantsAddressing,
              soapHeaders,
            },
            operation,
            this.#settings,
          ),
        );
      },
    });
    if (!isAnswer(result)) return result;
    const outcome = await finishInSlices(this.#classifyAnswer(result, operation, xml));
    return outcome.kind === 'success' || possibleSecrets.length === 0
      ? outcome
      : redactOutcome(outcome, possibleSecrets);
  }

  *#classifyAnswer(result: Answer, operation: Operation, xml: string): Work<Outcome> {
    const reading = yield* read(result.reply);
    const outcome = yield* outcomeOf(
      reading,
      this.#settings.callback ? true : operation.oneWay,
      result.waitedMs,
    );
    const logged =
      outcome.kind === 'success' && this.readsSapLog()
        ? yield* sapVerdict(reading, xml, result.cutAt !== undefined)
        : undefined;
    return afterCut(applyClassify(logged ?? outcome, reading.reply, this.#settings.classify), result.cutAt);
  }

  async #soapHeaders(delivery: Delivery, request: Message | undefined): Promise<SoapHeaders | undefined> {
    const { soapHeaders } = this.#settings;
    if (soapHeaders === undefined) return undefined;
    const given = typeof soapHeaders === 'function' ? await soapHeaders(outgoing(delivery)) : soapHeaders;
    try {
      return readSoapHeaders(given, this.#settings, request);
    } catch (error) {
      throw new Error(`The soapHeaders cannot be sent: ${fragmentProblem(error)}.`);
    }
  }
}

const isSapService = ({ operation, keyPlacement }: Target): boolean =>
  operation.isSap === true || keyPlacement !== 'addressing';

function wsdlFailure(error: unknown): Outcome {
  if (error instanceof Unsendable) return error.outcome;
  if (error instanceof LastwordError) return { kind: 'rejected', code: error.code, reason: error.message };
  return {
    kind: 'transient',
    code: 'wsdl_unavailable',
    reason: `The WSDL could not be fetched: ${reasonOf(error)}`,
    sideReply: SideRequestError.replyOf(error),
  };
}
