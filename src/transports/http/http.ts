import { z } from 'zod';
import type { Headers } from '../../model/headers.js';
import { callable, headerName, options, parseOptions } from '../../model/options.js';
import { Destination, type DestinationOptions, destinationShape } from '../destination.js';
import type { Delivery, Transport } from '../transport.js';
import { addressing, type UrlOption, urlOption } from './address.js';
import { applyClassify, type Classify } from './classify.js';
import { type Content, Endpoint, type EndpointOptions, endpointShape } from './endpoint.js';
import { isAnswer } from './exchange.js';
import { outcomeOfStatus } from './status.js';

const methods = ['POST', 'PUT', 'PATCH', 'DELETE', 'GET', 'MERGE'] as const;

export interface HttpOptions<Body = unknown> extends DestinationOptions<Body>, EndpointOptions<Body> {
  url: UrlOption<Body>;
  /** Default `POST`. A `GET` has no body. */
  method?: (typeof methods)[number];
  /** Overrules the status, for services that report failure in a 200. */
  classify?: Classify;
  /** How the wire key is sent. Default `Idempotency-Key`, bare; `quoted` is the IETF draft's form. */
  keyHeader?: { name?: string; quoted?: boolean };
}

const httpOptions = options(
  {
    url: urlOption,
    ...endpointShape,
    method: z.preprocess((name) => String(name).toUpperCase(), z.enum(methods)).default('POST'),
    classify: callable<Classify>().optional(),
    keyHeader: options({
      name: headerName.default('idempotency-key'),
      quoted: z.boolean().default(false),
    }).prefault({}),
    ...destinationShape,
  },
  '{ url }',
);

/** A destination that sends each message's body, unchanged, in an HTTP request. */
export function http<Body = unknown>(given: HttpOptions<Body>): Destination<NoInfer<Body>> {
  const settings = parseOptions(httpOptions, given, 'http()');
  const { method, classify, keyHeader } = settings;
  const locate = addressing(settings.url);

  const callbackHeader = settings.callback?.header ?? 'lastword-callback';

  const compose = ({ payload, key, idempotent, callbackUrl, relatesTo }: Delivery): Content => {
    const headers: Headers = {};
    if (idempotent) headers[keyHeader.name] = keyHeader.quoted ? `"${key}"` : key;
    if (callbackUrl) headers[callbackHeader] = callbackUrl;
    if (relatesTo) headers['lastword-relates-to'] = relatesTo;
    return {
      method,
      defaults: { 'content-type': payload.contentType },
      headers,
      body: method === 'GET' ? undefined : payload.bytes,
    };
  };

  const connect = (): Transport => {
    const endpoint = new Endpoint(settings);
    return {
      async attempt(delivery, control) {
        const result = await endpoint.send({ delivery, locate, compose, control });
        return isAnswer(result)
          ? applyClassify(outcomeOfStatus(result.reply, result.waitedMs), result.reply, classify)
          : result;
      },
      close: () => endpoint.close(),
    };
  };
  return new Destination(settings, { connect });
}
