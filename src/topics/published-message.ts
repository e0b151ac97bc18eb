import { copyOfBody } from '../input/prepared-body.js';
import type { PublishedMessage } from '../input/topics.js';
import { LastwordError, reasonOf } from '../model/errors.js';
import { bodyOf, invalidBody, type Payload, syntaxOf } from '../model/payload.js';
import { Reply } from '../model/reply.js';
import { decodeText } from '../model/text.js';

type Facts = Pick<PublishedMessage, 'topic' | 'entity' | 'version'>;

/** Gives each subscriber a message of its own. Nothing is parsed until it is asked for, and XML only once for all. */
export function messagesOf(facts: Facts, payload: Payload): () => PublishedMessage {
  const parsed = lazy(() => parse(payload));
  return () => {
    const body = lazy(() => copyOfBody(payload));
    const object = payload.format === 'json' ? body : lazy(() => structuredClone(parsed()));
    return {
      ...facts,
      get body() {
        return body();
      },
      payload: <Value>() => object() as Value,
    };
  };
}

function parse(payload: Payload): unknown {
  const text =
    payload.format === 'bytes' ? decodeText(payload.bytes, payload.contentType) : (bodyOf(payload) as string);
  const syntax = syntaxOf(text);
  if (!syntax) throw invalidBody('is neither JSON nor XML, so it has no payload()');
  try {
    if (syntax === 'json') return JSON.parse(text.trimStart());
    // It is read as a reply is, so that both give the same objects.
    return new Reply(200, { 'content-type': 'text/xml; charset=utf-8' }, Buffer.from(text)).payload();
  } catch (error) {
    throw error instanceof LastwordError
      ? error
      : invalidBody(`cannot be parsed: ${reasonOf(error).replace(/\.$/, '')}`);
  }
}

function lazy<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}
