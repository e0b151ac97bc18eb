import { quote } from '../../../model/errors.js';
import { append } from '../../../model/multimap.js';
import type { Reply } from '../../../model/reply.js';
import { localOf, XOP, XSI } from '../../../xml/namespaces.js';
import { includedIn, toValue } from '../../../xml/to-object.js';
import { type Element, isTrue, resolve } from '../../../xml/tree.js';
import type { Message } from '../operation.js';
import { ANY_TYPE } from '../schema/builtins.js';
import { type Field, fieldsOf } from '../schema/fields.js';
import { type ComplexType, expandedName, type SimpleType, type Type } from '../schema/model.js';
import { TYPE_KEY, typeLabel } from './derived.js';
import { readValue } from './values.js';

/** A reply's Body as an object of the type that `typescriptOf` prints for it. */
export function readReply(reply: Reply, body: Element, message: Message): unknown {
  const { type, element } = message;
  const root = element ? body.children[0] : body;
  if (!root) return {};
  // The rpc style leaves the name of its wrapper open.
  if (element && root.local !== element.local && message.schema.element(element))
    throw new SyntaxError(
      `The reply holds ${quote(root.local)}, and not the operation's ${quote(element.local)}.`,
    );
  const value = new Reader(reply, message).value(root, type, root.local) ?? {};
  return type.kind === 'simple' ? { '#text': value } : value;
}

class Reader {
  readonly #attachment: (href: string) => string | undefined;
  readonly #message: Message;

  constructor(reply: Reply, message: Message) {
    this.#attachment = (href) => reply.included(href);
    this.#message = message;
  }

  value(element: Element, declared: Type, path: string): unknown {
    if (declared === ANY_TYPE) return this.#untyped(element);
    if (isTrue(xsiAttribute(element, 'nil'))) return null;
    if (declared.kind === 'simple') return this.#text(element, declared, path);
    const { arrayOf } = declared;
    if (arrayOf) return element.children.map((item) => this.value(item, arrayOf, path));

    const named = xsiAttribute(element, 'type');
    const actual = named && this.#message.schema.type(resolve(named, element.scope));
    const derived = declared.derived.find((each) => each === actual);
    const object = this.#object(element, derived ?? declared, path);
    return derived ? { [TYPE_KEY]: typeLabel(derived, this.#message.schema), ...object } : object;
  }

  #object(element: Element, type: ComplexType, path: string): object {
    const { byKey, wildcards } = fieldsOf(type);
    // Services are careless with namespaces, so the namespace matters only where two fields share a local name.
    const fieldFor = (mark: string, name: Field['name']): Field | undefined =>
      byKey.get(mark + expandedName(name)) ?? byKey.get(mark + name.local);
    const values = new Map<string, unknown>();

    for (const [written, text] of element.attributes) {
      const name = written.includes(':') ? resolve(written, element.scope) : { uri: '', local: written };
      if (name.uri === XSI) continue;
      const field = fieldFor('@', name);
      const key = field?.key ?? `@${name.local}`;
      values.set(key, field ? readValue(text, field.type as SimpleType, `${path}/${key}`) : text);
    }
    if (type.text && (!type.content || element.text.trim()))
      values.set('#text', this.#text(element, type.text, path));
    for (const { key, repeatable } of byKey.values()) if (repeatable) values.set(key, []);

    const undeclared = new Map<string, unknown[]>();
    for (const child of element.children) {
      const field = fieldFor('', child);
      if (!field) {
        if (child.uri !== XOP) append(undeclared, child.local, this.#untyped(child));
        continue;
      }
      const value = this.value(child, field.type, `${path}/${field.key}`);
      if (value === undefined || (value === null && !field.nillable)) continue;
      if (field.repeatable) (values.get(field.key) as unknown[]).push(value);
      else if (!values.has(field.key)) values.set(field.key, value);
      // A repeat is allowed if the type has a wildcard, as where Salesforce repeats `Id`.
      else if (wildcards.length === 0)
        throw new SyntaxError(
          `The reply repeats ${path}/${field.key}, which its schema allows once. payload() gives each.`,
        );
    }
    for (const [key, all] of undeclared) values.set(key, all.length > 1 ? all : all[0]);
    // `fromEntries` makes even `__proto__` an ordinary field.
    return Object.fromEntries([...values].filter(([, value]) => value !== undefined));
  }

  #text(element: Element, type: SimpleType, path: string): unknown {
    return readValue(includedIn(element, this.#attachment) ?? element.text, type, path);
  }

  /** What the schema says nothing of is read as `payload()` reads it. */
  #untyped(element: Element): unknown {
    return toValue(element, this.#attachment);
  }
}

/** An attribute of XML Schema's own, such as `xsi:type`. */
function xsiAttribute({ attributes, scope }: Element, local: string): string | undefined {
  for (const [name, value] of attributes)
    if (localOf(name) === local && name !== local && resolve(name, scope).uri === XSI) return value.trim();
  return undefined;
}
