import { createHash } from 'node:crypto';
import { SaxesParser } from 'saxes';
import { expect, test } from 'vitest';
import { soap } from '../../src/index.js';
import { receiver } from '../support/receiver.js';
import { inTurn } from '../support/steps.js';
import { OK, sender } from './protocols.js';

const WSS = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-';
const [WSSE, WSU] = [`${WSS}wssecurity-secext-1.0.xsd`, `${WSS}wssecurity-utility-1.0.xsd`];
const TOKEN = 'Header/Security/UsernameToken';
const user = { username: 'R&D', password: 'p&<ss]]>"wörd' };

/** The elements of an envelope, by their path below the root. The parser throws on XML that is not well-formed. */
function elementsOf({ body }) {
  const [found, open] = [{}, []];
  const parser = new SaxesParser({ xmlns: true });
  parser.on('opentag', ({ local, uri, attributes }) => {
    open.push({ local, uri, type: (attributes.Type ?? attributes.EncodingType)?.value });
    found[
      open
        .map((each) => each.local)
        .slice(1)
        .join('/')
    ] = open.at(-1);
  });
  parser.on('text', (text) => Object.assign(open.at(-1), { text }));
  parser.on('closetag', () => open.pop());
  parser.write(body).close();
  return found;
}

/** The envelopes of a first attempt and its retry. */
async function twoAttempts(wsSecurity, options = {}) {
  const erp = await receiver(inTurn(503, OK));
  await (await sender(soap, { url: erp.url, action: 'urn:save', wsSecurity, ...options })).send();
  expect(erp.requests).toHaveLength(2);
  return erp.requests.map(elementsOf);
}

test.each(['1.1', '1.2'])(
  'a text password with markup in it arrives intact in SOAP %s',
  async (soapVersion) => {
    const [first] = await twoAttempts(user, { soapVersion });
    expect(first[`${TOKEN}/Username`]).toMatchObject({ uri: WSSE, text: user.username });
    expect(first[`${TOKEN}/Password`]).toMatchObject({
      uri: WSSE,
      type: `${WSS}username-token-profile-1.0#PasswordText`,
      text: user.password,
    });
  },
);

test('a text password has a nonce only on request', async () => {
  expect((await twoAttempts(user))[0][`${TOKEN}/Nonce`]).toBeUndefined();
  expect((await twoAttempts({ ...user, nonce: true }))[0][`${TOKEN}/Nonce`]).toMatchObject({
    uri: WSSE,
    type: `${WSS}soap-message-security-1.0#Base64Binary`,
  });
});

test('a digest is the SHA-1 of the raw nonce, the time and the password', async () => {
  for (const each of await twoAttempts({ ...user, passwordType: 'digest' })) {
    const [nonce, created] = [each[`${TOKEN}/Nonce`], each[`${TOKEN}/Created`]];
    const input = Buffer.concat([
      Buffer.from(nonce.text, 'base64'),
      Buffer.from(created.text + user.password),
    ]);
    expect(created.uri).toBe(WSU);
    expect(each[`${TOKEN}/Password`]).toMatchObject({
      type: `${WSS}username-token-profile-1.0#PasswordDigest`,
      text: createHash('sha1').update(input).digest('base64'),
    });
  }
});

test.each([{ passwordType: 'digest' }, { nonce: true }])(
  'with %j a retry has a new nonce and the same MessageID',
  async (options) => {
    const [first, second] = await twoAttempts({ ...user, ...options });
    expect(second[`${TOKEN}/Nonce`].text).not.toBe(first[`${TOKEN}/Nonce`].text);
    expect(second['Header/MessageID'].text).toBe(first['Header/MessageID'].text);
  },
);

test('timestampMs adds a timestamp that is good for that long', async () => {
  const [first] = await twoAttempts({ ...user, timestampMs: 300_000 });
  const time = (name) => Date.parse(first[`Header/Security/Timestamp/${name}`].text);
  expect(time('Expires') - time('Created')).toBe(300_000);
});
