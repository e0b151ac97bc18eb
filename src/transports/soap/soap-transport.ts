import { setTimeout } from 'node:timers/promises';
import { invalidOption, LastwordError, reasonOf } from '../../model/errors.js';
import { finishInSlices, type Work } from '../../model/work.js';
import { Cached } from '../cached.js';
import { applyClassify } from '../http/classify.js';
import { Endpoint } from '../http/endpoint.js';
import { type Answer, isAnswer } from '../http/exchange.js';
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
import { xmlOf } from './body.js';
import { composeRequest } from './envelope.js';
import { fragmentProblem } from './fragment.js';
import type { Message, Operation } from './operation.js';
import type { SoapSettings } from './options.js';
import { outcomeOf, read } from './reading.js';
import { RecentXml } from './recent-xml.js';
import { sapVerdict } from './sap-log.js';
import { readSoapHeaders, type SoapHeaders } from './soap-headers.js';
import { findTarget, type Target, wsdlFetcher } from './target.js';
import type { Fetch } from './wsdl/documents.js';

/** How long SAP keeps the response to a request that it has seen. */
export const SAP_WINDOW_MS = 6 * 60 * 60 * 1000;

/** How long `send` waits for a WSDL, to check an object against it. Later sends to the destination wait behind it. */
const WSDL_WAIT_MS = 3000;

/** Ends an attempt that the WSDL has shown to be an unsafe repeat, so that the retry policy judges the message again. */
const NOT_TO_BE_REPEATED: Outcome = {
  kind: 'transient',
  code: 'wsdl_loaded',
  reason: 'An earlier attempt may have been applied.',
  retryInMs: 0,
};

/** Makes one broker's attempts at a `soap()` destination. It loads the WSDL when a message first needs it. */
export class SoapTransport implements Transport {
  readonly recent = new RecentXml();
  readonly #settings: SoapSettings;
  readonly #endpoint: Endpoint;
  readonly #target = new Cached<Target>();
  /** The destination's open transports, which this one leaves when it closes. */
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
        const to = origin + path;
        const parts = {
          xml,
          to,
          key,
          replyTo,
          relatesTo,
          keyPlacement: placement,
          wantsAddressing,
          soapHeaders,
        };
        return finishInSlices(composeRequest(parts, operation, this.#settings));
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
