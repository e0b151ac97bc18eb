import { z } from 'zod';
import type { Headers } from '../../model/headers.js';
import { callable, headerName, options, parseOptions } from '../../model/options.js';
import { Destination, type DestinationOptions, destinationShape, type SchemaInput } from '../destination.js';
import { afterCut } from '../reply-limit.js';
import { type Delivery, type GroupLimits, outgoing, type Transport } from '../transport.js';
import { addressing, type UrlOption, urlOption } from './address.js';
import { type BatchOptions, batchOption, inBatches } from './batch.js';
import { applyClassify, type Classify, type ClassifyWithMessage } from './classify.js';
import { type Content, Endpoint, type EndpointOptions, endpointShape } from './endpoint.js';
import { isAnswer } from './exchange.js';
import { type MethodOption, methodOption, type Verb, verbOf } from './method.js';
import { outcomeOfStatus } from './status.js';

export interface HttpOptions<Body = unknown> extends DestinationOptions<Body>, EndpointOptions<Body> {
  url: UrlOption<Body>;
  /** Default `POST`. A `GET` has no body, and nor has a `DELETE` that a function chose. */
  method?: MethodOption<Body>;
  /** Overrules the status, for services that report failure in a 200, or answer 404 to a repeated `DELETE`. */
  classify?: ClassifyWithMessage<Body>;
  /** How the wire key is sent. Default `Idempotency-Key`, bare; `quoted` is the IETF draft's form. */
  keyHeader?: { name?: string; quoted?: boolean };
  /** Puts the first in line of several entities in one request. */
  batch?: BatchOptions<Body>;
}

const httpOptions = options(
  {
    url: urlOption,
    ...endpointShape,
    method: methodOption.default('POST'),
    classify: callable<ClassifyWithMessage<never>>().optional(),
    keyHeader: options({
      name: headerName.default('idempotency-key'),
      quoted: z.boolean().default(false),
    }).prefault({}),
    batch: batchOption.optional(),
    ...destinationShape,
  },
  '{ url }',
);

/** A destination that sends each message's body, unchanged, in an HTTP request. */
export function http<Body = unknown, Input = Body>(
  given: HttpOptions<Body> & SchemaInput<Input>,
): Destination<NoInfer<Input>> {
  const settings = parseOptions(httpOptions, given, 'http()');
  const { method, classify, keyHeader } = settings;
  const locate = addressing(settings.url);

  const callbackHeader = settings.callback?.header ?? 'lastword-callback';

  const contentOf = ({ payload, key, idempotent, callbackUrl, relatesTo }: Delivery, verb: Verb): Content => {
    const headers: Headers = {};
    if (idempotent) headers[keyHeader.name] = keyHeader.quoted ? `"${key}"` : key;
    if (callbackUrl) headers[callbackHeader] = callbackUrl;
    if (relatesTo) headers['lastword-relates-to'] = relatesTo;
    return {
      method: verb.method,
      defaults: verb.hasBody ? { 'content-type': payload.contentType } : undefined,
      headers,
      body: verb.hasBody ? payload.bytes : undefined,
    };
  };
  const compose = (delivery: Delivery): Content | Promise<Content> => {
    const verb = verbOf(method, delivery);
    return verb instanceof Promise
      ? verb.then((each) => contentOf(delivery, each))
      : contentOf(delivery, verb);
  };

  const classifierOf = (delivery: Delivery): Classify | undefined => {
    // Making the message parses its body, which is wasted on a function that takes only the reply.
    if (!classify || classify.length === 1) return classify as Classify | undefined;
    return (reply) => classify(reply, outgoing(delivery));
  };

  const connect = (group?: GroupLimits): Transport => {
    const endpoint = new Endpoint(settings, group);
    return {
      maxReplyBytes: endpoint.maxReplyBytes,
      async attempt(delivery, control) {
        const result = await endpoint.send({ delivery, locate, compose, control });
        if (!isAnswer(result)) return result;
        const { reply, waitedMs, cutAt } = result;
        return afterCut(
          applyClassify(outcomeOfStatus(reply, waitedMs), reply, classifierOf(delivery)),
          cutAt,
        );
      },
      close: () => endpoint.close(),
    };
  };
  return new Destination(
    settings,
    settings.batch ? inBatches({ connect }, settings.batch, settings) : { connect },
  );
}
