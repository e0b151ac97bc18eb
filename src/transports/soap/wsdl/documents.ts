import { readFile } from 'node:fs/promises';
import { unescape as decodeLeniently } from 'node:querystring';
import { pathToFileURL } from 'node:url';
import { codeOf, LastwordError, reasonOf } from '../../../model/errors.js';
import type { Reply } from '../../../model/reply.js';
import { decodeText } from '../../../model/text.js';
import { finishInSlices } from '../../../model/work.js';
import { childrenOf, type Element, parseTreeInSteps } from '../../../xml/tree.js';
import { SideRequestError } from '../../http/side-request-error.js';
import { XSD } from '../schema/builtins.js';
import type { SchemaDocument } from '../schema/source.js';

export const WSDL = 'http://schemas.xmlsoap.org/wsdl/';

const MAX_DOCUMENTS = 500;
const STANDARD = /^https?:\/\/(www\.w3\.org|schemas\.xmlsoap\.org|docs\.oasis-open\.org)\//;

/** Gets a document over HTTP. Any error that it throws is treated as transient. */
export type Fetch = (url: URL) => Promise<Reply>;

/** A WSDL and all that it imports. */
export interface Documents {
  definitions: Element[];
  schemas: SchemaDocument[];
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
  const roots = new Map<string, Element>();
  const seen = new Set<string>();

  /** `includer` is the namespace of the schema that includes the document, if one does. */
  async function load(url: URL, includer = ''): Promise<void> {
    const root = roots.get(url.href) ?? (await parse(url, await textAt(url, fetch, url === source)));
    roots.set(url.href, root);
    const namespaceOf = (schema: Element): string =>
      schema.attributes.get('targetNamespace')?.trim() || includer;
    const key = `${url.href} ${namespaceOf(root)}`;
    if (seen.has(key)) return;
    if (seen.add(key).size > MAX_DOCUMENTS)
      throw invalidWsdl(source, `imports more than ${MAX_DOCUMENTS} documents`);
    const isDefinitions = root.uri === WSDL && root.local === 'definitions';
    if (!isDefinitions && (root.uri !== XSD || url === source))
      throw invalidWsdl(url, `is not WSDL 1.1: its root is <${root.local}>`);
    const types = childrenOf(root, 'types', WSDL);
    const schemas = isDefinitions ? types.flatMap((each) => childrenOf(each, 'schema', XSD)) : [root];
    if (isDefinitions) documents.definitions.push(root);
    for (const schema of schemas) documents.schemas.push({ root: schema, namespace: namespaceOf(schema) });

    for (const each of childrenOf(root, 'import', WSDL)) await follow(url, each.attributes.get('location'));
    for (const schema of schemas) {
      for (const { local, attributes } of schema.children) {
        const location = attributes.get('schemaLocation');
        if (local === 'include' || local === 'redefine') await follow(url, location, namespaceOf(schema));
        else if (local !== 'import') continue;
        else if (STANDARD.test(attributes.get('namespace') ?? '')) await followStandard(url, location);
        else await follow(url, location);
      }
    }
  }

  /**
   * Loads a standard's schema only from beside the document, since the standards' hosts are slow. A missing or
   * broken copy is ignored.
   */
  async function followStandard(from: URL, location = ''): Promise<void> {
    if (URL.canParse(location) && new URL(location).origin !== from.origin) return;
    await follow(from, location).catch((error) => {
      if (!(error instanceof LastwordError) && SideRequestError.replyOf(error)?.status !== 404) throw error;
    });
  }

  async function follow(from: URL, location: string | undefined, includer?: string): Promise<void> {
    if (!location) return;
    const url = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
    // A document from the network must not make us read a local file.
    if (
      !url ||
      !(/^https?:$/.test(url.protocol) || (url.protocol === 'file:' && from.protocol === 'file:'))
    ) {
      throw invalidWsdl(from, 'imports from a place that is neither beside it nor an HTTP URL');
    }
    await load(url, includer);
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
  // An HTML or empty reply is probably a maintenance page, which is transient like a 503.
  if (reply.status === 200 && !/^\s*(<!doctype html|<html|$)/i.test(text)) return text;
  throw new SideRequestError(`${nameOf(url)} answered HTTP ${reply.status}, with no WSDL.`, reply);
}

async function parse(url: URL, text: string): Promise<Element> {
  try {
    return await finishInSlices(parseTreeInSteps(text, 'declared'));
  } catch (error) {
    throw invalidWsdl(url, reasonOf(error).replace(/^The body |\.$/g, ''));
  }
}
