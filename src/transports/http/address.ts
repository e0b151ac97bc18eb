import { z } from 'zod';
import { callable } from '../../model/options.js';
import type { Stored } from '../../model/stored.js';
import { secretsIn } from '../redact.js';
import { type Delivery, type OutgoingMessage, outgoing } from '../transport.js';
import { Unsendable } from './unsendable.js';

/** A URL, perhaps with `{entity}`, `{version}` or `{id}` in its path or query, or a function of the message. */
export type UrlOption<Body> = string | URL | UrlFunction<Body>;

type UrlFunction<Body> = (message: OutgoingMessage<Stored<Body>>) => string | URL | Promise<string | URL>;

/** Gives a message's address. It throws `Unsendable` if the message yields no usable URL. */
export type Locate = (delivery: Delivery) => Address | Promise<Address>;

export interface Address {
  origin: string;
  path: string;
  /** Values in its query that look like credentials. */
  secrets: readonly string[];
}

const PLACEHOLDER = /(?:\{|%7B)(\w+)(?:\}|%7D)/g;
const FIELDS = ['entity', 'version', 'id'] as const;
/** A `.` or `..` path segment. Percent-encoding is no protection, since URL parsers resolve `%2e%2e` too. */
const DOT_SEGMENT = /^[^?#]*[/\\](\.|%2e){1,2}([/\\?#]|$)/i;

export const urlOption = z
  .union([z.string(), z.instanceof(URL), callable<UrlFunction<never>>()], {
    error: 'expected a URL, or a function of the message',
  })
  .superRefine((url, context) => {
    const problem = typeof url === 'function' ? undefined : templateProblem(String(url));
    if (problem) context.addIssue({ code: 'custom', message: problem });
  });

export const plainUrl = z.string().superRefine((url, context) => {
  const problem = urlProblem(url);
  if (problem) context.addIssue({ code: 'custom', message: problem });
});

export function addressing(url: UrlOption<never>): Locate {
  if (typeof url === 'function')
    return async (delivery) => messageAddress(String(await url(outgoing(delivery))));
  const template = String(url);
  if (hasPlaceholder(template)) return (delivery) => messageAddress(fill(template, delivery));
  const address = toAddress(template);
  return () => address;
}

export const hasPlaceholder = (template: string): boolean => template.search(PLACEHOLDER) >= 0;

function fill(template: string, delivery: Delivery): string {
  return template.replace(PLACEHOLDER, (_, field: (typeof FIELDS)[number]) => {
    const value = delivery[field];
    if (value === undefined) throw noUrl(`the URL needs {${field}}, which this message lacks`);
    return encodeURIComponent(value);
  });
}

const noUrl = (problem: string): Error =>
  new Unsendable('invalid_url', `No URL for this message: ${problem}`);

/** The address of a message's request. Without a usable one, the message faults. */
export const messageAddress = (text: string): Address => toAddress(text, noUrl);

export function toAddress(text: string, refuse: (problem: string) => Error = Error): Address {
  const problem = urlProblem(text);
  if (problem) throw refuse(problem);
  const { origin, pathname, search, searchParams } = new URL(text);
  const secrets = search
    ? secretsIn(searchParams).flatMap((secret) => [secret, encodeURIComponent(secret)])
    : [];
  return { origin, path: pathname + search, secrets };
}

// Problems never show the URL, whose query may hold a secret.
function urlProblem(text: string): string | undefined {
  if (!/^\s*https?:\/\//i.test(text) || !URL.canParse(text))
    return 'expected a URL that starts with http:// or https://';
  if (DOT_SEGMENT.test(text)) return 'the URL has "." or ".." as a segment of its path';
  const { username, password } = new URL(text);
  return username || password ? 'the URL holds credentials. Give them in auth instead' : undefined;
}

function templateProblem(template: string): string | undefined {
  const unknown = [...template.matchAll(PLACEHOLDER)].find(
    ([, name]) => !FIELDS.some((field) => field === name),
  );
  if (unknown) return `{${unknown[1]}} is not a placeholder. Use {entity}, {version} or {id}, or a function`;
  const problem = urlProblem(template);
  return (
    problem ?? (new URL(template).host.includes('{') ? 'a placeholder cannot stand in the host' : undefined)
  );
}
