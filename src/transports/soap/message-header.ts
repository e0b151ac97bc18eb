import { type Edit, insertion, prepending, removal } from '../../xml/edit.js';
import { prefixOf } from '../../xml/namespaces.js';
import type { Landmark, Outline } from '../../xml/outline.js';
import { escapeAttribute } from '../../xml/write.js';
import type { MessageHeader } from './operation.js';
import { ANY_TYPE } from './schema/builtins.js';
import { elementFieldsOf } from './schema/fields.js';
import type { Type } from './schema/model.js';

/** The SAP message header that a payload of this type begins with, if that header can hold the wire key. */
export function messageHeaderIn(type: Type): MessageHeader | undefined {
  const [first] = elementFieldsOf(type);
  if (!first?.name.local.endsWith('MessageHeader')) return undefined;
  if (first.type === ANY_TYPE) return { ...first.name, keyUri: first.name.uri, before: ['ID'] };
  const names = elementFieldsOf(first.type).map(({ name }) => name);
  const at = names.findIndex(({ local }) => local === 'UUID');
  const key = names[at];
  return key && { ...first.name, keyUri: key.uri, before: names.slice(0, at).map(({ local }) => local) };
}

/** Puts the key in SAP's message header as `UUID`: where the schema has it, or without a WSDL after any `ID`. */
export function keyInBody(
  xml: string,
  { payload, messageHeader }: Outline,
  key: string,
  described?: MessageHeader,
): Edit[] {
  if (!payload) return [];
  if (!messageHeader) {
    const name = described?.local ?? 'MessageHeader';
    const uuid = `<UUID${declaration(described?.keyUri, described?.uri)}>${key}</UUID>`;
    const inherited = payload.name.includes(':') ? undefined : payload.uri;
    // Under a prefixed payload, we can only be sure of the default namespace if nothing has declared one.
    const scope = inherited ?? (/\sxmlns\s*=/.test(xml.slice(0, payload.inside)) ? undefined : '');
    return [prepending(payload, `<${name}${declaration(described?.uri, scope)}>${uuid}</${name}>`)];
  }
  const { children } = messageHeader;
  const given = children.find(({ local }) => local === 'UUID');
  const id = children.findLast(({ local }) => (described?.before ?? ['ID']).includes(local));
  const sibling = given ?? id;
  const model = sibling ?? messageHeader;
  const isElsewhere = !given && described !== undefined && described.keyUri !== model.uri;
  const tag = `${isElsewhere ? '' : prefixOf(model.name)}UUID`;
  const namespace = isElsewhere ? declaration(described.keyUri) : sibling && ownNamespace(xml, sibling);
  const element = `<${tag}${namespace ?? ''}>${key}</${tag}>`;
  if (given) return [{ ...removal(given), text: element }];
  return [id ? insertion(id.end, element) : prepending(messageHeader, element)];
}

/**
 * Repeats an element's namespace declaration for a sibling, which does not inherit what the element's own tag
 * declares.
 */
function ownNamespace(xml: string, { name, uri, start, inside }: Landmark): string {
  if (!xml.slice(start, inside).includes('xmlns')) return '';
  const prefix = prefixOf(name).slice(0, -1);
  return ` xmlns${prefix && `:${prefix}`}="${escapeAttribute(uri)}"`;
}

const declaration = (uri: string | undefined, inherited?: string): string =>
  uri === undefined || uri === inherited ? '' : ` xmlns="${escapeAttribute(uri)}"`;
