import { readFile } from 'node:fs/promises';
import { unescape as decodeLeniently } from 'node:querystring';
import { pathToFileURL } from 'node:url';
import { codeOf, LastwordError, reasonOf } from '../../../model/errors.js';
import type { Reply } from '../../../model/reply.js';
import { decodeText } from '../../../model/text.js';
import { scanXml } from '../../../xml/scan.js';
import { childOf, childrenOf, type Element, parseTree } from '../../../xml/tree.js';
import { SideRefusal } from '../../http/refusal.js';

export const WSDL = 'http://schemas.xmlsoap.org/wsdl/';
export const XSD = 'http://www.w3.org/2001/XMLSchema';

const MAX_DOCUMENTS = 500;

/** Gets a document over HTTP. What it throws is taken to be passing. */
export type Fetch = (url: URL) => Promise<Reply>;

/** A WSDL and all that it imports. */
export interface Documents {
  definitions: Element[];
  schemas: Element[];
}

export function locate(source: string | URL): URL {
  if (source instanceof URL) return source;
  if (!/^(https?|file):\/\//i.test(source)) return pathToFileURL(source);
  if (URL.canParse(source)) return new URL(source);
  throw new LastwordError('invalid_wsdl', "The WSDL's address is not a valid URL.");
}

export function invalidWsdl(url: URL, problem: string): LastwordError {
  return new LastwordError('invalid_wsdl', `The WSDL ${nameOf(url)} ${problem}.`);
}

/** Without the query, which may hold a secret. */
const nameOf = (url: URL): string =>
  url.protocol === 'file:' ? decodeLeniently(url.pathname) : url.origin + url.pathname;

export async function loadDocuments(source: URL, fetch: Fetch): Promise<Documents> {
  const documents: Documents = { definitions: [], schemas: [] };
  const seen = new Set<string>();

  async function load(url: URL): Promise<void> {
    if (seen.has(url.href)) return;
    if (seen.add(url.href).size > MAX_DOCUMENTS)
      throw invalidWsdl(source, `imports more than ${MAX_DOCUMENTS} documents`);
    const root = parse(url, await textAt(url, fetch, url === source));
    const isDefinitions = root.uri === WSDL && root.local === 'definitions';
    if (!isDefinitions && (root.uri !== XSD || url === source))
      throw invalidWsdl(url, `is not WSDL 1.1: its root is <${root.local}>`);
    const schemas = isDefinitions ? childrenOf(childOf(root, 'types', WSDL), 'schema', XSD) : [root];
    if (isDefinitions) documents.definitions.push(root);
    for (const schema of schemas) documents.schemas.push(schema);

    for (const each of childrenOf(root, 'import', WSDL)) await follow(url, each.attributes.get('location'));
    for (const { local, attributes } of schemas.flatMap((schema) => schema.children)) {
      // The standards' own schemas define no operation's input, and their hosts are slow to serve them.
      const isStandard = /^https?:\/\/(www\.w3\.org|schemas\.xmlsoap\.org|docs\.oasis-open\.org)\//.test(
        attributes.get('namespace') ?? '',
      );
      if ((local === 'import' || local === 'include') && !isStandard)
        await follow(url, attributes.get('schemaLocation'));
    }
  }

  async function follow(from: URL, location: string | undefined): Promise<void> {
    if (!location) return;
    const url = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
    // A document from the network must not make us read a local file.
    if (
      !url ||
      !(/^https?:$/.test(url.protocol) || (url.protocol === 'file:' && from.protocol === 'file:'))
    ) {
      throw invalidWsdl(from, 'imports from a place that is neither beside it nor an HTTP URL');
    }
    await load(url);
  }

  await load(source);
  return documents;
}

async function textAt(url: URL, fetch: Fetch, isRoot: boolean): Promise<string> {
  if (url.protocol === 'file:') {
    return readFile(url).then(decodeText, (error) => {
      const hint =
        isRoot && codeOf(error) === 'ENOENT'
          ? '. It was taken for a file: a URL starts with http:// or https://'
          : '';
      throw invalidWsdl(url, `cannot be read: ${reasonOf(error)}${hint}`);
    });
  }
  const reply = await fetch(url);
  if (reply.status === 200 && reply.truncated) throw new Error(`${nameOf(url)} was cut short.`);
  const text = reply.text();
  // A maintenance page is as passing as a 503.
  if (reply.status === 200 && !/^\s*(<!doctype html|<html|$)/i.test(text)) return text;
  throw new SideRefusal(`${nameOf(url)} answered HTTP ${reply.status}, with no WSDL.`, reply);
}

function parse(url: URL, text: string): Element {
  try {
    scanXml(text, 'declared', {});
    return parseTree(text);
  } catch (error) {
    throw invalidWsdl(url, reasonOf(error).replace(/^The body |\.$/g, ''));
  }
}
