import { invalidOption } from '../../../model/errors.js';
import { limits } from '../../../model/limits.js';
import type { Reply } from '../../../model/reply.js';
import { followReferences } from '../../../xml/multi-references.js';
import { soapVersionOf } from '../../../xml/namespaces.js';
import { childOf, parseTree } from '../../../xml/tree.js';
import { Cached } from '../../cached.js';
import { Endpoint } from '../../http/endpoint.js';
import type { Message } from '../operation.js';
import type { SoapSettings } from '../options.js';
import { findTarget, wsdlFetcher } from '../target.js';
import { readReply } from './read.js';

/** A destination's `read`. It needs no broker, so a program with only a client can use it too. */
export function replyReader<Result>(settings: SoapSettings): (reply: Reply) => Promise<Result> {
  const described = new Cached<{ message: Message | undefined }>();
  return async (reply) => {
    if (settings.wsdl === undefined)
      throw invalidOption('read()', 'the destination has no wsdl to read by. Use reply.payload()');
    const { message } = await described.get(() => describeReply(settings));
    if (reply.truncated) throw new SyntaxError('The reply was cut short, so its XML is incomplete.');
    if (!message || reply.bytes.length === 0) return {} as Result;
    const root = followReferences(parseTree(reply.text()), limits.replyBytes);
    const body = soapVersionOf(root) && childOf(root, 'Body', root.uri);
    if (!body || childOf(body, 'Fault', root.uri))
      throw new SyntaxError(
        "The reply is a fault or no SOAP envelope, so it does not hold the operation's result.",
      );
    return readReply(reply, body, message) as Result;
  };
}

async function describeReply(settings: SoapSettings): Promise<{ message: Message | undefined }> {
  const endpoint = new Endpoint(settings);
  const { operation } = await findTarget(settings, wsdlFetcher(endpoint, settings)).finally(() =>
    endpoint.close(),
  );
  return { message: operation.reply?.() };
}
