import { invalidOption } from '../../../model/errors.js';
import { checkComplete, type Reply, xmlRootOf } from '../../../model/reply.js';
import { soapVersionOf } from '../../../xml/namespaces.js';
import { childOf } from '../../../xml/tree.js';
import { Cached } from '../../cached.js';
import { Endpoint } from '../../http/endpoint.js';
import type { Message } from '../operation.js';
import type { SoapSettings } from '../options.js';
import { findTarget, wsdlFetcher } from '../target.js';
import { readReply } from './read.js';

/** A destination's `read`. It needs no broker, so a program with only a client can use it too. */
export function replyReader<Result>(settingsNow: () => SoapSettings): (reply: Reply) => Promise<Result> {
  const described = new Cached<{ message: Message | undefined }>();
  return async (reply) => {
    const settings = settingsNow();
    if (settings.wsdl === undefined)
      throw invalidOption('read()', 'the destination has no wsdl to read by. Use reply.payload()');
    const { message } = await described.get(() => describeReply(settings));
    checkComplete(reply);
    const root = message && xmlRootOf(reply);
    if (!root) return {} as Result;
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
