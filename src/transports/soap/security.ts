import { createHash, randomBytes } from 'node:crypto';
import { WSS } from '../../xml/namespaces.js';
import { escapeText } from '../../xml/write.js';
import type { UsernameToken } from './options.js';

/** A WS-Security header, with a nonce and times that are new on each call. */
export function securityHeader({
  username,
  password,
  passwordType,
  nonce: wantsNonce,
  timestampMs,
}: UsernameToken): string {
  const now = Date.now();
  const nonce = randomBytes(16);
  const createdAt = new Date(now).toISOString();
  const created = `<wsu:Created>${createdAt}</wsu:Created>`;
  const isDigest = passwordType === 'digest';
  const proof = isDigest
    ? createHash('sha1').update(nonce).update(createdAt).update(password).digest('base64')
    : escapeText(password);

  return [
    `<wsse:Security xmlns:wsse="${WSS}wssecurity-secext-1.0.xsd" xmlns:wsu="${WSS}wssecurity-utility-1.0.xsd">`,
    timestampMs
      ? `<wsu:Timestamp>${created}<wsu:Expires>${new Date(now + timestampMs).toISOString()}</wsu:Expires></wsu:Timestamp>`
      : '',
    `<wsse:UsernameToken><wsse:Username>${escapeText(username)}</wsse:Username>`,
    `<wsse:Password Type="${WSS}username-token-profile-1.0#Password${isDigest ? 'Digest' : 'Text'}">${proof}</wsse:Password>`,
    isDigest || wantsNonce
      ? `<wsse:Nonce EncodingType="${WSS}soap-message-security-1.0#Base64Binary">${nonce.toString('base64')}</wsse:Nonce>${created}`
      : '',
    '</wsse:UsernameToken></wsse:Security>',
  ].join('');
}
