import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import express from 'express';
import { inboxIn, serve } from '../support/inbox.js';

const parser = () => express.raw({ type: () => true, limit: '32mb' });

function route(work) {
  return async (request, response) => {
    const { status, headers, body } = await work(request.body ?? Buffer.alloc(0));
    response.status(status).set(headers).send(body);
  };
}

/** Reads by events, which unlike iteration would wait for ever on a stream that has already ended. */
export function bodyOf(request) {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  return new Promise((resolve) => request.on('end', () => resolve(Buffer.concat(chunks))));
}

/** Each makes a request listener of `work`, a function from a body to `{ status, headers, body }`. */
export const wrappers = {
  'node:http': (inbox, work, options) =>
    inbox.node(async (request, response) => {
      const { status, headers, body } = await work(await bodyOf(request));
      response.writeHead(status, headers).write(body.slice(0, 2));
      response.end(body.slice(2));
    }, options),
  'Express, parser first': (inbox, work, options) =>
    express().use(parser(), inbox.express(options), route(work)),
  'Express, parser after': (inbox, work, options) =>
    express().use(inbox.express(options), parser(), route(work)),
  fetch(inbox, work, options) {
    const handler = inbox.fetch(async (request) => {
      const { body, ...init } = await work(Buffer.from(await request.arrayBuffer()));
      return new Response(body.length > 0 ? body : null, init);
    }, options);
    return async (request, response) => {
      const { url, method, headers } = request;
      const init = { method, headers, body: await buffer(request) };
      const answer = await handler(new Request(`http://127.0.0.1${url}`, init)).catch(
        () => new Response(null, { status: 500 }),
      );
      response.writeHead(answer.status, Object.fromEntries(answer.headers));
      response.end(Buffer.from(await answer.arrayBuffer()));
    };
  },
};

/** A wrapped service. `bodies` has one entry for each run, and `answer` is told which run it is. */
export async function service(wrap, { answer = () => ({}), ...options } = {}) {
  const inbox = await inboxIn();
  const bodies = [];
  async function work(body) {
    const run = bodies.push(body);
    return { status: 200, headers: {}, body: `run ${run}`, ...(await answer(run, body)) };
  }
  return { inbox, bodies, ...(await serve(wrap(inbox, work, options))) };
}

export const keyed = (key, more = {}) => ({ 'idempotency-key': key, ...more });

/** A body that is a list is sent chunked. */
export function start(url, headers, body = 'order') {
  const outgoing = request(url, { method: 'POST', headers });
  if (!Array.isArray(body)) return outgoing.end(body);
  outgoing.flushHeaders();
  for (const chunk of body) outgoing.write(chunk);
  return outgoing.end();
}

async function replyTo(outgoing) {
  const [response] = await once(outgoing, 'response');
  const bytes = await buffer(response);
  return { status: response.statusCode, headers: response.headers, bytes, text: bytes.toString() };
}

/** A refusal can come before the body has been sent. A test that ended then would reset the upload. */
export async function post(...request) {
  const outgoing = start(...request);
  const [reply] = await Promise.all([replyTo(outgoing), once(outgoing, 'close')]);
  return reply;
}
