import { LastwordError, reasonOf } from '../../model/errors.js';
import { parseOptions } from '../../model/options.js';
import { Reply } from '../../model/reply.js';
import { Destination } from '../destination.js';
import { type Address, addressing, toAddress } from '../http/address.js';
import { Cached } from '../http/auth/credential.js';
import { overrule } from '../http/classify.js';
import { Endpoint } from '../http/endpoint.js';
import type { AttemptControl, Delivery, Outcome, Transport } from '../transport.js';
import { admitBody } from './admit.js';
import { xmlOf } from './body.js';
import { composeRequest } from './envelope.js';
import type { Operation } from './operation.js';
import { type KeyPlacement, type SoapOptions, type SoapSettings, soapOptions } from './options.js';
import { outcomeOf, read } from './reading.js';
import { type Fetch, invalidWsdl, loadDocuments, locate } from './wsdl/documents.js';
import { chooseOperation, listOperations } from './wsdl/operations.js';

/** How long SAP keeps the response to a request that it has seen. */
const SAP_WINDOW_MS = 6 * 60 * 60 * 1000;

/** A destination that calls one SOAP operation. A body is payload XML, a whole envelope or a plain object. */
export function soap<Body = unknown>(given: SoapOptions<Body>): Destination<NoInfer<Body>> {
  const settings = parseOptions(soapOptions, given, 'soap()');
  const isSap = settings.keyPlacement !== undefined && settings.keyPlacement !== 'addressing';
  return new Destination(settings, {
    defaults: isSap ? { idempotent: true, dedupeWindowMs: SAP_WINDOW_MS } : { idempotent: 'auto' },
    requiresXml: true,
    admit: (payload, body) => admitBody(payload, body, settings),
    connect: () => new SoapTransport(settings),
  });
}

class SoapTransport implements Transport {
  readonly #settings: SoapSettings;
  readonly #endpoint: Endpoint;
  readonly #loading = new Cached<Resolved>();
  #resolved: Resolved | undefined;

  constructor(settings: SoapSettings) {
    this.#settings = settings;
    this.#endpoint = new Endpoint(settings);
  }

  /** A mistake in a WSDL file stops the broker from opening. Whatever needs the network waits for an attempt. */
  async open(): Promise<void> {
    await this.#resolve(() => Promise.reject(new Error('not now'))).catch((error) => {
      if (error instanceof LastwordError) throw error;
    });
  }

  repeatWindowMs({ entity, partial }: Pick<Delivery, 'entity' | 'partial'>): number {
    // To apply an entity's whole state twice is to apply it once. And until the WSDL is known, `attempt` decides.
    if ((entity !== undefined && !partial) || !this.#resolved) return Number.POSITIVE_INFINITY;
    return this.#resolved.operation.idempotent ? SAP_WINDOW_MS : 0;
  }

  async attempt(delivery: Delivery, control: AttemptControl): Promise<Outcome> {
    if (!this.#resolved) {
      const failure = await this.#fetchWsdl();
      if (failure) return failure;
      // It was let through before anything was known of the operation. The retry policy now has its say.
      if (control.mayRepeat?.() === false)
        return {
          kind: 'transient',
          code: 'wsdl_loaded',
          reason: 'An earlier attempt may have been applied.',
          retryInMs: 0,
        };
    }
    const { operation, locate, keyPlacement } = this.#resolved as Resolved;
    let xml: string;
    try {
      xml = xmlOf(delivery.payload, operation.input);
    } catch (error) {
      return { kind: 'rejected', code: 'invalid_body', reason: reasonOf(error) };
    }

    const placement = delivery.idempotent ? keyPlacement : undefined;
    const result = await this.#endpoint.send({
      delivery,
      control,
      locate,
      compose: ({ key, callbackUrl: replyTo, relatesTo }, { origin, path }) =>
        composeRequest(
          { xml, to: origin + path, key, replyTo, relatesTo, keyPlacement: placement },
          operation,
          this.#settings,
        ),
    });
    if (!(result instanceof Reply)) return result;
    const reading = read(result);
    return overrule(
      outcomeOf(reading, this.#settings.callback ? true : operation.oneWay),
      reading.reply,
      this.#settings.classify,
    );
  }

  close(): Promise<void> {
    return this.#endpoint.close();
  }

  async #fetchWsdl(): Promise<Outcome | undefined> {
    const { origin } = locate(this.#settings.wsdl as string | URL);
    const fetch: Fetch = (url) => this.#endpoint.get(toAddress(url.href), url.origin === origin);
    try {
      await this.#loading.get(() => this.#resolve(fetch));
      return undefined;
    } catch (error) {
      if (error instanceof LastwordError)
        return { kind: 'rejected', code: error.code, reason: error.message };
      return {
        kind: 'transient',
        code: 'wsdl_unavailable',
        reason: `The WSDL could not be fetched: ${reasonOf(error)}`,
      };
    }
  }

  async #resolve(fetch: Fetch): Promise<Resolved> {
    const { wsdl, url, action, soapVersion, oneWay, keyPlacement } = this.#settings;
    const source = wsdl === undefined ? undefined : locate(wsdl);
    const described: Operation = source
      ? chooseOperation(source, listOperations(await loadDocuments(source, fetch)), this.#settings)
      : {};
    if (url === undefined && !/^https?:\/\/./i.test(described.address ?? ''))
      throw invalidWsdl(source as URL, 'gives the operation no HTTP address. Set url');

    this.#resolved = {
      operation: {
        ...described,
        action: action ?? described.action,
        soapAction: action ?? described.soapAction,
        soapVersion: soapVersion ?? described.soapVersion,
        oneWay: oneWay ?? described.oneWay,
      },
      locate: url === undefined ? () => toAddress(described.address as string) : addressing(url),
      // The mark promises that SAP recognises a repeat by the UUID in the body. It ignores wsa:MessageID.
      keyPlacement: keyPlacement ?? (described.idempotent ? 'sap-body' : 'addressing'),
    };
    return this.#resolved;
  }
}

interface Resolved {
  operation: Operation;
  locate(delivery: Delivery): Address;
  keyPlacement: KeyPlacement;
}
