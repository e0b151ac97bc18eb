import { type Headers, isCredential } from '../model/headers.js';
import { Reply } from '../model/reply.js';
import { LONG_SECRET, masker, maskInBytes, withoutCutSecret } from './masking.js';
import type { Outcome } from './transport.js';

/** The secrets in the fields of a request, as a receiver might quote them. */
export function secretsIn(fields: Iterable<[string, string]>): string[] {
  return [...fields].flatMap(([name, value]) => {
    if (!isCredential(name.toLowerCase().replaceAll('_', '-'))) return [];
    if (name === 'cookie') return cookieValues(value);
    return [name.endsWith('authorization') ? value.slice(value.indexOf(' ') + 1) : value];
  });
}

/**
 * The cookie values to mask. Short values and SAP's `sap-usercontext` are settings, not sessions, and SAP's replies
 * repeat the latter in links.
 */
function cookieValues(header: string): string[] {
  return header
    .split(';')
    .filter((pair) => !pair.trim().startsWith('sap-usercontext='))
    .map((pair) => pair.slice(pair.indexOf('=') + 1))
    .filter(({ length }) => length >= LONG_SECRET);
}

export function redactText(text: string, secrets: readonly string[]): string {
  return masker(secrets)(text);
}

/** Masks secrets in a reply before it is stored, since receivers often echo the request, above all in errors. */
export function redactReply(reply: Reply, secrets: readonly string[]): Reply {
  if (secrets.length === 0) return reply;
  const mask = masker(secrets);
  const headers: Headers = {};
  for (const [name, value] of Object.entries(reply.headers))
    if (!isCredential(name)) headers[name] = mask(value);
  const attachments = reply.attachments.map((each) => ({ ...each, bytes: maskInBytes(each.bytes, mask) }));
  const bytes = maskInBytes(reply.bytes, mask);
  return new Reply(
    reply.status,
    headers,
    reply.truncated ? withoutCutSecret(bytes, secrets) : bytes,
    reply.truncated,
    attachments,
  );
}

export function redactOutcome(outcome: Outcome, secrets: readonly string[]): Outcome {
  const { reply, code, subcodes, reason, detail } = outcome;
  const mask = masker(secrets);
  return {
    ...outcome,
    reply: reply && redactReply(reply, secrets),
    code: code && mask(code),
    subcodes: subcodes?.map(mask),
    reason: reason && mask(reason),
    detail: detail === undefined ? undefined : JSON.parse(mask(JSON.stringify(detail))),
  };
}
