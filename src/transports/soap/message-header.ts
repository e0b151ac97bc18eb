import { type Edit, insertion, prepending, removal } from '../../xml/edit.js';
import { prefixOf } from '../../xml/namespaces.js';
import type { Landmark, Outline } from '../../xml/outline.js';
import { escapeAttribute } from '../../xml/write.js';

/** Puts the key in SAP's message header, as `UUID` after any `ID`. `name` is for a payload that lacks the header. */
export function keyInBody(
  xml: string,
  { payload, messageHeader }: Outline,
  key: string,
  name = 'MessageHeader',
): Edit[] {
  if (!messageHeader) return payload ? [prepending(payload, `<${name}><UUID>${key}</UUID></${name}>`)] : [];
  const child = (local: string) => messageHeader.children.find((each) => each.local === local);
  const [id, given] = [child('ID'), child('UUID')];
  const sibling = given ?? id;
  const tag = `${prefixOf((sibling ?? messageHeader).name)}UUID`;
  const element = `<${tag}${sibling ? ownNamespace(xml, sibling) : ''}>${key}</${tag}>`;
  if (given) return [{ ...removal(given), text: element }];
  return [id ? insertion(id.end, element) : prepending(messageHeader, element)];
}

/** The declaration of an element's namespace, if its own tag may hold it: no neighbour inherits that. */
function ownNamespace(xml: string, { name, uri, start, inside }: Landmark): string {
  if (!xml.slice(start, inside).includes('xmlns')) return '';
  const prefix = prefixOf(name).slice(0, -1);
  return ` xmlns${prefix && `:${prefix}`}="${escapeAttribute(uri)}"`;
}
