import { once } from 'node:events';
import { createServer } from 'node:net';
import { SaxesParser } from 'saxes';
import { onTestFinished } from 'vitest';
import { soap } from '../../src/index.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { inTurn, openTimed, sendAndSettle } from '../support/steps.js';

// Spelt out here, so that a slip in the source's own table shows.
export const SOAP11 = 'http://schemas.xmlsoap.org/soap/envelope/';
export const SOAP12 = 'http://www.w3.org/2003/05/soap-envelope';
export const WSA = 'http://www.w3.org/2005/08/addressing';
export const WSA2004 = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';
export const SAP_ID = 'http://www.sap.com/webas/640/soap/features/messageId/';
export const WSSE = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd';

export const ACTION = 'urn:orders:submit';
export const submit = (content = '<id>1</id>') => `<o:submit xmlns:o="urn:orders">${content}</o:submit>`;

export const envelope = (body, headers = '', namespace = SOAP11) =>
  `<e:Envelope xmlns:e="${namespace}">${headers && `<e:Header>${headers}</e:Header>`}<e:Body>${body}</e:Body></e:Envelope>`;

export const xml = (body, status = 200, type = 'text/xml; charset=utf-8') => ({
  status,
  headers: { 'content-type': type },
  body,
});

export const result = (content = '<return>ok</return>') =>
  xml(envelope(`<o:submitResponse xmlns:o="urn:orders">${content}</o:submitResponse>`));

export const fault = (code = 'e:Server', status = 500) =>
  xml(envelope(`<e:Fault><faultcode>${code}</faultcode><faultstring>No.</faultstring></e:Fault>`), status);

/** A `multipart/related` reply. A part is its header lines and its content. */
export function multipart(parts, parameters = '') {
  const chunks = parts.flatMap(([headers, content]) => [
    `\r\n--edge\r\n${headers.join('\r\n')}\r\n\r\n`,
    content,
  ]);
  const body = Buffer.concat([...chunks, '\r\n--edge--\r\n'].map((chunk) => Buffer.from(chunk)));
  return xml(body, 200, `multipart/related; type="application/xop+xml"; boundary=edge${parameters}`);
}

export const include = (href) =>
  `<xop:Include xmlns:xop="http://www.w3.org/2004/08/xop/include" href="${href}"/>`;

/** A destination `erp` that retries at once, and a service that gives these answers in turn. */
export async function service(options = {}, answers = [result()], settings = {}) {
  const erp = await receiver(inTurn(...answers));
  const destinations = { erp: soap({ url: erp.url, action: ACTION, retry: { delayMs: 0 }, ...options }) };
  const broker = await open(destinations, settings);
  return {
    erp,
    broker,
    destinations,
    settle: (body = submit(), sendOptions = {}) => sendAndSettle(broker, 'erp', body, sendOptions),
    /** The request that a body becomes. */
    async requestFor(body) {
      await broker.call('erp', body);
      return erp.requests.at(-1);
    },
  };
}

/** The message after one attempt that is answered with these very bytes, status line and all. */
export async function replay(bytes, options = {}) {
  const server = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(bytes)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const { broker, clock } = await openTimed({ erp: soap({ url, idempotent: true, ...options }) });
  const { id } = await broker.send('erp', submit());
  for await (const { from } of broker.transitions({ after: 0, id })) if (from === 'sending') break;
  return { ...(await broker.get(id)), now: clock.now() };
}

/** Every element of a document, by a strict parser. `path` has the local names from the root down. */
export function elementsOf(text) {
  const [all, stack] = [[], []];
  const parser = new SaxesParser({ xmlns: true });
  parser.on('opentag', ({ uri, local }) => {
    stack.push({ uri, local, path: [...stack.map((each) => each.local), local].join('/'), text: '' });
    all.push(stack.at(-1));
  });
  parser.on('text', (content) => {
    if (stack.length > 0) stack.at(-1).text += content;
  });
  parser.on('closetag', () => stack.pop());
  parser.write(text).close();
  return all;
}

export const textsOf = ({ body }, local, uri = undefined) =>
  elementsOf(body)
    .filter((each) => each.local === local && (uri === undefined || each.uri === uri))
    .map(({ text }) => text);

export const bodyOf = (request) => /<(?:\w+:)?Body>(.*)<\/(?:\w+:)?Body>/s.exec(request.body)[1];

/** What an envelope's Body or Header holds, in order: each element as `{namespace}name`, and then its attributes. */
export function namesIn({ body }, part) {
  const [names, open] = [[], []];
  const parser = new SaxesParser({ xmlns: true });
  parser.on('opentag', ({ uri, local, attributes }) => {
    if (open.push(local) <= 2 || open[1] !== part) return;
    const own = Object.values(attributes).filter((each) => !/XMLSchema-instance|\/xmlns\//.test(each.uri));
    names.push(`{${uri}}${local}`, ...own.map((each) => `@{${each.uri}}${each.local}`).sort());
  });
  parser.on('closetag', () => open.pop());
  parser.write(body).close();
  return names;
}
