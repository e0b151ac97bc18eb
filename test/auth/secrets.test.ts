import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { Level } from 'level';
import { expect, test } from 'vitest';
import { handler, http, soap } from '../../src/index.js';
import { subfolderOf } from '../../src/store/level/layout.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { inTurn } from '../support/steps.js';
import { envelope, ORDER, oauth2, sender } from './protocols.js';

const fixture = (name) => readFileSync(new URL(`../fixtures/tls/${name}`, import.meta.url), 'utf8');
const escapeXml = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const show = (value) => inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });

/** Whatever the escaping around it, each secret that we choose holds this. */
const MARK = 'hush0';
const password = `${MARK}"basic"&<é/\\`;
const signingKey = btoa('a signing key of thirty-two byte');
const tls = {
  cert: fixture('client.pem'),
  key: fixture('client-key-encrypted.pem'),
  passphrase: 'fixture-passphrase',
};
const SECRETS = [
  MARK,
  btoa(Buffer.from(`shop:${password}`).toString('latin1')),
  signingKey,
  tls.passphrase,
  tls.key.split('\n')[1],
];

/** Quotes all that it was sent and all that it knows: in a retried error, then in a fault, then in a result. */
function gossip(known) {
  const quoting =
    (status, wrap) =>
    ({ url, headers, body }) => {
      const said = escapeXml([...known, url, ...Object.values(headers), body].join(' '));
      const echo = { 'x-echo': `${headers.authorization} ${url}`, 'set-cookie': `id=${MARK}-reply-cookie` };
      return { status, headers: echo, body: envelope(wrap(said)) };
    };
  const answer = inTurn(
    quoting(503, (said) => said),
    quoting(400, (said) => `<s:Fault><faultstring>${said}</faultstring><detail>${said}</detail></s:Fault>`),
    quoting(200, (said) => `<done>${said}</done>`),
  );
  const session = { 'x-csrf-token': `${MARK}-csrf-token`, 'set-cookie': `SESSION=${MARK}-session` };
  return receiver((request) => (request.method === 'GET' ? { headers: session } : answer(request)));
}

/** LevelDB compresses its tables, so a secret could be in a value and yet in no file. */
async function contentsOf(root) {
  const path = subfolderOf(root);
  const files = readdirSync(path).map((name) => readFileSync(join(path, name), 'latin1'));
  const db = new Level(path, { valueEncoding: 'buffer' });
  const values = (await db.iterator().all()).map(([key, value]) => key + value.toString('latin1'));
  await db.close();
  return { files: files.join('\n'), values: values.join('\n') };
}

test('no secret is in the store, the stream, errors, traces, settings or the API, though receivers echo them', async () => {
  const refusal = {
    status: 400,
    body: `{"error":"invalid_client","error_description":"${MARK}-client-secret"}`,
  };
  const issuer = await receiver(inTurn(refusal, { body: `{"access_token":"${MARK}-access-token"}` }));
  const kinds = {
    basic: [{ auth: { type: 'basic', username: 'shop', password }, csrf: true }, password],
    bearer: [{ auth: { type: 'bearer', token: `${MARK}-bearer-token` }, tls }],
    bearerFunction: [{ auth: { type: 'bearer', token: async () => `${MARK}-fresh-token` } }],
    oauth2: [{ auth: oauth2(issuer, { clientSecret: `${MARK}-client-secret` }) }, `${MARK}-client-secret`],
    signing: [
      { signing: { secret: `whsec_${signingKey}` }, headers: { 'X-Api-Key': `${MARK}-api-key` } },
      signingKey,
    ],
  };
  const wsSecurity = { username: 'shop', password: `${MARK}&<wsse` };
  const destinations = {};
  const receivers = [];
  for (const [kind, [options, ...known]] of Object.entries(kinds)) {
    for (const [protocol, more] of [[http], [soap, { wsSecurity }]]) {
      receivers.push(await gossip(known));
      const url = `${receivers.at(-1).url}/orders?api_key=${MARK}-query-key`;
      const retry = { delayMs: 0 };
      destinations[`${protocol.name}-${kind}`] = protocol({
        url,
        retry,
        deadLetter: 'reports',
        ...options,
        ...more,
      });
    }
  }
  const path = tempFolder();
  const reports = [];
  const broker = await open(
    { ...destinations, reports: handler(({ body }) => void reports.push(body)) },
    { path },
  );
  const server = await broker.listen({ port: 0 });
  const api = async (route) => {
    const response = await fetch(server.url + route, {
      headers: { authorization: `Bearer ${server.token}` },
    });
    expect(response.status).toBe(200);
    return response.text();
  };

  const errors = [];
  for (const name of Object.keys(destinations)) {
    errors.push(await broker.call(name, ORDER).catch((error) => error));
    await broker.call(name, ORDER);
  }
  await broker.idle();
  const { items } = await broker.list();
  const messages = await Promise.all(items.map(({ id }) => broker.get(id)));
  const transitions = [];
  let settled = 0;
  for await (const each of broker.transitions({ after: 0 })) {
    transitions.push(each);
    if (/delivered|faulted/.test(each.to) && ++settled === items.length) break;
  }
  const routes = [
    ...['/messages', '/stats', '/metrics', '/health'],
    ...items.map(({ id }) => `/messages/${id}`),
    ...Object.keys(destinations).map((name) => `/destinations/${name}`),
  ];
  const places = {
    errors: show(errors),
    traces: show(messages),
    replies: messages.map(({ reply }) => reply?.text()).join('\n'),
    reports: show(reports),
    stream: show(transitions),
    settings: show([
      destinations,
      Object.keys(destinations).map((name) => broker.destination(name).settings),
    ]),
    api: (await Promise.all(routes.map(api))).join('\n'),
  };
  await broker.close();
  Object.assign(places, await contentsOf(path));

  // The search means something only if the secrets went out, and what came back was kept.
  for (const { requests } of receivers) expect(show(requests.at(-1).headers)).toMatch(/hush0|Basic/);
  for (const name of ['errors', 'traces', 'replies', 'reports', 'api', 'files', 'values'])
    expect(places[name], name).toContain('REDACTED');
  const leaks = Object.entries(places).flatMap(([name, text]) =>
    [...SECRETS, server.token]
      .filter((secret) => text.includes(secret))
      .map((secret) => `${secret} in ${name}`),
  );
  expect(leaks).toEqual([]);
});

async function replyTo(password, answer) {
  const { url } = await receiver(() => answer);
  const { send } = await sender(http, { url, auth: { type: 'basic', username: 'shop', password } });
  return (await send()).reply;
}

test.each([
  ['JSON', JSON.stringify(password)],
  ["PHP's JSON", JSON.stringify(password).replace('é', '\\u00e9').replace('/', '\\/')],
  ['HTML', `"${escapeXml(password).replaceAll('"', '&quot;')}"`],
  ['a URL', `"${encodeURIComponent(password)}"`],
])('a password that is quoted as in %s is blanked, escapes and all', async (_, body) => {
  expect((await replyTo(password, { body })).json()).toMatch(/^REDACTEDX*$/);
});

test.each([
  ['utf-16le', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['utf-16be', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['iso-8859-1', (text) => Buffer.from(text, 'latin1')],
])('a password is blanked in a reply in %s', async (charset, encode) => {
  const headers = { 'content-type': `text/xml; charset=${charset}` };
  const reply = await replyTo('pässword', { headers, body: encode('<a>pässword</a>') });
  expect(reply.text()).toBe('<a>REDACTED</a>');
});

test.each([
  ['order', '{"password": "SECRET", "order": 1}'],
  ['order', '<Password Type="urn:profile#PasswordText">SECRET</Password><order/>'],
  ['order', '&lt;Password&gt;SECRET&lt;/Password&gt;'],
  ['order', 'No such order for /orders?api_key=SECRET&page=1'],
  ['order', "The password 'SECRET' is wrong"],
  ['1', 'Authorization: Bearer SECRET, attempt 1'],
  ['ü.*', 'token=SECRET üü'],
  ['hunter2', '{"error":"Wrong:\\nSECRET"}'],
  ['hunter2', 'Nobody signs in with SECRET, or with hunter22.'],
])('the short password %s is blanked in: %s', async (password, text) => {
  const reply = await replyTo(password, { body: text.replace('SECRET', password) });
  expect(reply.text()).toBe(text.replace('SECRET', 'REDACTED'));
});

test('a short password is blanked with its user name', async () => {
  expect((await replyTo('order', { body: 'Who is shop:order?' })).text()).toBe('Who is REDACTEDXX?');
});

test.each([
  ['order', 'order 1'],
  ['1234', '{ "token" : 1234 }'],
  ['order', '{"token":"abc","order":{"author":"order"}}'],
  ['order', 'password: orders'],
  ['true', '{"hasPassword": true}'],
  ['1234', '{"id":"1234","token":1234}'],
])('the short password %s leaves this reply as it is: %s', async (password, body) => {
  expect((await replyTo(password, { body })).text()).toBe(body);
});

test.each([[[0]], [[0, 0xd8, 1]], [[0xff, 0xd8, 0, 0xdc, 0x80]], [[0x80, 0xc3]]])(
  'the bytes %j, which hold no secret, are unchanged',
  async (bytes) => {
    expect([...(await replyTo('order', { body: Buffer.from(bytes) })).bytes]).toEqual(bytes);
  },
);
